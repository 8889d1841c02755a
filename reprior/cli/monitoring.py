"""`reprior series` and `reprior compare`: what changed from one period to the next."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reprior.artifact.model import load
from reprior.cli.display import show_change, show_warnings
from reprior.cli.output import staging, write_table
from reprior.client import Client
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.keywords import picked
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.series import Every, SeriesFigures
from reprior.core.terminal import print_message
from reprior.monitoring import Series, compare
from reprior.report import render_series

REPORT = "series.html"
TABLE = "series.csv"
FIGURES = "series.json"
FILES = REPORT, TABLE, FIGURES


def series(
    model: Path,
    rows: str,
    name: str,
    date_column: str,
    every: Every,
    fields: dict[str, Any],
    url: str | None,
    out: Path,
    replace: bool,
) -> SeriesFigures:
    rules = fields.pop("rules", None)
    with staging(out, FILES, (model, rows)) as folder:
        if url is None:
            local_series = Series(name, rules or ())
            local_series.add_periods(load(model), rows, date_column, every, **fields)
            figures = local_series.figures
        else:
            with Client(url) as client:
                if rules is not None:
                    client.series.set_rules(name, rules)
                reading = picked(fields, ReadOptions.model_fields)
                options = picked(fields, fields.keys() - reading.keys())
                options["model"] = client.models.upload(model)
                target = client.datasets.upload(rows, **reading)
                jobs = client.series.add_periods(name, target, date_column, every, replace=replace, **options)
                if jobs.skipped:
                    print_message(f"Skipped {quoted(jobs.skipped)}, which the series has. See --replace.", "yellow")
                for job in jobs:
                    client.jobs.wait(job, progress=False)
                figures = client.series.get(name)
        (folder / REPORT).write_text(render_series(figures), encoding="utf-8")
        (folder / FIGURES).write_text(figures.model_dump_json(indent=2), encoding="utf-8")
        write_table(folder / TABLE, figures.to_frame())
    _show_latest(figures)
    print_message(f"Wrote {', '.join(FILES)} to {out}")
    return figures


def _show_latest(figures: SeriesFigures) -> None:
    if len(figures.periods) > 1:
        before, latest = figures.periods[-2:]
        show_change(latest.change or {}, latest.mean_change, f"{before.period} to {latest.period}")
    for alert in figures.alerts:
        print_message(f"Alert, {alert.state}: {alert.message}", "yellow")


def compare_results(later: Path, earlier: Path, as_json: bool) -> None:
    comparison = compare(_result(later), _result(earlier))
    if as_json:
        print(comparison.model_dump_json())
    else:
        show_change(comparison.change, comparison.mean_change, "change")
    show_warnings(comparison.warnings)


def _result(path: Path) -> Result:
    try:
        return Result.model_validate_json((path / "result.json" if path.is_dir() else path).read_bytes())
    except (ValidationError, FileNotFoundError) as error:
        raise InvalidInputError("no_such_file", f"{path} is neither a job's folder nor its result.json.") from error
