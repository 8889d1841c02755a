"""Limits on memory and time, for a process that runs a graph which may come from anyone."""

import faulthandler
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from reprior.core.settings import Settings

_seconds: ContextVar[float | None] = ContextVar("seconds_for_a_graph", default=None)


@contextmanager
def confined(settings: Settings) -> Iterator[None]:
    """Inside, the process has little more memory, and it ends if one call to a graph takes too long."""
    token = _seconds.set(settings.max_predict_seconds)
    try:
        with memory_limit(settings.max_model_memory_bytes, beyond_present=True):
            yield
    finally:
        _seconds.reset(token)


@contextmanager
def memory_limit(size: int, beyond_present: bool = False) -> Iterator[None]:
    """Only Linux holds a process to one. macOS refuses to set it, and Windows has none."""
    with ExitStack() as stack:
        if sys.platform == "linux":
            import resource

            before = resource.getrlimit(resource.RLIMIT_DATA)
            mapped = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
            with suppress(ValueError):  # A lower one is in force.
                resource.setrlimit(resource.RLIMIT_DATA, (size + mapped * beyond_present, before[1]))
            stack.callback(resource.setrlimit, resource.RLIMIT_DATA, before)
        yield


def end_process_in(seconds: float) -> None:
    """Whatever it is doing by then. With 0, that is called off."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def timed() -> Iterator[None]:
    """Around a call to onnxruntime, which cannot be interrupted inside an operator. It acts only under `confined`."""
    if (seconds := _seconds.get()) is None:
        yield
        return
    end_process_in(seconds)
    try:
        yield
    finally:
        end_process_in(0)
