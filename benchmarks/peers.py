"""How much sooner does a job answer than QuaPy, on the same rows and in the same run?"""

import warnings
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from quapy.method.aggregative import EMQ
from sklearn.base import clone

import reprior
from benchmarks.harness import data, digits, metrics, peers, tasks
from benchmarks.harness.running import Tables, commands, show, timed, warm_up

app = commands(__doc__)

SOURCE_ROWS = 2000
TARGET_ROWS = 3000


@app.command(help=__doc__)
def main(
    tables: Tables = None, mnist: Annotated[Path | None, typer.Option(help="An NPZ file with x and y.")] = None
) -> None:
    warm_up()
    on_tables = pd.DataFrame({name: on_table(table) for name, table in data.load_all(tables or data.DRAWN)}).T
    on_tables.loc["mean"] = on_tables.mean()
    on_tables.loc["posthoc with mlp on digits"] = on_digits(mnist)
    show("Beside QuaPy", on_tables.assign(ratio=on_tables["QuaPy's seconds"] / on_tables["seconds"]))


def on_table(table: pd.DataFrame) -> dict[str, float]:
    """The default job, beside trying all of QuaPy's pipelines and picking the best in hindsight."""
    task = tasks.drawn_task(table, 1.0, [None], 0, SOURCE_ROWS, TARGET_ROWS)
    (target,) = task.targets["drawn"]
    with timed() as ours:
        labels = reprior.adapt(task.source, target.drop(columns="label")).predictions["predicted_label"]
    with timed() as theirs:
        pipelines = [peers.Quantifiers(name, task.source).score(target) for name in peers.classifiers_for(table)]
    return {
        "seconds": ours.seconds,
        "error": metrics.error_rate(labels, target["label"]),
        "QuaPy's seconds": theirs.seconds,
        "QuaPy's error": min(row["error"] for rows in pipelines for row in rows),
    }


def on_digits(mnist: Path | None) -> dict[str, float]:
    """One network on each side, with EM on its calibrated scores."""
    (x, y), (target, truth) = digits.pictures(mnist)
    with timed() as ours:
        adapted = reprior.adapt((x, y), target, method="posthoc", estimator="mlls", learner="mlp")
    with timed() as theirs, warnings.catch_warnings(action="ignore"):
        quantifier = EMQ.EMQ_BCTS(clone(peers.CLASSIFIERS["mlp"]), on_calib_error="backup")
        scores = quantifier.fit(peers.flat_pixels(x), y).predict_proba(peers.flat_pixels(target))
    return {
        "seconds": ours.seconds,
        "error": metrics.error_rate(adapted.predictions["predicted_label"], truth.astype(str)),
        "QuaPy's seconds": theirs.seconds,
        "QuaPy's error": float(np.mean(scores.argmax(axis=1) != truth)),
    }


if __name__ == "__main__":
    app()
