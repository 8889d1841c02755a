import pytest

import reprior
from tests.cli.service import client, service  # noqa: F401
from tests.ordered.houses import NUMBER, SOURCE, TARGET


@pytest.fixture(scope="session")
def adapted():
    return reprior.adapt(SOURCE, TARGET, **NUMBER)
