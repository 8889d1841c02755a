"""Limits on memory and time, for a process that runs a graph which may come from anyone."""

import faulthandler
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar

from reprior.core.settings import Settings

_graph_seconds: ContextVar[float | None] = ContextVar("graph_seconds", default=None)


@contextmanager
def confined(settings: Settings) -> Iterator[None]:
    """The limits for a job. Its memory may grow by the allowed size, and each `timed` call has the allowed time."""
    import psutil  # Only a worker comes here, so a light install does without psutil.

    present_bytes = psutil.Process().memory_info().data if sys.platform == "linux" else 0
    token = _graph_seconds.set(settings.max_predict_seconds)
    try:
        with memory_limit(present_bytes + settings.max_model_memory_bytes):
            yield
    finally:
        _graph_seconds.reset(token)


def timed() -> AbstractContextManager[None]:
    """Put this around each call to onnxruntime. It is a `time_limit` inside `confined`, and elsewhere does nothing."""
    seconds = _graph_seconds.get()
    return nullcontext() if seconds is None else time_limit(seconds)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """End the whole process if the block takes longer, because onnxruntime cannot be stopped inside an operator."""
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        signal.setitimer(signal.ITIMER_REAL, seconds)  # SIGALRM has no handler, so it ends the process.
    try:
        yield
    finally:
        if sys.platform == "win32":
            faulthandler.cancel_dump_traceback_later()
        else:
            signal.setitimer(signal.ITIMER_REAL, 0)


@contextmanager
def memory_limit(size: int) -> Iterator[None]:
    """Hold the process to `size` bytes of data, on Linux. macOS refuses to set such a limit, and Windows has none."""
    if sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # The hard limit is lower still.
        resource.setrlimit(resource.RLIMIT_DATA, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def forbid_core_dumps() -> None:
    """Otherwise a graph that crashes its process again and again could fill the disk."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
