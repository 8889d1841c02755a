"""One installation, which the tests of the command line, the client, the page and the manual share."""

from functools import cached_property

import pytest

import reprior
from tests.support.installation import Installation

KEY = "a-key-for-tests"
SHARED = pytest.StashKey()


class Service(Installation):
    """Two APIs over the same data: one open, and one that wants `KEY`."""

    @cached_property
    def url(self):
        return self.start_api().url

    @cached_property
    def keyed_url(self):
        return self.start_api(api_keys=f"default:{KEY}").url


@pytest.fixture(scope="session")
def service(request, tmp_path_factory):
    """Each conftest that imports a fixture gets a copy of it, so the installation is kept beside them."""
    stash = request.config.stash
    if SHARED not in stash:
        stash[SHARED] = Service(tmp_path_factory.mktemp("service"))
        request.config.add_cleanup(stash[SHARED].kill_everything)
        stash[SHARED].start_worker()
    return stash[SHARED]


@pytest.fixture(scope="module")
def client(service):
    with reprior.Client(service.url) as client:
        yield client
