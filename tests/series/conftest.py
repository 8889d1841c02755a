import pytest
from fastapi.testclient import TestClient

from reprior.core.settings import Settings
from reprior_service.app import create_app
from tests.cli.service import client, service  # noqa: F401


@pytest.fixture
def api(tmp_path):
    with TestClient(create_app(Settings(data_dir=tmp_path)), base_url="http://localhost") as api:
        yield api
