"""From a function's keyword arguments to the option models that the routes use."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from pydantic import BaseModel, ValidationError

from reprior.core.errors import InvalidInputError, describe_validation, quoted

Options = TypeVar("Options", bound=BaseModel)
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class UnknownOptionError(InvalidInputError, TypeError):
    """A keyword that the function does not take."""


def picked(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The values with these names. None means that one was not given."""
    return {name: values[name] for name in names if values.get(name) is not None}


def options_from(values: Mapping[str, Any], model: type[Options]) -> Options:
    """The model's fields among these values, such as a function's `locals()`."""
    try:
        return model.model_validate(picked(values, model.model_fields))
    except ValidationError as error:
        raise InvalidInputError("invalid_options", describe_validation(error.errors())) from error


def refusing_unknown(code: str) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Make a misspelt option a `RepriorError` with this code, as a wrong value for it is."""

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        known = inspect.signature(function).parameters.keys()

        @wraps(function)
        def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
            if unknown := sorted(kwargs.keys() - known):
                raise UnknownOptionError(code, f"{function.__qualname__} has no option {quoted(unknown)}.")
            return function(*args, **kwargs)

        return checked

    return decorate
