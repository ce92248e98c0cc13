"""A real server, and headless Chromium driven as a user would drive it."""

import base64
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar
from urllib.request import Request, urlopen

from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "samples"
BINARY = os.environ.get("LOOKALIKE_BINARY", str(ROOT / "target/debug/lookalike"))
PATIENCE = 30
T = TypeVar("T")


class Server:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key

    def call(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self.key}"}
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(f"{self.url}/v1/collections{path}", data, headers, method=method)) as response:
            return json.loads(response.read() or "null")

    def add(self, collection: str, items: list[dict[str, Any]]) -> None:
        assert self.call("POST", f"/{collection}/items", items)["errors"] == []

    def add_samples(self, collection: str) -> None:
        files = sorted(SAMPLES.glob("*.jpg"))
        self.add(collection, [picture(file.name, file.stem, scene=file.stem.split("-")[0]) for file in files])

    def run(self, *arguments: str | Path) -> None:
        """Runs the command line against this server."""
        subprocess.run(
            [BINARY, *arguments], env=os.environ | {"LOOKALIKE_URL": self.url, "LOOKALIKE_KEY": self.key}, check=True
        )

    def ids(self, collection: str) -> list[str]:
        return [item["id"] for item in self.call("GET", f"/{collection}/items?descriptors=false")["items"]]


def scenes(ids: list[str]) -> set[str]:
    return {id.split("-")[0] for id in ids}


def picture(id: str, sample: str, **metadata: object) -> dict[str, Any]:
    file = base64.b64encode((SAMPLES / f"{sample}.jpg").read_bytes()).decode()
    return {"id": id, "file": file, "metadata": metadata}


@contextmanager
def serve(*flags: str, key: str = "") -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    listen = f"127.0.0.1:{address[1]}"
    with tempfile.TemporaryDirectory() as data:
        keys = ["--admin-key", key] if key else []
        with subprocess.Popen([BINARY, "--listen", listen, "--data-dir", data, *keys, *flags]) as process:
            try:
                deadline = time.monotonic() + PATIENCE
                while not accepts(address):
                    assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
                    time.sleep(0.02)
                yield Server(f"http://{listen}", key)
            finally:
                process.kill()


@contextmanager
def site(handler: Callable[..., BaseHTTPRequestHandler]) -> Iterator[str]:
    """Another web server, and its origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def accepts(address: tuple[str, int]) -> bool:
    with socket.socket() as client:
        return client.connect_ex(address) == 0


class Page:
    def __init__(self, driver: Chrome) -> None:
        self.driver = driver

    def open(self, url: str) -> None:
        self.driver.get("about:blank")
        self.driver.get(url)

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def devtools(self, command: str, **parameters: object) -> None:
        self.driver.execute_cdp_cmd(command, parameters)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 600}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme: str) -> None:
        self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def until(self, condition: Callable[[], T | None]) -> T:
        wait = WebDriverWait(self.driver, PATIENCE, 0.03, [StaleElementReferenceException])
        result = wait.until(lambda _: condition())
        assert result is not None
        return result

    def find(self, selector: str) -> WebElement:
        return self.until(lambda: self.driver.find_element(By.CSS_SELECTOR, selector))

    def texts(self, selector: str) -> list[str]:
        return list(self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector))

    def see(self, text: str, selector: str = "body") -> None:
        self.until(lambda: any(text in each for each in self.texts(selector)))

    def press(self, label: str) -> None:
        """Clicks the last button or link of this name, which is a dialog's when one is open."""
        path = f'(//*[self::button or self::a][normalize-space()="{label}" or @aria-label="{label}"])[last()]'
        element = self.until(lambda: self.driver.find_element(By.XPATH, path))
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def type(self, name: str, text: str) -> None:
        control = self.find(f"[name={name}]")
        self.run("arguments[0].select()", control)
        control.send_keys(text)

    def keys(self, *keys: str) -> None:
        """Sends keys to whatever has the focus."""
        ActionChains(self.driver).send_keys(*keys).perform()

    def click(self, selector: str) -> None:
        """Scrolls it to the middle first, since sticky bars may cover the edges."""
        element = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def choose(self, name: str, value: str) -> None:
        Select(self.find(f"select[name={name}]")).select_by_value(value)

    def drag(self, selector: str, start: tuple[float, float], end: tuple[float, float]) -> None:
        """Between two points, given as fractions of the element."""
        box = self.run("return arguments[0].getBoundingClientRect()", self.find(selector))
        for kind, (x, y) in [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]:
            at = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
            self.devtools("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)

    def drop(self, path: Path, zone: str) -> None:
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        self.devtools("Input.dispatchDragEvent", type="dragEnter", x=5, y=5, data=data)
        box = self.until(lambda: self.driver.find_element(By.XPATH, f'//div[text()="{zone}"]')).rect
        for kind in ["dragOver", "dragOver", "drop"]:
            self.devtools("Input.dispatchDragEvent", type=kind, x=box["x"] + 99, y=box["y"] + 99, data=data)

    def hits(self, title: str) -> list[str]:
        """The ids on the screen, once the search with this title has ended."""
        self.see(title, ".results:not([aria-busy]) h1")
        return self.texts(".results .tile .id")

    def command(self) -> str:
        self.press("Copy as curl")
        command = str(self.find("dialog textarea").get_property("value"))
        self.press("Close")
        return command

    def curl(self, folder: Path = SAMPLES) -> list[str]:
        """Runs the command that the console offers, and returns the ids of its hits."""
        answer = subprocess.run(["sh"], input=self.command().encode(), cwd=folder, check=True, capture_output=True)
        return [hit["id"] for hit in json.loads(answer.stdout)["hits"]]

    def wait_for_pictures(self) -> None:
        shown = "[...document.querySelectorAll('.tile .preview')]"
        loaded = "[...document.images].every(image => image.complete && image.naturalWidth)"
        self.until(lambda: self.run(f"return {shown}.length && {shown}.every(e => e.firstChild) && {loaded}"))

    def faults(self) -> list[str]:
        """Script errors and policy violations since the last call. Refused requests are not among them."""
        entries = self.driver.execute("getLog", {"type": "browser"})["value"]
        return [entry["message"] for entry in entries if entry["level"] == "SEVERE" and entry["source"] != "network"]


@contextmanager
def browse() -> Iterator[Page]:
    options = ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    # Containers have no user namespaces for the sandbox, and little shared memory.
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "disable-gpu", "disable-component-update"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    # Starting a process for each page costs more than most tests.
    options.add_argument(
        "--disable-features=BackForwardCache,SpareRendererForSitePerProcess,ProactivelySwapBrowsingInstance"
    )
    options.add_argument("--disable-site-isolation-trials")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with Chrome(options, ChromeService("/usr/bin/chromedriver")) as driver:
        yield Page(driver)
