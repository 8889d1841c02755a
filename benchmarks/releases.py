"""Is any of the headline jobs slower than in the last release? This takes about two minutes."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import reprior
from benchmarks.harness import data, digits, tasks
from benchmarks.harness.running import commands, median_milliseconds, show, timed, warm_up
from benchmarks.harness.versions import CHECKOUT, in_new_process, library_at

app = commands(__doc__)

LAST_RELEASE = "4d437f5"
PREDICTED_ROWS = 256
MANY_ROWS = 10_000
TEXTS = 3000
PHOTOS = 900
MEASURE = "import reprior; reprior.measure({!r}, judge_columns=['score'], rows=100)"


@app.command(help=__doc__)
def main(
    release: Annotated[str, typer.Option(help="A commit.")] = LAST_RELEASE,
    table: Annotated[str, typer.Option(help="A public table, or a Parquet file.")] = "penbased",
    mnist: Annotated[Path | None, typer.Option(help="An NPZ file with x and y.")] = None,
    encoded: Annotated[
        list[Path] | None, typer.Option(help="A Parquet file of `text`, or an NPZ file of photos. Each adds minutes.")
    ] = None,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        libraries = {"this checkout": CHECKOUT, release: library_at(release, Path(folder))}
        seconds = pd.DataFrame(
            {name: in_new_process(path, time_jobs, table, mnist, encoded or []) for name, path in libraries.items()}
        )
        show("Seconds", seconds.assign(ratio=seconds["this checkout"] / seconds[release]), 4)
        show("Seconds in a new process", time_starts(Path(folder) / "judged.csv"))


def time_jobs(table: str, mnist: Path | None, encoded: list[Path]) -> dict[str, float]:
    task = tasks.standard_tasks(data.load(table))[-1]
    target = task.each_target()[0][1].drop(columns="label")
    many = target.sample(MANY_ROWS, replace=True, random_state=0)
    numbers = many.select_dtypes("number").columns
    # Exact copies of a row would be scored and tested as one.
    many[numbers] = many[numbers] + np.random.default_rng(0).normal(0, 1e-3, (MANY_ROWS, len(numbers)))
    source_pictures, (target_pictures, _) = digits.pictures(mnist)

    warm_up()
    with timed() as default_job:
        model = reprior.adapt(task.source, target).model
    few_milliseconds = median_milliseconds(lambda: model.predict(many[:PREDICTED_ROWS]), 20)
    instances = many[:PREDICTED_ROWS].to_dict("records")
    json_milliseconds = median_milliseconds(lambda: model.predict(instances), 20)
    many_milliseconds = median_milliseconds(lambda: model.predict(many), 3)
    job_milliseconds = median_milliseconds(lambda: reprior.adapt(model, many), 3)
    with timed() as on_pictures:
        reprior.adapt(source_pictures, target_pictures, method="posthoc", estimator="mlls", learner="mlp")
    return {
        "the default job on a table": default_job.seconds,
        f"its model's predict, {PREDICTED_ROWS} rows": few_milliseconds / 1000,
        "the same, as JSON instances": json_milliseconds / 1000,
        f"the same, {MANY_ROWS:,} rows": many_milliseconds / 1000,
        "a job from the model on those": job_milliseconds / 1000,
        "posthoc with mlp on digits": on_pictures.seconds,
        **{f"the default job on {file.stem}": time_encoded_job(data.load(str(file))) for file in encoded},
    }


def time_encoded_job(table: pd.DataFrame) -> float:
    """As on a worker that has loaded and exported its encoder before. A third of the rows are the source."""
    count = TEXTS if "text" in table else PHOTOS
    rows = table.sample(count, random_state=0)
    x = rows["text"].to_numpy() if "text" in table else np.stack(rows["picture"].map(np.asarray))
    y = rows["label"].to_numpy(str)
    reprior.adapt(x[:50], x[50:60], labels=np.arange(50) % 2, effort=0.05)
    with timed() as elapsed:
        reprior.adapt(x[: count // 3], x[count // 3 :], labels=y[: count // 3])
    return elapsed.seconds


def time_starts(file: Path) -> pd.Series:
    pd.DataFrame({"score": np.random.default_rng(0).random(MANY_ROWS)}).to_csv(file, index_label="id")

    def seconds_of(program: str) -> float:
        return median_milliseconds(lambda: subprocess.run([sys.executable, "-c", program], check=True), 5) / 1000

    programs = {"importing pandas": "import pandas", f"measure, {MANY_ROWS:,} rows": MEASURE.format(str(file))}
    return pd.Series({name: seconds_of(program) for name, program in programs.items()})


if __name__ == "__main__":
    app()
