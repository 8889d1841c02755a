import pytest

from tests.io.samples import reader


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as an upload does: from a file with no extension, through to its summary."""
    return reader(tmp_path)
