import pytest

from tests.io.samples import reader


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes as an upload does: from a file with no extension, through to its summary."""
    return reader(tmp_path_factory.mktemp("uploads"))
