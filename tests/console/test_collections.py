import shutil
from pathlib import Path

from harness import SAMPLES, Page, Server, picture, serve


def test_the_first_run_takes_a_folder_and_names_the_files_that_fail(page: Page, tmp_path: Path) -> None:
    (tmp_path / "trip").mkdir()
    shutil.copy(SAMPLES / "sea-1.jpg", tmp_path / "trip/a #1?.jpg")
    shutil.copy(SAMPLES / "sea-2.jpg", tmp_path / "b.jpg")
    (tmp_path / "broken.jpg").write_text("not a picture")
    (tmp_path / "notes.txt").write_text("not one either")
    with serve() as server:
        page.open(server.url)
        page.see("Drop pictures or a folder here")
        page.drop(tmp_path, "Add to photos")
        page.see("2 added · 1 skipped · 1 failed", ".upload.done")
        assert page.texts(".failures b") == ["broken.jpg"]
        page.wait_for_pictures()
        assert page.texts(".tile .id") == server.ids("photos") == ["b.jpg", "trip/a #1?.jpg"]
        assert server.call("GET", "/photos/items")["items"][1]["metadata"] == {"folder": "trip"}

        page.find(".top input[multiple]").send_keys(f"{tmp_path}/b.jpg\n{SAMPLES}/night-1.jpg")
        page.see("1 added · 1 replaced", ".upload.done")
        page.see("night-1.jpg", ".tile")


def test_a_collection_of_strings_from_creation_to_deletion(page: Page, server: Server, tmp_path: Path) -> None:
    lines = tmp_path / "words.ndjson"
    lines.write_text(
        '{"id": "1", "text": "mitten", "metadata": {"serial": 9007199254740993}}\n'
        '{"id": "2", "text": "sitting"}\n{"id": "3", "vector": [1]}\n'
    )
    page.open(server.url)
    page.find(".tile")
    page.press("New collection")
    page.type("collection", "words")
    page.choose("kind", "text")
    page.press("Create")
    page.see("Drop an NDJSON file here")
    page.drop(lines, "Add to words")
    page.see("2 added · 1 failed", ".upload.done")
    page.see("sitting", ".tile .preview")
    assert page.texts(".tile .note")[0] == "serial: 9007199254740993"
    page.press("JSON")
    page.type("query", '{"text": "kitten"}')
    page.find(".editor button").click()
    assert page.hits("Nearest") == ["1", "2"]
    assert page.texts(".distance") == ["1", "3"]
    page.press("Settings")
    page.press("Delete collection")
    page.press("Delete")
    page.until(lambda: "words" not in page.driver.current_url)
    assert "words" not in [each["name"] for each in server.call("GET", "")["collections"]]


def test_an_analysis_is_plotted_and_its_alpha_applied(page: Page, server: Server) -> None:
    server.add_samples("tuned")
    page.open(f"{server.url}/#/tuned/analysis")
    page.type("alphas", "0.25, 4")
    page.type("label", "scene\n")
    page.see("Recommended")
    assert (len(page.texts(".plot")), len(page.texts(".histogram"))) == (4, 2)
    page.press("Apply")
    page.see("In use", "tbody tr:last-child")
    assert server.call("GET", "/tuned")["space"]["alpha"] == 4


def test_access_methods_are_compared_and_one_applied(page: Page, server: Server) -> None:
    server.add_samples("compared")
    page.open(f"{server.url}/#/compared/analysis")
    page.choose("methods", "compare")
    page.type("alphas", "1\n")
    page.see("Quickest")
    assert len(page.texts(".bar-plot")) == 7
    page.press("Use GNAT")
    page.see("Use Pivot table")
    assert server.call("GET", "/compared")["index"]["method"] == "gnat"


def test_ids_and_metadata_stay_text(page: Page, server: Server) -> None:
    markup = "<img src=x onerror=\"document.title='ran'\">"
    server.add("markup", [picture(id, "sea-1", **{markup: markup}) for id in [markup, "plain"]])

    def is_text_in(selector: str) -> None:
        page.see(markup, selector)
        assert page.texts("img[src=x]") == [] and page.driver.title == "markup · lookalike"

    page.open(f"{server.url}/#/markup")
    is_text_in(".tile .id")
    page.find(".tile a").click()
    assert page.hits(markup) == ["plain"]
    is_text_in(".results .note")
    page.press("Less like this")
    page.hits("less like 1")
    page.press("Duplicates")
    page.press("Find duplicates")
    is_text_in(".group .id")
    page.press("Compare")
    is_text_in("dialog option")
    page.press("Close")
    page.find(".group .tile .icon-button").click()
    for part in ["dialog h2", "dialog dt", "dialog dd"]:
        is_text_in(part)
    page.press("Remove")
    is_text_in("dialog p")
    page.press("Remove")
    page.until(lambda: server.ids("markup") == ["plain"])


def test_a_semantic_collection_is_created_and_searched(page: Page, server: Server) -> None:
    page.open(f"{server.url}/#/photos")
    page.press("New collection")
    page.type("collection", "things")
    page.choose("kind", "semantic")
    # The download may outlast the page's patience, so another collection waits for it.
    server.call("PUT", "/model", {"extractor": {"kind": "semantic"}})
    page.press("Create")
    page.until(lambda: "things" in page.driver.current_url)
    server.add("things", [picture(name, name) for name in ("sea-1", "forest-1", "night-1")])
    page.driver.refresh()
    page.find(".browse .tile")
    page.find(".panel input[type=file]").send_keys(str(SAMPLES / "sea-3.jpg"))
    assert page.hits("sea-3.jpg")[0] == "sea-1"
    page.drag(".cropper", (0.05, 0.05), (0.95, 0.95))
    assert page.hits("a part of sea-3.jpg")[0] == "sea-1"
