from collections.abc import Iterator

import pytest
from harness import SAMPLES, Page, Server, scenes, serve


@pytest.fixture(scope="module")
def locked() -> Iterator[Server]:
    with serve("--search-key", "for-searching", key="for-everything") as server:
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


def test_the_search_key_sees_what_settings_make_public(page: Page, locked: Server) -> None:
    def search_with_the_search_key() -> list[str]:
        page.open(locked.url)
        page.type("key", "for-searching\n")
        page.type("collection", "photos\n")
        page.see("“public” setting", ".notice")
        page.find(".panel input[type=file]").send_keys(str(SAMPLES / "sunset-1.jpg"))
        return page.hits("sunset-1.jpg")

    assert search_with_the_search_key()[0] == "sunset-1.jpg"
    page.wait_for_pictures()
    assert not page.find("nav").is_displayed()
    assert set(page.texts(".results .note")) == {""}
    page.type("filter", '{"scene": "sea"}\n')
    page.see("public.metadata", ".problem")
    page.press("Forget the key")

    page.type("key", "for-everything\n")
    page.find(".tile")
    page.press("Settings")
    page.see("finds every item", ".effect")
    page.see("none of its metadata", ".effect")
    page.type("public_metadata", "scene, title")
    page.type("public_filter", '{"scene": "sea"}\n')
    page.see("“scene” and “title”", ".effect")
    assert locked.call("GET", "/photos")["public"] == {"metadata": ["scene", "title"], "filter": {"scene": "sea"}}
    page.press("Forget the key")

    assert scenes(search_with_the_search_key()) == {"sea"}
    assert set(page.texts(".results .note")) == {"scene: sea"}
    page.press("Forget the key")
