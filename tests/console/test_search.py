import json
import shutil
from pathlib import Path

from harness import SAMPLES, Page, Server, scenes
from selenium.webdriver import ActionChains, Keys


def test_clicking_an_item_searches_and_back_returns(photos: Page, server: Server) -> None:
    photos.find(".tile a[href$='forest-2.jpg']").click()
    expected = server.call("POST", "/photos/search", {"id": "forest-2.jpg", "k": 30})["hits"]
    assert photos.hits("forest-2.jpg") == [hit["id"] for hit in expected] == photos.curl()
    assert abs(float(photos.texts(".distance")[0]) - expected[0]["distance"]) < 1e-3
    assert photos.texts(".note")[0] == "scene: forest"
    assert photos.texts(".stats dt") == ["Hits", "Search", "Compared"]
    photos.driver.back()
    photos.see("25 items", ".browse")


def test_a_signature_has_a_circle_for_each_centroid_in_its_place_and_colour(photos: Page, server: Server) -> None:
    red, blue = [0.5324, 0.8009, 0.6720, 0, 0, 0, 0], [0.3230, 0.7919, -1.0786, 1, 1, 0, 0]
    photos.press("JSON")
    photos.type("query", json.dumps({"signature": {"weights": [4, 1], "centroids": [red, blue]}}))
    photos.find(".editor button").click()
    photos.hits("Nearest")
    large, small = photos.run("""
        const brush = new OffscreenCanvas(1, 1).getContext("2d");
        return [...document.querySelectorAll(".summary circle")].map((circle) => {
            brush.fillStyle = circle.getAttribute("fill");
            brush.fillRect(0, 0, 1, 1);
            const [x, y, r] = [circle.cx, circle.cy, circle.r].map((length) => length.baseVal.value);
            return {x, y, r, rgb: [...brush.getImageData(0, 0, 1, 1).data].slice(0, 3).map((v) => Math.round(v / 17))};
        })""")
    assert (large["rgb"], small["rgb"]) == ([15, 0, 0], [0, 0, 15])
    assert large["x"] < small["x"] and large["y"] < small["y"] and abs(large["r"] / small["r"] - 2) < 1e-3


def test_a_dropped_file_with_options(photos: Page, tmp_path: Path) -> None:
    photos.drop(Path(shutil.copy(SAMPLES / "sea-1.jpg", tmp_path / "it's $HOME; a sea.jpg")), "Search with it")
    assert photos.hits("a sea.jpg")[0] == "sea-1.jpg"
    photos.type("k", "3\n")
    assert len(photos.hits("a sea.jpg")) == 3
    photos.type("filter", '{"scene": "night"}\n')
    assert scenes(photos.hits("a sea.jpg")) == {"night"}
    assert photos.curl(tmp_path) == photos.hits("a sea.jpg")
    photos.type("radius", "0.001\n")
    photos.see("No hits")
    photos.type("filter", "{\n")
    photos.see("not valid JSON", ".problem")
    photos.type("filter", '{"scene": {"$near": 1}}\n')
    photos.see("$near", ".problem")


def test_a_pasted_picture_turned_on_its_side(photos: Page, server: Server) -> None:
    photos.devtools("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    photos.run("""return (async () => {
        const response = await fetch("/v1/collections/photos/items/night-2.jpg/thumbnail");
        const image = await createImageBitmap(await response.blob());
        const brush = new OffscreenCanvas(image.height, image.width).getContext("2d");
        brush.rotate(Math.PI / 2);
        brush.drawImage(image, 0, -image.height);
        await navigator.clipboard.write([new ClipboardItem({"image/png": await brush.canvas.convertToBlob()})]);
    })()""")
    ActionChains(photos.driver).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
    photos.hits("the pasted picture")
    photos.choose("orientations", "all")
    assert photos.hits("the pasted picture")[0] == "night-2.jpg"
    assert photos.texts(".note")[0].startswith("rotate270")
    assert photos.curl()[0] == "night-2.jpg"
    assert photos.run("return navigator.clipboard.readText()").startswith(f"curl '{server.url}/v1/")


def test_a_crop_and_an_aspect(photos: Page, server: Server) -> None:
    photos.find(".panel input[type=file]").send_keys(str(SAMPLES / "desert-1.jpg"))
    assert photos.hits("desert-1.jpg")[0] == "desert-1.jpg"
    photos.choose("aspect", "color")
    photos.drag(".cropper", (0.05, 0.01), (0.5, 0.12))
    # Only the sky is left.
    assert scenes(photos.hits("a part of desert-1.jpg")[:1]) <= {"sea", "forest"}
    assert "aspect=color&crop=0.05%2C0.01%2C0.5%2C0.12" in photos.command()


def test_a_palette(photos: Page) -> None:
    photos.press("Colours")
    photos.press("Navy")
    assert scenes(photos.hits("these colours")[:3]) == {"night"}
    photos.press("Remove this colour")
    photos.press("Green")
    photos.press("Light green")
    assert scenes(photos.hits("these colours")[:3]) == {"forest"}


def test_a_sketch(photos: Page) -> None:
    photos.press("Sketch")
    for color, y in [("Light blue", 0.2), ("Orange", 0.6), ("Orange", 0.85)]:
        photos.press(color)
        photos.drag(".sketch", (0.05, y), (0.95, y))
    assert scenes(photos.hits("the sketch")[:3]) == {"desert"}
    assert photos.curl()[:10] == photos.hits("the sketch")[:10]
    for _ in range(3):
        photos.press("Undo")
    photos.find(".browse")


def test_the_keyboard_picks_and_crops_an_item(photos: Page) -> None:
    photos.find(".tile a").send_keys(Keys.END, Keys.HOME, Keys.RIGHT, Keys.ENTER)
    assert "desert-2.jpg" not in photos.hits("Similar to desert-2.jpg")
    photos.find(".cropper").send_keys(Keys.DOWN, Keys.DOWN)
    assert "desert-2.jpg" in photos.hits("a part of desert-2.jpg")
