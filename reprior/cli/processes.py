"""Start the API and the worker as processes, and leave none behind."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NoReturn

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.core.terminal import say

# -P keeps a module of the same name in the user's own folder from being run in place of ours.
WORKER_COMMAND = [sys.executable, "-P", "-m", "reprior_worker"]
STOP_SECONDS = 20
PR_SET_PDEATHSIG = 1

Children = dict[str, subprocess.Popen[bytes]]


def api_command(host: str, port: int) -> list[str]:
    return [sys.executable, "-P", "-m", "reprior_service", "--host", host, "--port", str(port)]


def require_free_port(host: str, port: int) -> int:
    """Return the port, or for 0 one that the system chose."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        message = f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        raise UnavailableError("cannot_listen", message) from error


def become(command: list[str], data_dir: Path | None) -> NoReturn:
    """Replace this process, so that signals and the exit code need no passing on."""
    if sys.platform == "win32":  # There, exec starts a new process and returns to the prompt.
        sys.exit(subprocess.call(command, env=_environment(data_dir)))
    os.execve(command[0], command, _environment(data_dir))


def serve(host: str, port: int, data_dir: Path | None) -> int:
    """Run until a signal comes, or until either half ends."""
    environment = _environment(data_dir)
    require_free_port(host, port)
    with suppress(KeyboardInterrupt), running(host, port, environment) as children:
        while not (ended := first_ended(children)):
            time.sleep(0.1)
        code = children[ended].returncode
        say(f"Error: The {ended} ended with status {code}, so the service stops.", "red")
        return max(code, 1)
    return 0


def first_ended(children: Children) -> str | None:
    return next((name for name, child in children.items() if child.poll() is not None), None)


@contextmanager
def running(host: str, port: int, environment: Mapping[str, str], log: IO[bytes] | None = None) -> Iterator[Children]:
    """The API and a worker. Inside, each signal to stop is a KeyboardInterrupt."""
    children: Children = {}
    _interrupt_on_stop_signals()
    try:
        for name, command in {"API": api_command(host, port), "worker": WORKER_COMMAND}.items():
            # In a session of its own, a child hears of Ctrl-C once, from us, and can be killed with its own children.
            children[name] = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=None if sys.platform == "win32" else partial(_die_with, os.getpid()),
            )
        yield children
    finally:
        _stop(children)


def _stop(children: Children) -> None:
    """Ask first, so that the worker can hand its job back. A second signal ends the wait."""
    deadline = time.monotonic() + STOP_SECONDS
    try:
        for child in children.values():
            child.terminate()
        for child in children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(deadline - time.monotonic())
    finally:
        for child in children.values():
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    child.kill()
                else:
                    os.killpg(child.pid, signal.SIGKILL)
            child.wait()


def _interrupt_on_stop_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # nohup asks for SIGHUP to be ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def _die_with(parent: int) -> None:
    """Runs in the child. Only Linux can pass on a kill -9."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _environment(data_dir: Path | None) -> dict[str, str]:
    Settings()  # A bad setting gets one message here, and not a traceback from each process.
    return {**os.environ, **({"REPRIOR_DATA_DIR": str(data_dir)} if data_dir else {})}
