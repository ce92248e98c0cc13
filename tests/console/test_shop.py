"""The page in examples/shop, set up as its README says, on an origin of its own."""

import shutil
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from harness import ROOT, SAMPLES, Page, serve, site

SHOP = ROOT / "examples/shop"


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    folder = shutil.copytree(SHOP, tmp_path_factory.mktemp("site") / "shop")
    with (
        site(partial(SimpleHTTPRequestHandler, directory=folder)) as origin,
        serve("--search-key", "shop-window", "--cors-origin", origin, key="for-everything") as server,
    ):
        config = folder / "config.js"
        config.write_text(config.read_text().replace("http://localhost:7373", server.url))
        server.run("collections", "create", "prints", "--settings", (SHOP / "settings.json").read_text())
        server.run("add", "prints", "--manifest", SHOP / "products.csv")
        yield origin


def titles(page: Page, heading: str) -> list[str]:
    page.see(heading, "main:not(:has([aria-busy])) h2")
    return page.texts("#products h3")


def test_the_shop_searches_by_photo_words_and_colour(page: Page, shop: str) -> None:
    page.open(shop)
    assert len(titles(page, "Our prints")) == 12
    page.until(lambda: page.run("return [...document.images].every(image => image.naturalWidth)"))
    page.find("#photo").send_keys(str(SAMPLES / "forest-3.jpg"))
    assert titles(page, "your photo")[0] == "First Light"
    page.find("#words").send_keys("a sailing boat\n")
    boats = titles(page, "a sailing boat")
    # The fifth boat is not published.
    assert set(boats[:4]) == {"Far Island", "White Sand", "Fair Wind", "Landfall"} and "Regatta" not in boats
    page.press("Navy")
    assert set(titles(page, "Navy")[:4]) == {"Moonrise", "Aurora", "Midnight Ridge", "Still Night"}


def test_more_like_this_leaves_out_the_product_and_keeps_to_the_price(page: Page, shop: str) -> None:
    page.resize(360, 740)
    page.open(shop)
    page.find("#photo").send_keys(str(SAMPLES / "night-2.jpg"))
    assert titles(page, "your photo").count("Aurora") == 1
    page.click("#products button")
    similar = titles(page, "More like Aurora")
    assert "Aurora" not in similar and set(similar[:3]) == {"Moonrise", "Midnight Ridge", "Still Night"}
    page.find("#price option[value='30']").click()
    page.until(lambda: sorted(page.texts("#products p")) == ["$24.00", "$27.00", "$29.00"])
    assert titles(page, "More like Aurora")[0] == "Still Night"
    assert page.run("return document.documentElement.scrollWidth") == 360
