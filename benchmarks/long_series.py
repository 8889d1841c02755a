"""How long does a service take to split a file into many periods, and to answer after one more label?"""

import time
from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness.running import commands, show
from benchmarks.harness.service import Service, service

app = commands(__doc__)

SOURCE_ROWS = 2000
LABELS = 30
TIMED_LABELS = 5


@app.command()
def days(rows: int = 1_000_000, periods: int = 400, classes: int = 3, segments: int = 0, audited: int = 40) -> None:
    """A period for each day, with a rule. `audited` of them have 30 labels. CPU time is that of all the service."""
    rng = np.random.default_rng(0)
    target = gaussian_rows(rng, rows, classes).with_columns(
        day=pl.lit(date(2025, 1, 1)) + pl.duration(days=pl.int_range(pl.len()) % periods),
        site=pl.Series(rng.integers(max(segments, 1), size=rows)).cast(pl.String),
    )
    by = {"by": "site"} if segments else {}
    with service() as running:
        client = running.client
        source = gaussian_rows(rng, SOURCE_ROWS, classes)
        model = client.adapt(source, source, method="posthoc", learner="linear", progress=False).result.model_id
        dataset = client.datasets.upload(target.drop("label"))

        def split() -> None:
            client.jobs.wait(
                client.series.add_periods("days", dataset, "day", "day", model=model, **by)[-1], progress=False
            )

        figures = {"the split": seconds_of(running, split)}
        jobs = [period.job for period in client.series.get("days").periods]
        for job in jobs[:: max(periods // audited, 1)]:
            audit = client.audits.create(job, LABELS)
            client.audits.label(audit, {item.row: target["label"][item.row] for item in audit.items})
        client.series.set_rules("days", [{"class": "0", "above": 0.9}])
        audit = client.audits.create(jobs[-1], TIMED_LABELS)
        items = iter(audit.items)

        def label_and_read() -> None:
            row = next(items).row
            client.audits.label(audit, {row: target["label"][row]})
            running.http.get("/v1/series/days").raise_for_status()

        answers = pd.DataFrame([seconds_of(running, label_and_read) for _ in range(TIMED_LABELS)])
        figures["a label, and the series after it"] = dict(answers.median())
    show(f"{rows:,} rows in {len(jobs)} periods", pd.DataFrame(figures).T, digits=2)


def gaussian_rows(rng: np.random.Generator, rows: int, classes: int) -> pl.DataFrame:
    labels = rng.integers(classes, size=rows)
    values = rng.normal(2 * np.eye(classes)[labels]).round(3)
    return pl.DataFrame(values).with_columns(label=pl.Series(labels).cast(pl.String))


def seconds_of(running: Service, call: Callable[[], None]) -> dict[str, float]:
    def cpu_seconds() -> float:
        processes = [running.process, *running.process.children(recursive=True)]
        return sum(process.cpu_times().user + process.cpu_times().system for process in processes)

    cpu_start = cpu_seconds()
    start = time.perf_counter()
    call()
    return {"seconds": time.perf_counter() - start, "CPU seconds": cpu_seconds() - cpu_start}


if __name__ == "__main__":
    app()
