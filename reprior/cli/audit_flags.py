"""The flags that `reprior measure` and `reprior audit` share."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from reprior.cli.fields import parse_fields
from reprior.cli.flags import AsJson, Command, field_flags, file_option, switch
from reprior.core.audits import AuditOptions, LabelOptions
from reprior.core.keywords import picked, with_keywords
from reprior.core.read_options import ReadOptions


class Step(NamedTuple):
    """What one call asks for."""

    options: AuditOptions
    labelling: LabelOptions
    labels: Path | None
    answers: Sequence[str]
    items: Path | None
    compare: tuple[str, str] | None
    wants_next: bool
    second_opinion: bool
    as_json: bool


# Each with its default. These are not text, or may be repeated, so the models' fields do not give them.
OWN_FLAGS: dict[str, tuple[Any, Any]] = {
    "focus": (Annotated[list[str] | None, typer.Option(help="A class that matters most. It may be repeated.")], None),
    "labels": (Annotated[Path | None, file_option("The sheet of items, filled in.")], None),
    "answers": (
        Annotated[
            list[str] | None, typer.Option("--answer", metavar="ROW=LABEL", help="One label. It may be repeated.")
        ],
        None,
    ),
    "new_classes": (
        Annotated[list[str] | None, typer.Option("--new-class", help="A label that looks like a slip, and is none.")],
        None,
    ),
    "items": (
        Annotated[
            Path | None,
            typer.Option(dir_okay=False, help="Where to write the sheet: .csv, .json for Label Studio, or .zip."),
        ],
        None,
    ),
    "compare": (
        Annotated[tuple[str, str] | None, typer.Option(metavar="A B", help="Show one value of --by less another.")],
        None,
    ),
    "wants_next": (Annotated[bool, switch("--next", "Show one row for --rater to label, which no other gets.")], False),
    "second_opinion": (
        Annotated[bool, switch("--second-opinion", "With --next: one that others have labelled.")],
        False,
    ),
    "as_json": (AsJson, False),
}


def audit_flags(command: Command) -> Command:
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in OWN_FLAGS.items()
    ]
    command.__signature__ = with_keywords(command, flags)  # type: ignore[attr-defined]
    return field_flags("Labels", LabelOptions)(field_flags("The plan", AuditOptions)(command))


def audit_step(assignments: list[str] | None, flags: Mapping[str, Any]) -> tuple[Step, ReadOptions]:
    fields = parse_fields(assignments, flags)
    step = Step(
        options=AuditOptions(**picked(fields, AuditOptions.model_fields)),
        labelling=LabelOptions(**picked(fields, LabelOptions.model_fields)),
        labels=flags["labels"],
        answers=flags["answers"] or [],
        items=flags["items"],
        compare=flags["compare"],
        wants_next=flags["wants_next"],
        second_opinion=flags["second_opinion"],
        as_json=flags["as_json"],
    )
    others = fields.keys() - {*OWN_FLAGS, *AuditOptions.model_fields, *LabelOptions.model_fields}
    return step, ReadOptions(**picked(fields, others))
