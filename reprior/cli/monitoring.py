"""`reprior series` and `reprior compare`: what changed from one period to the next."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reprior.artifact.model import load
from reprior.cli.display import show_change, show_warnings
from reprior.cli.output import staging, write_table
from reprior.client import Client
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import picked
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.series import Every, SeriesFigures
from reprior.core.terminal import say
from reprior.monitoring import Series, compare
from reprior.report import render_series

REPORT, TABLE, FIGURES = FILES = "series.html", "series.csv", "series.json"


def series(
    model: Path,
    rows: Path,
    name: str,
    date_column: str,
    every: Every,
    fields: dict[str, Any],
    url: str | None,
    out: Path,
) -> SeriesFigures:
    rules = fields.pop("rules", None)
    found: SeriesFigures
    with staging(out, FILES, (model, rows)) as folder:
        if url is None:
            own = Series(name, rules or ())
            own.add_periods(load(model), rows, date_column, every, **fields)
            found = own.figures
        else:
            reading = picked(fields, ReadOptions.model_fields)
            with Client(url) as client:
                if rules is not None:
                    client.series.set_rules(name, rules)
                options = picked(fields, fields.keys() - reading.keys()) | {"model": client.models.upload(model)}
                for job in client.series.add_periods(
                    name, client.datasets.upload(rows, **reading), date_column, every, **options
                ):
                    client.jobs.wait(job, progress=False)
                found = client.series.get(name)
        (folder / REPORT).write_text(render_series(found), encoding="utf-8")
        (folder / FIGURES).write_text(found.model_dump_json(indent=2), encoding="utf-8")
        write_table(folder / TABLE, found.to_frame())
    if len(found.periods) > 1:
        last = found.periods[-1]
        show_change(last.change or {}, last.mean_change, f"{found.periods[-2].period} to {last.period}")
    for alert in found.alerts:
        say(f"Alert, {alert.state}: {alert.message}", "yellow")
    say(f"Wrote {', '.join(FILES)} to {out}")
    return found


def compare_results(later: Path, earlier: Path, as_json: bool) -> None:
    found = compare(_result(later), _result(earlier))
    if as_json:
        print(found.model_dump_json())
    else:
        show_change(found.change, found.mean_change, "change")
    show_warnings(found.warnings)


def _result(path: Path) -> Result:
    try:
        return Result.model_validate_json((path / "result.json" if path.is_dir() else path).read_bytes())
    except (ValidationError, FileNotFoundError) as error:
        raise InvalidInputError("no_such_file", f"{path} is neither a job's folder nor its result.json.") from error
