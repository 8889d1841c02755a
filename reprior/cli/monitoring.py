"""`reprior series`, `reprior trend` and `reprior compare`: what changed from one period to the next."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from reprior.audit.audit import read_audit
from reprior.cli.display import show_change, show_warnings
from reprior.cli.output import AUDIT, RESULT, staging, write_table
from reprior.client import Client
from reprior.core.errors import InvalidInputError, NotFoundError, quoted
from reprior.core.keywords import picked
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.series import Every, SeriesFigures
from reprior.core.terminal import print_message
from reprior.monitoring import Series, compare
from reprior.report import render_series
from reprior.series.order import in_period_order

REPORT = "series.html"
TABLE = "series.csv"
FIGURES = "series.json"
FILES = REPORT, TABLE, FIGURES


class Watch(NamedTuple):
    """Which series, and what is asked of it."""

    name: str
    rules: Sequence[Mapping[str, Any]] | None
    width: float | None
    url: str | None
    out: Path


def series(
    model: Path, rows: str, date_column: str, every: Every, fields: dict[str, Any], replace: bool, watch: Watch
) -> SeriesFigures:
    with staging(watch.out, FILES, (model, rows)) as folder:
        if watch.url is None:
            from reprior.artifact.model import load  # The other commands work in a light install.

            local_series = Series(watch.name, watch.rules or ())
            local_series.add_periods(load(model), rows, date_column, every, **fields)
            figures = local_series.figures_for(watch.width)
        else:
            with Client(watch.url) as client:
                _set_rules(client, watch)
                reading = picked(fields, ReadOptions.model_fields)
                options = picked(fields, fields.keys() - reading.keys())
                options["model"] = client.models.upload(model)
                target = client.datasets.upload(rows, **reading)
                jobs = client.series.add_periods(watch.name, target, date_column, every, replace=replace, **options)
                if jobs.skipped:
                    print_message(f"Skipped {quoted(jobs.skipped)}, which the series has. See --replace.", "yellow")
                for job in jobs:
                    client.jobs.wait(job, progress=False)
                figures = client.series.get(watch.name, watch.width)
        _write(figures, folder)
    _show(figures, watch.out)
    return figures


def trend(folders: Sequence[Path], watch: Watch) -> SeriesFigures:
    if bool(folders) == bool(watch.url):
        raise InvalidInputError("bad_option", "Give either a folder for each period, or a service's --url and --name.")
    if watch.url is None:
        figures = _series_in(folders, watch).figures_for(watch.width)
    else:
        with Client(watch.url) as client:
            _set_rules(client, watch)
            figures = client.series.get(watch.name, watch.width)
    with staging(watch.out, FILES, ()) as folder:
        _write(figures, folder)
    _show(figures, watch.out)
    return figures


def compare_results(later: Path, earlier: Path, as_json: bool) -> None:
    comparison = compare(_result(later), _result(earlier))
    if as_json:
        print(comparison.model_dump_json())
    else:
        show_change(comparison.change, comparison.mean_change, "change")
    show_warnings(comparison.warnings)


def _series_in(folders: Sequence[Path], watch: Watch) -> Series:
    by_period = {folder.resolve().name: folder for folder in folders}
    if len(by_period) < len(folders):
        raise InvalidInputError("bad_option", "A folder's name is its period, so no two may have the same.")
    local_series = Series(watch.name, watch.rules or ())
    for period in in_period_order(by_period):
        folder = by_period[period]
        audit = read_audit(folder / AUDIT) if (folder / AUDIT).exists() else None
        is_audit_alone = audit is not None and not (folder / RESULT).exists()
        local_series.add(period, None if is_audit_alone else _result(folder), audit)
    return local_series


def _set_rules(client: Client, watch: Watch) -> None:
    """The series keeps its webhook."""
    if watch.rules is None:
        return
    try:
        present = client.series.get(watch.name)
    except NotFoundError:
        client.series.set_rules(watch.name, watch.rules)
    else:
        client.series.set_rules(watch.name, watch.rules, present.webhook, revision=present.rules_revision)


def _write(figures: SeriesFigures, folder: Path) -> None:
    (folder / REPORT).write_text(render_series(figures), encoding="utf-8")
    (folder / FIGURES).write_text(figures.model_dump_json(indent=2), encoding="utf-8")
    write_table(folder / TABLE, figures.to_frame())


def _show(figures: SeriesFigures, out: Path) -> None:
    if len(figures.periods) > 1:
        before, latest = figures.periods[-2:]
        show_change(latest.change or {}, latest.mean_change, f"{before.period} to {latest.period}")
    if mean := figures.mean_trend:
        show_change({}, mean, f"trend since {mean.since}")
    clear = {name: each for name, each in (figures.trend or {}).items() if each.direction != "unclear"}
    if figures.label_kind != "number":
        for since in dict.fromkeys(each.since for each in clear.values()):
            show_change(
                {name: each for name, each in clear.items() if each.since == since}, None, f"trend since {since}"
            )
    if advice := figures.advice:
        period = figures.periods[-1].period
        print_message(f"About {advice.labels:,} more labels in {period} would give intervals {advice.width:.3g} wide.")
    for alert in figures.alerts:
        print_message(f"Alert, {alert.state}: {alert.message}", "yellow")
    print_message(f"Wrote {', '.join(FILES)} to {out}")


def _result(path: Path) -> Result:
    try:
        return Result.model_validate_json((path / RESULT if path.is_dir() else path).read_bytes())
    except (ValidationError, FileNotFoundError) as error:
        raise InvalidInputError("no_such_file", f"{path} is neither a job's folder nor its {RESULT}.") from error
