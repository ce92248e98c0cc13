from collections.abc import Iterator

import pytest
from harness import Page, Server, browse, serve


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """Its collection `photos` holds the samples, and no test changes it."""
    with serve() as server:
        server.add_samples("photos")
        yield server


@pytest.fixture(scope="session")
def browser() -> Iterator[Page]:
    with browse() as page:
        yield page


@pytest.fixture
def page(browser: Page) -> Iterator[Page]:
    browser.resize(1360, 900)
    browser.prefer("light")
    yield browser
    assert browser.faults() == []


@pytest.fixture
def photos(page: Page, server: Server) -> Page:
    page.open(f"{server.url}/#/photos")
    page.find(".browse .tile")
    return page
