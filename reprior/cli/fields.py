"""Flags and --set NAME=VALUE become the option models that the service uses."""

from collections.abc import Mapping
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from reprior.core.classifiers import ClassifierOptions
from reprior.core.errors import InvalidInputError, describe_validation, quoted
from reprior.core.keywords import fields_of, picked, without_nones
from reprior.core.options import JobOptions, LearnerOptions
from reprior.core.read_options import ReadOptions

FIELDS = fields_of([JobOptions, ReadOptions])
PREFIXED_FIELDS = [
    *(f"learner.{name}" for name in LearnerOptions.model_fields),
    *(f"classifier.{name}" for name in ClassifierOptions.model_fields),
]


class JobFields(NamedTuple):
    reading: ReadOptions
    target_reading: ReadOptions
    options: JobOptions
    classifier: ClassifierOptions


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def takes_json(field: FieldInfo) -> bool:
    return any(get_origin(kind) is dict for kind in (field.annotation, *get_args(field.annotation)))


def parse_fields(assignments: list[str] | None, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given and the assignments of --set, with any JSON decoded."""
    fields = without_nones(flags)
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InvalidInputError("bad_option", f"--set takes NAME=VALUE, not {quoted([assignment])}.")
        if name in fields:
            raise InvalidInputError("bad_option", f"{quoted([name])} is given twice.")
        fields[name] = value
    for name in fields.keys() & FIELDS.keys():
        if takes_json(FIELDS[name]):
            fields[name] = from_json(name, fields[name], FIELDS[name].annotation)
    return fields


def from_json(name: str, text: str, kind: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        cause = describe_validation(error.errors())
        raise InvalidInputError("bad_option", f"{flag_of(name)} takes JSON, as --help shows. {cause}") from error


def job_fields(fields: Mapping[str, Any]) -> JobFields:
    known = {*FIELDS, *PREFIXED_FIELDS}
    target_fields = {f"target.{name}" for name in ReadOptions.model_fields}
    if unknown := sorted(fields.keys() - known - target_fields):
        raise InvalidInputError("bad_option", f"--set has no {quoted(unknown)}. It has {', '.join(sorted(known))}.")
    options = picked(fields, JobOptions.model_fields)
    if learner := _under("learner.", fields):
        options["learner"] = {"name": fields.get("learner", "auto"), **learner}
    return JobFields(
        reading=ReadOptions(**picked(fields, ReadOptions.model_fields)),
        target_reading=ReadOptions(**_under("target.", fields)),
        options=JobOptions(**options),
        classifier=ClassifierOptions(**_under("classifier.", fields)),
    )


def _under(prefix: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in fields.items() if name.startswith(prefix)}
