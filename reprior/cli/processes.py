"""Start the API and the worker as processes, and leave none behind.

psutil is not used here. It finds a process's children only while that process lives, so it would miss those of a worker
that has died, and it cannot tie a child's life to its parent's.
"""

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

from reprior.core.children import module_command
from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.core.terminal import print_message

WORKER_COMMAND = module_command("reprior_worker")
# How long the processes have to stop by themselves before they are killed.
STOP_SECONDS = 20
# This option of Linux's prctl names the signal that a process gets when its parent dies.
PR_SET_PDEATHSIG = 1

Children = dict[str, subprocess.Popen[bytes]]


def api_command(host: str, port: int) -> list[str]:
    return [*module_command("reprior_service"), "--host", host, "--port", str(port)]


def require_free_port(host: str, port: int) -> int:
    """Return the port, or for 0 one that the system chose."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]  # The rest only repeats the address.
        message = f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        raise UnavailableError("cannot_listen", message) from error


def become(command: list[str], data_dir: Path | None) -> NoReturn:
    """Replace this process, so that signals and the exit code need no passing on."""
    if sys.platform == "win32":  # There, exec starts a new process and returns to the prompt.
        sys.exit(subprocess.call(command, env=_environment(data_dir)))
    os.execve(command[0], command, _environment(data_dir))


def serve(host: str, port: int, data_dir: Path | None) -> int:
    """Run the API and a worker until a signal comes, or until one of them ends. Return the exit status."""
    environment = _environment(data_dir)
    require_free_port(host, port)
    with suppress(KeyboardInterrupt), running(host, port, environment) as children:
        while not (ended := first_ended(children)):
            time.sleep(0.1)
        code = children[ended].returncode
        print_message(f"Error: The {ended} ended with status {code}, so the service stops.", "red")
        return max(code, 1)
    return 0


def first_ended(children: Children) -> str | None:
    """The name of a child that has ended, if one has."""
    return next((name for name, child in children.items() if child.poll() is not None), None)


@contextmanager
def running(host: str, port: int, environment: Mapping[str, str], log: IO[bytes] | None = None) -> Iterator[Children]:
    """Run the API and a worker during the block, in which any signal to stop raises KeyboardInterrupt."""
    commands = {"API": api_command(host, port), "worker": WORKER_COMMAND}
    children: Children = {}
    _interrupt_on_stop_signals()
    try:
        for name, command in commands.items():
            # In a session of its own, a child gets no Ctrl-C from the terminal, and can be killed with its children.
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
    """Send SIGTERM first, so that the worker can hand its job back. A second Ctrl-C ends the wait for that."""
    deadline = time.monotonic() + STOP_SECONDS
    try:
        for child in children.values():
            child.terminate()
        for child in children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(deadline - time.monotonic())
    finally:
        for child in children.values():
            _kill_with_descendants(child)


def _kill_with_descendants(child: subprocess.Popen[bytes]) -> None:
    # If the whole group has ended already, Linux raises the first of these, and macOS may raise the second.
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
    """This runs in the child. Only Linux can end it when the parent is killed with SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # The parent has died before that took effect.
        os._exit(1)


def _environment(data_dir: Path | None) -> dict[str, str]:
    Settings()  # A bad setting gets one message here, and not a traceback from each process.
    environment = dict(os.environ)
    if data_dir:
        environment["REPRIOR_DATA_DIR"] = str(data_dir)
    return environment
