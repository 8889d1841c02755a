"""Flags and --set NAME=VALUE become the option models that the service uses."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from reprior.core.classifiers import ClassifierOptions
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.keywords import picked
from reprior.core.options import Costs, Coverage, JobOptions, LearnerOptions
from reprior.core.read_options import ReadOptions

TARGET_FIELDS = {f"target.{name}": name for name in ReadOptions.model_fields}
CLASSIFIER_FIELDS = {f"classifier.{name}": name for name in ClassifierOptions.model_fields}
LEARNER_FIELDS = {"learner": "name", **{f"learner.{name}": name for name in LearnerOptions.model_fields}}
JSON_FIELDS: dict[str, tuple[Any, str]] = {
    "target_prior": (dict[str, float], '{"cat": 0.3, "dog": 0.7}'),
    "rules": (list[dict[str, Any]], '[{"class": "dog", "above": 0.5}]'),
    "coverage": (Coverage, "0.9"),
    "costs": (Costs, '{"dog": {"cat": 5}}'),
}


def parse_fields(settings: list[str] | None, **flags: str | None) -> dict[str, Any]:
    fields = {name: value for name, value in flags.items() if value is not None}
    for setting in settings or []:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InvalidInputError("bad_option", f"--set takes NAME=VALUE, not {quoted([setting])}.")
        if name in fields:
            raise InvalidInputError("bad_option", f"{quoted([name])} is given twice.")
        fields[name] = value
    return {name: _from_json(name, text) if name in JSON_FIELDS else text for name, text in fields.items()}


def split_options(fields: dict[str, Any]) -> tuple[ReadOptions, ReadOptions, JobOptions, ClassifierOptions]:
    """How to read the source, how to read the target, the job, and what is said of its classifier."""
    known = {*ReadOptions.model_fields, *JobOptions.model_fields, *LEARNER_FIELDS, *CLASSIFIER_FIELDS}
    if unknown := sorted(fields.keys() - known - TARGET_FIELDS.keys()):
        raise InvalidInputError("bad_option", f"--set has no {quoted(unknown)}. It has {', '.join(sorted(known))}.")
    reading = picked(fields, ReadOptions.model_fields)
    target = {TARGET_FIELDS[name]: value for name, value in fields.items() if name in TARGET_FIELDS}
    job = picked(fields, JobOptions.model_fields)
    if learner := {LEARNER_FIELDS[name]: value for name, value in fields.items() if name in LEARNER_FIELDS}:
        job["learner"] = learner
    own = {CLASSIFIER_FIELDS[name]: value for name, value in fields.items() if name in CLASSIFIER_FIELDS}
    return ReadOptions(**reading), ReadOptions(**target), JobOptions(**job), ClassifierOptions(**own)


def _from_json(name: str, text: str) -> Any:
    kind, example = JSON_FIELDS[name]
    try:
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        raise InvalidInputError("bad_option", f"--{name.replace('_', '-')} takes JSON such as {example}.") from error
