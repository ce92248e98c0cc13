"""The console behind a proxy that serves it under a path."""

from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler

import pytest
from harness import Page, Server, serve, site

PREFIX = "/similar"


def proxy_to(server: Server, extra_headers: dict[str, str], strays: list[str]) -> type[BaseHTTPRequestHandler]:
    """It adds to `strays` each path that is asked for outside the prefix."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self) -> None:
            if not self.path.startswith(f"{PREFIX}/"):
                strays.append(self.path)
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream = HTTPConnection(server.url.removeprefix("http://"))
            upstream.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers) | extra_headers)
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())
            upstream.close()

        do_GET = do_POST = forward

    return Proxy


@pytest.mark.parametrize("headers", [{}, {"X-Forwarded-Prefix": PREFIX}], ids=["silent", "forwarded-prefix"])
def test_the_console_works_under_a_path(page: Page, headers: dict[str, str]) -> None:
    strays: list[str] = []
    with serve(key="for-everything") as server, site(proxy_to(server, headers, strays)) as origin:
        server.add_samples("photos")
        page.open(f"{origin}{PREFIX}/")
        page.type("key", "for-everything\n")
        page.wait_for_pictures()
        page.find(".tile a").click()
        assert page.hits("desert-1.jpg")[0].startswith("desert")
        page.wait_for_pictures()
        assert page.command().startswith(f"curl '{origin}{PREFIX}/v1/collections/photos/search'")
        page.open(str(page.find(".tools a").get_property("href")))
        page.see("Find the nearest items")
    assert strays == []
