from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from reprior.core.settings import Settings
from reprior_service.app import create_app


@pytest.fixture
def open_api(tmp_path):
    """Starts an API in this process, with no worker."""
    with ExitStack() as stack:

        def start(**settings):
            app = create_app(Settings(data_dir=tmp_path / "api", **settings))
            return stack.enter_context(TestClient(app, base_url="http://localhost"))

        yield start


@pytest.fixture
def api(open_api):
    return open_api()
