import json
import shlex
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Event
from typing import Any

import pytest
from harness import PATIENCE, SAMPLES, Page, Server, picture, scenes, serve, site
from PIL import Image
from selenium.webdriver import Keys


def query_on_show(page: Page) -> Any:
    return json.loads(shlex.split(page.command())[-1])


def test_a_descriptor_is_added_filled_and_removed(page: Page, server: Server) -> None:
    server.add("growing", [picture(name, name) for name in ("sea-1", "forest-1", "night-1")])
    page.open(f"{server.url}/#/growing/settings")
    page.press("Add a descriptor")
    page.choose("kind", "scalable_color")
    page.press("Add")
    page.see("0 of 3 items", ".holders")
    server.add("growing", [picture("sea-1", "sea-1")])
    page.driver.refresh()
    page.see("1 of 3 items", ".holders")
    page.press("Remove histogram")
    page.see("1 item will lose it", "dialog")
    page.press("Remove")
    page.until(lambda: page.texts(".descriptors b") == ["default"])
    assert server.call("GET", "/growing")["descriptors"] == {}


def test_a_search_switches_descriptors_and_weighs_them(page: Page, server: Server) -> None:
    server.call("PUT", "/two", {"descriptors": {"histogram": {"extractor": {"kind": "scalable_color"}}}})
    server.add_samples("two")
    page.open(f"{server.url}/#/two/search?id=sea-1.jpg")
    by_default = page.hits("sea-1.jpg")
    page.choose("using", "histogram")
    expected = server.call("POST", "/two/search", {"id": "sea-1.jpg", "using": "histogram", "k": 30})["hits"]
    assert page.hits("sea-1.jpg") == [hit["id"] for hit in expected] != by_default

    page.choose("using", "*")
    assert page.hits("sea-1.jpg") == page.curl()
    spreads = server.call("GET", "/two/spreads")
    says = [term["weight"] * spreads[term["using"]]["deviation"] for term in query_on_show(page)["blend"]]
    assert says == pytest.approx([0.5, 0.5], rel=0.01)


def test_more_and_less_like_this_steer_a_search(photos: Page) -> None:
    def steer(id: str, label: str) -> None:
        photos.click(f".tile:has(a[href$='{id}']) [aria-label='{label}']")

    photos.find(".panel input[type=file]").send_keys(str(SAMPLES / "desert-1.jpg"))
    photos.hits("desert-1.jpg")
    steer("night-1.jpg", "More like this")
    photos.hits("more like 1")
    steer("night-3.jpg", "More like this")
    assert scenes(photos.hits("more like 2")[:3]) == {"night"}
    steer("night-5.jpg", "Less like this")
    steered = photos.hits("less like 1")
    assert steered[0] == "desert-1.jpg" and steered == photos.curl()
    photos.press("Forget night-5.jpg")
    assert "night-5.jpg" in photos.hits("more like 2")
    photos.press("Clear")
    photos.find(".browse")
    assert photos.texts(".opinions li") == []


def test_words_search_alone_and_with_a_picture(page: Page, server: Server) -> None:
    page.open(f"{server.url}/#/photos")
    page.find(".tile")
    assert not page.find("[name=words]").is_displayed()
    page.press("New collection")
    page.type("collection", "described")
    page.find("[name=siglip]").click()
    # The download may outlast the page's patience, so another collection waits for it.
    server.call("PUT", "/reader", {"extractor": {"kind": "siglip"}})
    page.press("Create")
    page.until(lambda: "described" in page.driver.current_url)
    names = ["desert-1", "forest-1", "forest-2", "night-1", "night-2", "night-3", "night-4", "sea-1"]
    server.add("described", [picture(name, name) for name in names])
    page.driver.refresh()
    page.type("words", "a sailing boat\n")
    assert page.hits("“a sailing boat”")[0] == "sea-1"
    page.type("words", "boat " * 100 + "\n")
    page.find(".results .problem")
    page.type("words", "a moon\n")
    page.hits("“a moon”")

    page.click(".tile a[href$='night-1']")
    assert page.hits("Similar to night-1")[0] == "night-3"
    page.type("words", "green northern lights\n")
    assert page.hits("night-1 and “green northern lights”")[0] in {"night-2", "night-4"}
    page.find("[name=balance]").send_keys(Keys.HOME)
    assert page.hits("northern lights")[0] == "night-3"
    page.driver.back()
    page.hits("“a moon”")


def test_a_download_shows_its_progress_and_then_its_failure(page: Page) -> None:
    seen = Event()

    class StallingHub(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            seen.wait(PATIENCE)
            self.send_error(404)

    with site(StallingHub) as hub, serve("--model-hub", hub) as server:
        page.open(server.url)
        page.find(".welcome")
        page.press("New collection")
        page.type("collection", "described")
        page.find("[name=siglip]").click()
        page.press("Create")
        page.see("Downloading google/siglip-base-patch16-224: 0 bytes of", "dialog .models")
        seen.set()
        page.see("download", "dialog .problem")
        assert page.texts("dialog progress") == []


def test_a_shared_part_is_drawn_on_both_pictures(page: Page, server: Server, tmp_path: Path) -> None:
    def outline(within: str) -> list[float]:
        script = """const box = arguments[0].getBBox(), all = arguments[0].ownerSVGElement.viewBox.baseVal;
            return [box.x / all.width, box.y / all.height, (box.x + box.width) / all.width, (box.y + box.height) / all.height]"""
        return list(page.run(script, page.find(f"{within} .region rect")))

    server.call("PUT", "/parts", {"descriptors": {"parts": {"extractor": {"kind": "keypoints"}}}})
    server.add("parts", [picture(name, name) for name in ("forest-1", "night-1", "sea-1")])
    framed = Image.new("RGB", (720, 480), "black")
    framed.paste(Image.open(SAMPLES / "forest-1.jpg").crop((120, 120, 480, 360)), (72, 48))
    framed.save(tmp_path / "framed.png")
    in_query = pytest.approx([0.1, 0.1, 0.6, 0.6], abs=0.1)
    in_item = pytest.approx([0.25, 1 / 3, 1, 1], abs=0.15)

    page.open(f"{server.url}/#/parts")
    page.choose("using", "parts")
    page.find(".panel input[type=file]").send_keys(str(tmp_path / "framed.png"))
    assert page.hits("framed.png") == ["forest-1"]
    assert outline(".summary") == in_query and outline(".tile") == in_item
    page.press("Details of forest-1")
    assert outline(".figures > :first-child") == in_query and outline(".figures > :last-child") == in_item
    page.press("Close")

    page.drag(".cropper", (0.05, 0.05), (0.65, 0.65))
    assert page.hits("a part of framed.png") == ["forest-1"]
    assert outline(".summary") == in_query
