"""A function's keyword arguments, taken from the option models that the routes use."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import wraps
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from reprior.core.errors import InvalidInputError, describe_validation, quoted

Options = TypeVar("Options", bound=BaseModel)
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# Where a numpydoc docstring's list of parameters ends.
_AFTER_PARAMETERS = re.compile(r"\n+(?=(?:Returns|Raises|Examples)\n-+\n)|\Z")


class UnknownOptionError(InvalidInputError, TypeError):
    """A keyword that the function does not take."""


def picked(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The values with these names. None means that one was not given."""
    return {name: values[name] for name in names if values.get(name) is not None}


def without_nones(values: Mapping[str, Any]) -> dict[str, Any]:
    return picked(values, values)


def options_from(values: Mapping[str, Any], model: type[Options]) -> Options:
    """Validate those of the values that are fields of the model."""
    try:
        return model.model_validate(picked(values, model.model_fields))
    except ValidationError as error:
        raise InvalidInputError("invalid_options", describe_validation(error.errors())) from error


def fields_of(models: Iterable[type[BaseModel]], without: Collection[str] = ()) -> dict[str, FieldInfo]:
    return {name: field for model in models for name, field in model.model_fields.items() if name not in without}


def plain_default(field: FieldInfo) -> Any:
    """The default for a signature. A list or a model is shown as None, which also leaves a field at its default."""
    return field.default if isinstance(field.default, str | int | float) else None


def with_keywords(function: Callable[..., Any], keywords: Iterable[inspect.Parameter]) -> inspect.Signature:
    """The function's signature, with these keywords in place of its `**` parameter."""
    signature = inspect.signature(function)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    return signature.replace(parameters=[*own, *keywords])


def takes_fields(
    *models: type[BaseModel], without: Collection[str] = (), code: str = "invalid_options"
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Spell out a function's `**` parameter as the models' fields, for `help()` and for completion.

    Any other keyword is then refused with a `RepriorError` of this `code`, as a wrong value is.
    """

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        fields = fields_of(models, without={*without, *inspect.signature(function).parameters})
        signature = with_keywords(function, _keywords(fields))

        @wraps(function)
        def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
            if unknown := sorted(kwargs.keys() - signature.parameters.keys()):
                raise UnknownOptionError(code, f"{function.__qualname__} has no option {quoted(unknown)}.")
            return function(*args, **kwargs)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        checked.__doc__ = _with_descriptions(function.__doc__ or "", fields)
        return checked

    return decorate


def _keywords(fields: Mapping[str, FieldInfo]) -> list[inspect.Parameter]:
    # get_type_hints takes the validators out of the annotations.
    types = get_type_hints(SimpleNamespace(__annotations__={name: field.annotation for name, field in fields.items()}))
    keywords = []
    for name, field in fields.items():
        default = plain_default(field)
        annotation = types[name] | None if default is None else types[name]
        keywords.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
    return keywords


def _with_descriptions(docstring: str, fields: Mapping[str, FieldInfo]) -> str:
    if not fields:
        return docstring
    lines = ["Other Parameters", "----------------"]
    for name, field in fields.items():
        lines.append(name)
        lines += textwrap.wrap(field.description or "", 110, initial_indent="    ", subsequent_indent="    ")
    before, after = _AFTER_PARAMETERS.split(inspect.cleandoc(docstring), maxsplit=1)
    return "\n\n".join([before, "\n".join(lines), after]).strip()
