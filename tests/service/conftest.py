import shutil
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from reprior.core.settings import Settings
from reprior.store import Store
from reprior_service.app import create_app


def start_api(data_dir, **settings):
    """An API in this process, with no worker."""
    return TestClient(create_app(Settings(data_dir=data_dir, **settings)), base_url="http://localhost")


@pytest.fixture(scope="session")
def empty_data_dir(tmp_path_factory):
    """Copying it is quicker than running the migrations for every test."""
    folder = tmp_path_factory.mktemp("empty")
    store = Store(Settings(data_dir=folder))
    store.migrate()
    store.close()
    return folder


@pytest.fixture
def open_api(tmp_path, empty_data_dir):
    """Each call starts another API on the test's own data folder, with the settings that it is given."""
    data_dir = shutil.copytree(empty_data_dir, tmp_path / "api")
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(start_api(data_dir, **settings))


@pytest.fixture
def api(open_api):
    return open_api()


@pytest.fixture(scope="module")
def shared_api(tmp_path_factory):
    """For tests that do not mind finding other tests' objects."""
    with start_api(tmp_path_factory.mktemp("api")) as api:
        yield api
