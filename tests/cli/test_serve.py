import os
import signal
import sys

import pytest

from tests.cli.commands import REPRIOR, is_ready, started
from tests.support.installation import is_alive
from tests.support.waiting import free_port, wait_until

pytestmark = pytest.mark.slow
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux passes on a kill -9.")


@pytest.fixture
def service(tmp_path):
    """`reprior serve`, and all its descendants once the worker has started its own child."""
    for name in "reprior_service", "reprior_worker":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user has a module of this name')")
    port = free_port()
    with started([REPRIOR, "serve", "--port", port], tmp_path / "log", cwd=tmp_path) as process:
        wait_until(lambda: is_ready(f"http://127.0.0.1:{port}") and half(process, "reprior_worker").children())
        family = process.children(recursive=True)
        yield process, family
        for member in filter(is_alive, family):
            member.kill()


def half(process, name):
    return next(child for child in process.children() if name in child.cmdline())


@pytest.mark.parametrize(
    ("stop", "status"),
    [(signal.SIGINT, 0), (signal.SIGTERM, 0), pytest.param(signal.SIGKILL, -9, marks=ON_LINUX)],
    ids=["ctrl-c", "sigterm", "kill-9"],
)
def test_no_process_is_left_behind(service, tmp_path, stop, status):
    process, family = service
    os.killpg(process.pid, stop)  # A terminal signals the whole group.
    assert process.wait(60) == status
    wait_until(lambda: not any(map(is_alive, family)), "every process to end")
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert any((tmp_path / "reprior-data").iterdir())


def test_the_service_stops_when_its_worker_dies(service, tmp_path):
    process, family = service
    half(process, "reprior_worker").kill()
    assert process.wait(60) == 1
    wait_until(lambda: not any(map(is_alive, family)), "every process to end")
    assert "The worker ended with status -9" in (tmp_path / "log").read_text()
