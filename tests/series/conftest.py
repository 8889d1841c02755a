import pytest
from fastapi.testclient import TestClient

import reprior
from reprior.core.settings import Settings
from reprior_service.app import create_app
from tests.cli.service import client, service  # noqa: F401
from tests.series.months import FEBRUARY, QUICK, SOURCE


@pytest.fixture
def api(tmp_path):
    with TestClient(create_app(Settings(data_dir=tmp_path)), base_url="http://localhost") as api:
        yield api


@pytest.fixture(scope="session")
def adapted():
    return reprior.adapt(SOURCE, FEBRUARY, **QUICK)
