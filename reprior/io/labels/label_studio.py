"""Label Studio's full export, in which each task has its `data` and a list of `annotations`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.raters import consensus
from reprior.io.table import cell_text, name_key

Rows = Callable[[], Iterable[Any]]
# What the flat exports, CSV and JSON-MIN, put beside the data.
BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")


def with_tasks_flattened(rows: Rows, options: ReadOptions) -> Rows:
    """A task becomes its id, its data and its annotators' majority. Any other file stays as it is."""
    label_column = options.label_column or "label"
    # A name such as `annotations.0.result.0.value.choices.0` asks for the export as it is.
    if label_column.startswith(("annotations.", "data.")) or not all(map(_is_task, rows())):
        return rows
    controls = {name: None for task in rows() for answers in _annotations(task) for name in answers}
    data_names = {name_key(name) for task in rows() for name in task["data"]}
    control = _control_with_labels(list(controls), options.label_column, data_names)

    def flattened(task: dict[str, Any]) -> dict[str, Any]:
        record = ({"id": task["id"]} if "id" in task else {}) | task["data"]
        if control is not None:
            labels = [";".join(answers[control]) for answers in _annotations(task) if control in answers]
            record[label_column] = consensus(labels, options.label_kind)
        return record

    return lambda: map(flattened, rows())


def control_values(value: Any) -> list[Any]:
    """JSON-MIN writes one choice as itself, several as {"choices": […]}, and a number as [{"number": …}]."""
    if isinstance(value, list):
        return [each for part in value for each in control_values(part)]
    if isinstance(value, dict):
        paths = [" > ".join(map(str, path)) for path in value.get("taxonomy", ())]
        return [*value.get("choices", ()), *paths, *(value[key] for key in ("number", "rating") if key in value)]
    return [value]


def _is_task(row: Any) -> bool:
    if not (isinstance(row, dict) and isinstance(row.get("data"), dict) and isinstance(row.get("annotations"), list)):
        return False
    return all(isinstance(annotation, dict) and "result" in annotation for annotation in row["annotations"])


def _annotations(task: dict[str, Any]) -> Iterator[dict[str, list[str]]]:
    """Each annotator's answers, by control. A skipped task, a comment and a drawn region give none.

    An annotation that is marked as the ground truth overrules the others.
    """
    ground_truth = [annotation for annotation in task["annotations"] if annotation.get("ground_truth")]
    for annotation in ground_truth or task["annotations"]:
        results = [] if annotation.get("was_cancelled") else annotation["result"]
        answers = {result.get("from_name", "label"): control_values(result.get("value", {})) for result in results}
        yield {name: sorted(map(cell_text, values)) for name, values in answers.items() if values}


def _control_with_labels(controls: list[str], label_column: str | None, data_names: set[str]) -> str | None:
    """None where there are no answers, or `label_column` names a column of the data."""
    wanted = name_key(label_column or "label")
    if named := [name for name in controls if name_key(name) == wanted]:
        return named[0]
    if not controls or (label_column and wanted in data_names):
        return None
    if len(controls) > 1:
        raise InvalidInputError(
            "unclear_control",
            f"Label Studio's export has choices for {quoted(controls)}. Name the one with the labels in label_column.",
        )
    return controls[0]
