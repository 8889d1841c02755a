import shutil
import subprocess

import pytest

from tests.compose.engines import available_engine
from tests.compose.stack import Stack
from tests.support.installation import ROOT

RELEASE_2 = "4d437f5"
PASSWORD = "POSTGRES_PASSWORD=a-password-for-tests"


@pytest.fixture(scope="session")
def engine():
    with available_engine() as engine:
        yield engine


@pytest.fixture(scope="session")
def built(engine, tmp_path_factory):
    """A copy of the checkout, which leaves out a developer's .env. Its images are kept, for a quicker next run."""
    stack = Stack(engine, tmp_path_factory.mktemp("checkout"))
    listing = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (stack.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, stack.folder / name)
    stack.write_dotenv(PASSWORD)
    # In turn, since Podman would make the stage that they share twice, and later miss the cache of one.
    stack.shell("docker compose build api; docker compose build worker")
    stack.delete()  # An earlier run may have been interrupted.
    return stack


@pytest.fixture
def stack(built):
    """Not yet started, and with no volumes."""
    built.write_dotenv(PASSWORD)
    yield built
    built.write_dotenv(PASSWORD)
    built.delete()


@pytest.fixture
def release_2(stack, tmp_path):
    """The same project and volumes, with release 2's Compose file and code, and no password."""
    subprocess.run(["git", "archive", "-o", tmp_path / "source.tar", RELEASE_2], cwd=ROOT, check=True)
    old = Stack(stack.engine, tmp_path / "release-2")
    shutil.unpack_archive(tmp_path / "source.tar", old.folder)
    shutil.copy(ROOT / "tests/compose/release-2.yml", old.folder / "docker-compose.override.yml")
    shutil.copy(ROOT / "tests/compose/release-2.Dockerfile", old.folder / "Dockerfile")
    old.engine.run("build", "--tag", "reprior-test-release-2", old.folder)
    old.write_dotenv()
    return old
