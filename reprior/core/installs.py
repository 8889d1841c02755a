"""What the light install leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager

from reprior.core.errors import UnavailableError


class NotInstalledError(UnavailableError, ImportError):
    """A package that this part of Reprior needs is missing."""


@contextmanager
def importing_for(purpose: str, remedy: str = "Install `reprior` in place of `reprior-light`") -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise NotInstalledError("not_installed", f"{purpose} needs the package {error.name}. {remedy}.") from error
