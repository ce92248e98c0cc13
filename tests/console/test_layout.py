from harness import Page, Server


def test_a_large_collection_keeps_few_tiles_in_the_page(page: Page, server: Server) -> None:
    server.call("PUT", "/tall", {"space": {"kind": "lp", "dims": 2, "p": 2}})
    server.add("tall", [{"id": f"{n:06}", "vector": [n, 1]} for n in range(100_000)])
    page.open(f"{server.url}/#/tall")
    page.see("100,000 items")

    def scroll_to_the_end() -> list[str]:
        page.run("scrollTo(0, document.body.scrollHeight)")
        return page.texts(".tile .id")

    page.until(lambda: max(scroll_to_the_end(), default="") > "002000")
    ids = [int(id) for id in page.texts(".tile .id")]
    assert 10 < len(ids) < 100 and ids == list(range(ids[0], ids[0] + len(ids)))
    page.type("start", "099990")
    page.until(lambda: page.texts(".tile .id") == [f"{n:06}" for n in range(99_990, 100_000)])

    page.find(".tile a").click()
    page.type("k", "10000\n")
    page.see("10,000", ".stats")
    page.until(lambda: "089999" in scroll_to_the_end())
    assert len(page.texts(".tile")) < 100


def test_every_view_fits_a_phone(page: Page, server: Server) -> None:
    page.resize(360, 740)
    views = {"missing": ".welcome", "photos": ".tile", "photos/search?id=sea-1.jpg": ".results .tile"}
    views |= {f"photos/{view}": ".report form" for view in ["duplicates", "analysis", "settings"]}
    for view, content in views.items():
        page.open(f"{server.url}/#/{view}")
        page.find(content)
        assert page.run("return document.documentElement.scrollWidth") == 360, view


def test_the_theme_follows_the_system_until_it_is_switched(photos: Page) -> None:
    def is_dark() -> bool:
        return bool(photos.run(r"return getComputedStyle(document.documentElement).backgroundColor.match(/\d+/) < 64"))

    assert not is_dark()
    photos.prefer("dark")
    assert is_dark()
    photos.press("Switch between light and dark")
    photos.driver.refresh()
    photos.find(".tile")
    assert not is_dark()
    photos.press("Switch between light and dark")
    assert is_dark()
