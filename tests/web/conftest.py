from contextlib import ExitStack
from functools import cache

import pytest

from tests.cli.service import client, service  # noqa: F401
from tests.web.browsers import BROWSERS
from tests.web.user import User


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def browser_named(downloads):
    """Each browser is started once, when a test first needs it."""
    with ExitStack() as running:
        yield cache(lambda name: running.enter_context(BROWSERS[name](downloads)))


@pytest.fixture(params=BROWSERS)
def browser(request, browser_named):
    return browser_named(request.param)


@pytest.fixture
def user(browser, service, tmp_path, downloads):  # noqa: F811
    user = User(browser, service.url, tmp_path, downloads)
    yield user
    # The page stays loaded for the next test, on a screen that holds nothing and asks for nothing.
    browser.execute_script("sessionStorage.clear(); location.hash = '#/nowhere'")
    user.sees_no("main:not(:has(.error))")
    assert not user.script_errors()
