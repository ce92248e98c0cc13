from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from harness import SAMPLES, Page, Server, serve


@pytest.fixture(scope="module")
def shop() -> Iterator[str]:
    """A second origin, which serves this folder."""
    files = partial(SimpleHTTPRequestHandler, directory=str(Path(__file__).parent))
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        Thread(target=site.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="module")
def locked(shop: str) -> Iterator[Server]:
    with serve("--search-key", "for-searching", "--cors-origin", shop, key="for-everything") as server:
        server.add_samples("photos")
        yield server


def test_the_admin_key_is_asked_for_kept_and_forgotten(page: Page, locked: Server) -> None:
    page.open(locked.url)
    page.type("key", "wrong\n")
    page.see("not one of this server's", "dialog .problem")
    page.type("key", "for-everything\n")
    page.wait_for_pictures()
    page.driver.refresh()
    page.find(".tile a").click()
    page.hits("desert-1.jpg")
    command = page.command()
    assert "$LOOKALIKE_KEY" in command and "for-everything" not in command
    page.press("Forget the key")
    page.see("This server needs a key")
    assert page.texts(".tile") == []


def test_the_search_key_searches_a_named_collection(page: Page, locked: Server) -> None:
    page.open(locked.url)
    page.type("key", "for-searching\n")
    page.type("collection", "photos\n")
    page.find(".panel input[type=file]").send_keys(str(SAMPLES / "sunset-1.jpg"))
    assert page.hits("sunset-1.jpg")[0] == "sunset-1.jpg"
    page.wait_for_pictures()
    assert not page.find("nav").is_displayed()
    page.press("Forget the key")


def test_a_page_on_another_origin_searches_with_the_search_key(page: Page, locked: Server, shop: str) -> None:
    page.open(f"{shop}/shop.html?server={locked.url}")
    page.find("input").send_keys(str(SAMPLES / "forest-3.jpg"))
    page.until(lambda: page.run("return [...document.images].filter(image => image.naturalWidth).length") == 5)
    assert page.find("img").get_attribute("alt") == "forest-3.jpg"
