import json
import os
import subprocess
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import BINARY, SAMPLES, Page, Server, picture
from PIL import ExifTags, Image
from selenium.webdriver import Keys

SEA = "2024/sea.jpg"
SEA_SMALL = "chats/a folder with a very long name/and another below it/sea small.jpg"
SEA_GREY = "edits/sea grey.jpg"
NIGHT = "2024/night.jpg"
NIGHT_AGAIN = "Zürich/night.jpg"


@pytest.fixture
def library(tmp_path: Path) -> Path:
    def place(id: str) -> Path:
        path = tmp_path / "library" / unicodedata.normalize("NFD", id)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    sea = Image.open(SAMPLES / "sea-2.jpg")
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:01 10:30:00"
    sea.save(place(SEA), quality=95, exif=exif)
    sea.resize((320, 240), Image.Resampling.LANCZOS).save(place(SEA_SMALL), quality=85)
    sea.convert("L").save(place(SEA_GREY), quality=85)
    for id, sample in {NIGHT: "night-2", NIGHT_AGAIN: "night-2", "2024/forest.jpg": "forest-1"}.items():
        place(id).write_bytes((SAMPLES / f"{sample}.jpg").read_bytes())
    return tmp_path / "library"


@pytest.fixture
def review(page: Page, server: Server, library: Path) -> Iterator[Page]:
    """The library's copies, in the collection `library`."""
    server.run("add", "library", library)
    page.open(f"{server.url}/#/library/duplicates")
    page.press("Find duplicates")
    page.see("2 groups")
    yield page
    server.call("DELETE", "/library")


def tile(id: str) -> str:
    return f".tile[aria-label='{id}']"


def groups(page: Page) -> list[list[str]]:
    ids = "[...group.querySelectorAll('.id')].map(id => id.textContent)"
    return sorted(page.run(f"return [...document.querySelectorAll('.group')].map(group => {ids})"))


def download_plan(page: Page, folder: Path) -> Path:
    page.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
    page.press("Download plan")
    return page.until(lambda: next(folder.glob("plan-*.json"), None))


def test_the_level_is_chosen_and_the_keeper_says_why(review: Page) -> None:
    assert groups(review) == [[NIGHT, NIGHT_AGAIN], [SEA, SEA_SMALL]]
    review.see("Most pixels · Largest file · Has its date", f"{tile(SEA)} .why")
    review.see("JPEG · 2024-05-01 10:30", tile(SEA))
    review.see("320 × 240", tile(SEA_SMALL))
    review.see("The files are identical", f"{tile(NIGHT)} .why")
    assert review.run(
        """const label = arguments[0].getBoundingClientRect();
        const text = arguments[0].firstChild.getBoundingClientRect();
        return text.left < label.left && text.right <= label.right + 1""",
        review.find(f"{tile(SEA_SMALL)} .id"),
    ), "a long path loses its start"

    review.choose("match", "edited")
    review.press("Find duplicates")
    review.see("Edited", f"{tile(SEA_GREY)} .badge")
    review.choose("match", "identical")
    review.press("Find duplicates")
    review.see("1 group", "h2")

    review.press("Search")
    review.see(SEA, ".browse")
    assert set(review.texts(".browse .note")) == {""}, "`add`'s bookkeeping is no subtitle"


def test_a_downloaded_plan_is_run_by_the_commands_on_show(review: Page, library: Path, tmp_path: Path) -> None:
    def files() -> set[str]:
        return {unicodedata.normalize("NFC", str(path.relative_to(library))) for path in library.rglob("*.jpg")}

    before = files()
    review.press("Select 2 spares on show")
    review.click(f"{tile(NIGHT_AGAIN)} .choices button")
    review.see("Your choice", tile(NIGHT_AGAIN))
    plan = json.loads(download_plan(review, tmp_path).read_text())
    assert plan["match"] == "copy"
    assert {group["keep"]: group["ids"][1:] for group in plan["groups"]} == {SEA: [SEA_SMALL], NIGHT_AGAIN: [NIGHT]}

    home = {"HOME": str(tmp_path / "home"), "PATH": f"{Path(BINARY).parent}:{os.defpath}"}
    commands = review.texts("dialog pre")
    for command, expected in zip(commands, [before, before - {SEA_SMALL, NIGHT}, before], strict=True):
        subprocess.run(command.replace("FOLDER", "library"), shell=True, cwd=tmp_path, env=home, check=True)
        assert files() == expected, command


def test_the_keyboard_selects_compares_and_sets_apart(review: Page, server: Server) -> None:
    def visible_panes() -> list[str]:
        shown = (
            "[...document.querySelectorAll('.pane select')].filter(e => getComputedStyle(e).visibility == 'visible')"
        )
        return list(review.run(f"return {shown}.map(select => select.value)"))

    review.find(tile(NIGHT)).send_keys(Keys.SPACE)
    review.see("0 items selected")
    review.keys(Keys.DOWN, Keys.RIGHT, Keys.SPACE)
    review.see("1 item selected")
    review.keys(Keys.ENTER)
    review.find(".pane img")
    assert visible_panes() == [SEA, SEA_SMALL]
    assert review.find(".pane img").rect["width"] > 600
    review.keys("f")
    assert visible_panes() == [SEA]
    review.keys("f")
    assert visible_panes() == [SEA_SMALL]
    review.keys("k", Keys.ESCAPE)
    review.until(lambda: not review.texts("dialog"))
    assert [SEA_SMALL, SEA] in groups(review)
    assert review.find("input:checked").get_property("value") == SEA

    review.keys(Keys.UP, "n", Keys.ENTER)
    review.see("1 group", "h2")
    found = server.call("POST", "/library/duplicates", {})
    assert [group["keep"] for group in found["groups"]] == [SEA]


def test_originals_are_shown_unless_they_have_changed(review: Page, library: Path) -> None:
    def originals() -> set[str]:
        review.wait_for_pictures()
        return set(review.texts(".tile:has(.original) .id"))

    assert originals() == set()
    (library / NIGHT).write_bytes((SAMPLES / "desert-1.jpg").read_bytes())
    review.find(".review input[type=file]").send_keys(str(library))
    review.until(lambda: originals() == {SEA, SEA_SMALL, NIGHT_AGAIN})
    review.see("Found 3 of the 4 files on show")
    review.click(f"{tile(SEA_SMALL)} .preview")
    widths = "return [...document.querySelectorAll('.pane img')].map(image => image.naturalWidth)"
    review.until(lambda: review.run(widths) == [480, 320])


def test_removing_says_that_the_file_stays(review: Page, server: Server, library: Path) -> None:
    review.click(f"{tile(SEA_SMALL)} input")
    review.press("Remove from collection")
    review.see("The files stay on your disk", "dialog")
    review.press("Remove")
    review.see("1 group", "h2")
    assert SEA_SMALL not in server.ids("library") and (library / SEA_SMALL).exists()


def test_one_item_is_set_apart_and_the_rest_stay_a_group(page: Page, server: Server) -> None:
    server.add("triplets", [picture(id, "sea-1") for id in "abc"])
    page.open(f"{server.url}/#/triplets/duplicates")
    page.press("Find duplicates")
    page.press("Not a copy")
    page.press("Confirm")
    page.until(lambda: groups(page) == [["a", "b"]])
    assert [group["ids"] for group in server.call("POST", "/triplets/duplicates", {})["groups"]] == [["a", "b"]]


def test_a_selection_says_how_much_of_it_is_not_on_show(page: Page, server: Server) -> None:
    server.call("PUT", "/pairs", {"space": {"kind": "lp", "dims": 1, "p": 2}})
    sizes = [15] + [2] * 24
    items = [{"id": f"{group:02}-{n:02}", "vector": [group]} for group, size in enumerate(sizes) for n in range(size)]
    server.add("pairs", items)
    page.open(f"{server.url}/#/pairs/duplicates")
    page.type("radius", "0.5\n")
    page.see("25 groups within 0.5")
    page.press("Select 30 spares on show")
    assert page.texts(".review [role=status]") == ["30 items selected"]
    page.press("Select all 38")
    page.see("38 items selected · 8 not on show")
    page.press("Show more (3 left)")
    page.press("Remove")
    page.see("38 items selected · 5 not on show", "dialog")
    page.press("Remove")
    page.see("No groups are left")
    assert server.ids("pairs") == [f"{group:02}-00" for group in range(25)]
