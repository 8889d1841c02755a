"""Failures and warnings that are meant for users. Each has a stable code."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel


class RepriorError(Exception):
    """A failure whose message names the cause and the remedy.

    Attributes
    ----------
    code : str
        Stable across releases, for programs.
    message : str
        For people.

    Examples
    --------
    >>> try:
    ...     reprior.adapt(X, X_target)
    ... except reprior.RepriorError as error:
    ...     print(error.code)
    no_labels
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InvalidInputError(RepriorError, ValueError):
    """The data or the options cannot be used as they are."""


class TooLargeError(InvalidInputError):
    """The input is past one of the configured limits."""


class ForbiddenError(RepriorError):
    """The service does not allow this to the caller."""


class NotFoundError(RepriorError):
    """No such object."""


class ConflictError(RepriorError):
    """The request does not fit the object's present state."""


class QueueFullError(RepriorError):
    """The workspace has as many jobs waiting as it may."""


class UnavailableError(RepriorError):
    """Something that the work depends on is missing or does not answer."""


class Notice(BaseModel, frozen=True):
    """A warning, or the reason why a job failed: a stable code, and a sentence for a person."""

    code: str
    message: str


def quoted(values: Iterable[object], most: int = 8) -> str:
    """Users' values for a message, short enough to read."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return shown + (f" and {len(texts) - most} more" if len(texts) > most else "")


def describe_validation(errors: Sequence[Any]) -> str:
    """pydantic's findings as a sentence. The input is left out: it may be large, or a secret."""
    places = (".".join(str(part)[:60] for part in error["loc"] if part != "body") for error in errors)
    findings = [f"{place}: {error['msg']}".lstrip(": ") for place, error in zip(places, errors[:5], strict=False)]
    return "; ".join(findings) + "."
