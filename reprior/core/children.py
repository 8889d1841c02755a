"""How a process starts a child that works for it, exchanges messages with it, and ends it.

A message goes over the child's stdin or stdout, after a line with its length. The receiver validates it as the pydantic
model that it expects, so no message can make it run code. multiprocessing's pipes would send pickles, which can.
"""

import math
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, cast

LENGTH_DIGITS = 20


def module_command(module: str) -> list[str]:
    """With -P, a module of the same name in the user's own folder is not run in place of ours."""
    return [sys.executable, "-P", "-m", module]


def _write_message(pipe: IO[bytes], message: str | bytes) -> None:
    data = message.encode() if isinstance(message, str) else message
    pipe.write(b"%d\n" % len(data) + data)  # In one call, so that no other thread's message comes between.
    pipe.flush()


def _read_message(pipe: IO[bytes], max_bytes: float = math.inf) -> bytes:
    length = pipe.readline(LENGTH_DIGITS).strip()
    if not length.isdigit() or int(length) > max_bytes:
        raise EOFError
    data = pipe.read(int(length))
    if len(data) < int(length):
        raise EOFError
    return data


class ChildProcess:
    """The parent's end. The child is a new interpreter that runs `module`, because CUDA does not survive a fork."""

    def __init__(self, module: str, environment: Mapping[str, str] | None = None) -> None:
        self._process = subprocess.Popen(
            module_command(module), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._to_child = cast(IO[bytes], self._process.stdin)
        self._from_child = cast(IO[bytes], self._process.stdout)

    @property
    def exit_status(self) -> int | None:
        """This is None while the child lives, and negative if a signal ended it."""
        return self._process.poll()

    def send(self, message: str | bytes) -> None:
        """A message to a child that has ended is dropped. The next `receive` reports that end."""
        with suppress(BrokenPipeError, ValueError):  # The second comes from a pipe that is closed already.
            _write_message(self._to_child, message)

    def receive(self, max_bytes: float = math.inf) -> bytes:
        """Wait for the next message. Raise EOFError if the child ends first, or sends more than `max_bytes`."""
        return _read_message(self._from_child, max_bytes)

    def kill(self) -> None:
        """End the child. Any thread may call this, and it wakes a thread that waits in `send` or `receive`."""
        self._process.kill()
        self._process.wait()

    def close(self, grace_seconds: float = 0) -> None:
        """Close the pipes, and kill the child unless it ends by itself within `grace_seconds`."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_seconds)
        self.kill()
        self._from_child.close()
        with suppress(BrokenPipeError):
            self._to_child.close()


class ParentProcess:
    """The child's end. Once it is made, this process exits when its parent dies, however that happens."""

    def __init__(self) -> None:
        # Ctrl-C and a service manager signal the whole group, and the parent decides what follows.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        # The messages keep the real stdout, and whatever a library prints goes to stderr.
        self._to_parent = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._received: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: str | bytes) -> None:
        _write_message(self._to_parent, message)

    def receive(self, seconds: float | None = None) -> bytes:
        """Wait for the next message. Raise queue.Empty if none comes within `seconds`."""
        return self._received.get(timeout=seconds)

    def _listen(self) -> None:
        """The pipe closes when the parent dies. This thread sees that even while the main one is at work."""
        try:
            # Python would abort at its exit if a thread were still reading `sys.stdin` itself.
            with os.fdopen(os.dup(0), "rb") as pipe:
                while True:
                    self._received.put(_read_message(pipe))
        finally:
            os._exit(0)
