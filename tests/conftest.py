import gc
import os
from contextlib import ExitStack
from itertools import count

import pytest

from tests.support.servers import S3, Postgres, Redis

# No S3 client in a test may look for credentials on the network.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# With torch imported, the default threshold spends a good part of the run on collections.
gc.set_threshold(20_000)


@pytest.fixture(scope="module")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The server, with its endpoint and credentials in the environment."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture(params=["sqlite-folder", pytest.param("postgres-s3", marks=pytest.mark.slow)])
def backend(request):
    """Settings for each pair of database and storage."""
    if request.param == "sqlite-folder":
        return {}
    postgres = request.getfixturevalue("postgres")
    s3 = request.getfixturevalue("s3")
    return {"database_url": postgres.new_database(), "storage_url": s3.new_storage()}


@pytest.fixture
def install(tmp_path):
    """Makes installations from settings, and kills their processes after the test."""
    from tests.support.installation import Installation

    numbers = count()
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Installation(tmp_path / f"site-{next(numbers)}", **settings))
