import pytest

from tests.cli.service import client, service  # noqa: F401
from tests.real_shifts.sites import GAP, adapt, site

SOURCE = site(0.3, 1000, 0)
# The instruments read high along the very direction of the class, so no diagnosis can see that 30% are still sick.
TARGET = site(0.3, 1000, 1, 0.6 * GAP)
TRUTH = TARGET["label"].to_list()


@pytest.fixture(scope="session")
def adapted():
    return adapt(SOURCE, TARGET.drop("label"))


def answers(items, truth=TRUTH):
    return {item.row: truth[item.row] for item in items}
