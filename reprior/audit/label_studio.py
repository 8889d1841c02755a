"""An audit's items as Label Studio's tasks, and both of its exports: the full JSON, and JSON-MIN.

A full export has an object for each task, with the task's `data` and its `annotations`. JSON-MIN has one for each
annotation, in which the data, each control's value under the control's name, and some bookkeeping stand side by side.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from reprior.audit.contents import SHEET_COLUMNS, has_pictures, picture_url, records_of, shown_frame
from reprior.audit.names import ClassNames
from reprior.audit.stamps import label_shown, row_label, stamps_of
from reprior.core.audits import AuditState, RowLabel
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import LabelKind
from reprior.io.dataset import Dataset
from reprior.io.formats.text_files import open_text
from reprior.io.labels.label_studio import BOOKKEEPING, control_values
from reprior.io.raters import classes_in

CONTROL = "label"
# No column of the user's may have one of these names in a task.
RESERVED = (*SHEET_COLUMNS, *BOOKKEEPING, "item", "image", "data", "annotations", "predictions")


class Annotation(NamedTuple):
    data: dict[str, Any]
    annotator: Any
    # Each control's choices, or its number, by the control's name. None if the task was skipped.
    controls: dict[str, list[Any]] | None


def write_tasks(state: AuditState, dataset: Dataset, file: IO[bytes], rater: str | None) -> None:
    records = records_of(shown_frame(state.items, dataset, RESERVED))
    tasks = []
    for item, record, stamp in zip(state.items, records, stamps_of(state, rater), strict=True):
        data = record | {"audit": stamp, "item": picture_url(item, dataset) if has_pictures(dataset) else _text(record)}
        if rater is not None:
            data["rater"] = rater
        label = label_shown(item, rater)
        annotations = [] if label is None else [{"result": [_result(label, state.label_kind)]}]
        tasks.append({"data": data, "annotations": annotations})
    file.write(json.dumps(tasks).encode())


def is_json_list(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"[")


def read_export(path: Path, state: AuditState, dataset: Dataset, sender: str | None) -> list[RowLabel]:
    # Tasks that were downloaded by an earlier version have the columns under their own names.
    data_keys = {*RESERVED, *shown_frame([], dataset, RESERVED).columns, *shown_frame([], dataset, ()).columns}
    try:
        with open_text(path) as file:
            tasks = json.load(file)
        annotations = [each for task in tasks for each in _annotations(task, data_keys - {CONTROL})]
        return _labels(annotations, state, sender)
    except InvalidInputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidInputError(
            "malformed_json", f"The file is not a Label Studio export of the audit's items: {str(error)[:200]}."
        ) from error


def _text(record: dict[str, Any]) -> str:
    columns = {name: "" if value is None else value for name, value in record.items() if name not in SHEET_COLUMNS}
    if len(columns) == 1:
        return str(*columns.values())
    return "\n".join(f"{name}: {value}" for name, value in columns.items())


def _result(label: str, label_kind: LabelKind) -> dict[str, Any]:
    place = {"from_name": CONTROL, "to_name": "item"}
    if label_kind == "number":
        return place | {"type": "number", "value": {"number": float(label)}}
    return place | {"type": "choices", "value": {"choices": classes_in(label, label_kind)}}


def _annotations(task: dict[str, Any], data_keys: set[str]) -> Iterator[Annotation]:
    if not isinstance(task.get("data"), dict):
        controls = {
            name: control_values(value) for name, value in task.items() if name not in data_keys and value is not None
        }
        if controls or task.get("annotation_id"):
            yield Annotation(task, task.get("annotator"), controls)
        return
    if "row" not in task["data"]:
        raise KeyError("row")
    for annotation in task.get("annotations") or []:
        annotator = annotation.get("completed_by")
        if isinstance(annotator, dict):
            annotator = annotator.get("email") or annotator.get("id")
        controls = {}
        for result in annotation["result"]:
            controls.setdefault(result.get("from_name", CONTROL), []).extend(control_values(result.get("value", {})))
        yield Annotation(task["data"], annotator, None if annotation.get("was_cancelled") else controls)


def _labels(annotations: list[Annotation], state: AuditState, sender: str | None) -> list[RowLabel]:
    control = _control_with_labels(annotations, state)
    has_overlap = any(count > 1 for count in Counter(str(each.data["row"]) for each in annotations).values())
    labels = []
    for data, annotator, controls in annotations:
        # A name that the user gave stands, unless the export shows that several people labelled one row.
        named = None if has_overlap else data.get("rater") or sender
        rater = named or annotator or None
        values = (controls or {}).get(control, [])
        if state.label_kind == "tags" and controls is not None:
            values = [values]
        answers = [{"label": value} for value in values] or [{"skipped": True}]
        labels += [row_label(state, data["row"], data.get("audit"), rater=rater, **answer) for answer in answers]
    return labels


def _control_with_labels(annotations: list[Annotation], state: AuditState) -> str:
    """A project may also ask for a comment, or for how sure the annotator is."""
    values: dict[str, list[Any]] = {}
    for annotation in annotations:
        for name, given in (annotation.controls or {}).items():
            values.setdefault(name, []).extend(given)
    names = [name for name, given in values.items() if given]
    is_all_skipped = all(annotation.controls is None for annotation in annotations)
    if CONTROL in values or is_all_skipped or (state.label_kind == "tags" and not values):
        return CONTROL
    classes = ClassNames(state.classes)
    if len(names) > 1 or state.classes:
        naming_classes = [name for name in names if any(classes.knows(str(value)) for value in values[name])]
        names = naming_classes if state.label_kind != "number" else names
    if len(names) != 1:
        seen = quoted(values) or "none has a name that the data does not have too"
        raise InvalidInputError(
            "unclear_control",
            f"It is not clear which of the export's controls holds the labels: {seen}. "
            f"Name that one {CONTROL!r} in the project's configuration, or rename it in the file.",
        )
    return names[0]
