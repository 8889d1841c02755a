"""Limits on memory and time, for a process that runs a graph which may come from anyone."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from reprior.core.settings import Settings

_seconds: ContextVar[float | None] = ContextVar("seconds_for_a_graph", default=None)


@contextmanager
def confined(settings: Settings) -> Iterator[None]:
    """Inside, the process has little more memory, and SIGALRM ends it if one call to a graph takes too long."""
    import resource  # Windows lacks it, and needs it only to run a worker.

    before, token = resource.getrlimit(resource.RLIMIT_DATA), _seconds.set(settings.max_predict_seconds)
    # Only Linux has the file, and holds a process to the limit. ValueError means that a lower one is in force.
    with suppress(FileNotFoundError, ValueError):
        mapped = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (mapped + settings.max_model_memory_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
        _seconds.reset(token)


@contextmanager
def timed() -> Iterator[None]:
    """Around a call to onnxruntime, which cannot be interrupted inside an operator. It acts only under `confined`."""
    if (seconds := _seconds.get()) is None:
        yield
        return
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
