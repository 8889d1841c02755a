"""Points in long work at which whoever started it may end it, or make it wait."""

from collections.abc import Callable
from contextvars import ContextVar

at_checkpoint: ContextVar[Callable[[], None] | None] = ContextVar("at_checkpoint", default=None)


def checkpoint() -> None:
    if call := at_checkpoint.get():
        call()
