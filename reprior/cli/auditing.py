"""`reprior audit`: an audit of the job that `reprior adapt` wrote to a folder."""

from pathlib import Path
from typing import Any

from reprior.artifact.model import load
from reprior.cli.adapting import ARTIFACT, AUDIT, REPORT, RESULT
from reprior.cli.display import show_audit, show_warnings
from reprior.cli.output import staging
from reprior.core.errors import InvalidInputError
from reprior.core.naming import Heading
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.terminal import print_message
from reprior.io.export import predictions_frame
from reprior.io.splitting import split_by_label
from reprior.pipeline.adaptation import Adaptation


def audit(
    folder: Path,
    target: Path,
    metadata: Path | None,
    reading: ReadOptions,
    options: dict[str, Any],
    labels: Path | None,
    new_classes: list[str],
    items: Path | None,
    as_json: bool,
) -> None:
    """The first call draws rows. Later ones take `labels`, or draw more if `options` give a size."""
    adapted = _job_in(folder, target, metadata, reading)
    saved = folder / AUDIT
    is_new = not saved.exists()
    size = {name: options[name] for name in ("rows", "width") if options[name]}
    if not is_new and (options["focus"] or options["seed"] or options["random_labels"]):
        raise InvalidInputError("bad_option", f"{saved} is under way, so its plan is fixed. Remove it to start again.")
    found = adapted.audit(**options) if is_new else adapted.audit(resume=saved)
    if labels:
        found.label(labels, new_classes)
    if size and not is_new:
        found.extend(**size)

    items = items or folder / f"items-{len(found.items)}.csv"
    is_wanted = found.state.labeled < len(found.items) and not items.exists()  # It may hold labels not yet handed in.
    with staging(folder, [AUDIT, REPORT], filter(None, (target, metadata, labels))) as scratch:
        found.save(scratch / AUDIT)
        (scratch / REPORT).write_text(adapted.report(found), encoding="utf-8")
        if is_wanted:
            found.write_items(items)
    if as_json:
        print(found.state.model_dump_json())
    elif found.estimate:
        show_audit(found.estimate)
    show_warnings(found.estimate.warnings if found.estimate else [])
    if waiting := len(found.items) - found.state.labeled:
        print_message(f"{waiting} rows wait for a label. Fill in {items}, and run this again with --labels.")


def _job_in(folder: Path, target: Path, metadata: Path | None, reading: ReadOptions) -> Adaptation:
    if not (folder / RESULT).is_file() or not (folder / ARTIFACT).is_file():
        raise InvalidInputError("no_such_file", f"{folder} has no {RESULT} and {ARTIFACT}. Run `reprior adapt` first.")
    result = Result.model_validate_json((folder / RESULT).read_bytes())
    model = load(folder / ARTIFACT)
    rows = model.read(target, reading, metadata)
    count = round(sum((result.target_counts or {}).values()))
    if rows.labels is not None and rows.labels.null_count() == count > 0:  # The job had it as its --dataset.
        rows = split_by_label(rows)[1]
    if count != len(rows):
        raise InvalidInputError(
            "wrong_target", f"The job in {folder} was not run on the {len(rows):,} rows of {target}."
        )
    # From the model, since predictions.csv may have been through a spreadsheet.
    found = model.predict(rows)
    predictions = predictions_frame(rows.row_ids, found.labels, found.classes, found.probabilities, values=found.values)
    return Adaptation(
        result,
        model,
        predictions,
        None,
        JobOptions.model_validate(model.manifest.options),
        rows,
        heading=Heading(files={"target": target.name}),
    )
