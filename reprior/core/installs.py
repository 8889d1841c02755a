"""Imports that come late, because they are slow or because the light install leaves them out."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from reprior.core.errors import UnavailableError


class NotInstalledError(UnavailableError, ImportError):
    """A package that this part of Reprior needs is missing."""


@contextmanager
def importing_for(purpose: str, remedy: str = "Install `reprior` in place of `reprior-light`") -> Iterator[None]:
    # An import makes many objects and no garbage, so searching for some takes a fifth of its time in vain.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except ModuleNotFoundError as error:
        raise NotInstalledError("not_installed", f"{purpose} needs the package {error.name}. {remedy}.") from error
    finally:
        if was_collecting:
            gc.enable()
