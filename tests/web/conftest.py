import pytest

from tests.cli.service import client, service  # noqa: F401
from tests.web.browser import chromium, console_errors


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def running_browser(downloads):
    with chromium(downloads) as browser:
        yield browser


@pytest.fixture
def browser(running_browser):
    yield running_browser
    errors = console_errors(running_browser)
    running_browser.get("about:blank")
    assert not errors
