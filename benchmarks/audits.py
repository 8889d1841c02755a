"""What does an audit of 100 labels gain on real shifts, beside counting the labels of 100 random rows?"""

from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.stats import binomtest

import reprior
from benchmarks.harness import data, metrics, tasks
from benchmarks.harness.running import Tables, commands, show

app = commands(__doc__)

LABELS = 100
FEWEST_ROWS = 400


@app.command(help=__doc__)
def main(
    tables: Tables = None,
    seeds: int = 10,
    ppi: Annotated[bool, typer.Option(help="Also give the random rows to ppi-python, which you must install.")] = False,
) -> None:
    rows = []
    for name, table in data.load_all(tables or data.HELD_OUT):
        task = tasks.real_task(table, tasks.held_out_domains(table))
        targets = [target for target in task.targets["real"] if len(target) >= FEWEST_ROWS]
        if not targets:
            continue
        for _, target, adapted in tasks.adapt_each(tasks.Task(task.source, {"real": targets})):
            labels = target["label"].to_numpy(str)
            for seed in range(seeds):
                is_drawn = np.random.default_rng(seed).permutation(len(labels)) < LABELS
                row = audited(adapted, labels, seed) | counted(adapted.result.classes, labels, is_drawn)
                if ppi:
                    row["ppi distance"] = ppi_distance(adapted, labels, is_drawn)
                rows.append({"table": name} | row)

    means = pd.DataFrame(rows).groupby("table").mean()
    ratios = means.filter(["distance", "ppi distance"]).div(means["counted distance"], axis=0)
    ratios["width"] = means["width"] / means["counted width"]
    show("Means over each table's targets and seeds", means)
    show("Means over the tables", means.mean())
    show("Over counting, as geometric means", metrics.geometric_mean(ratios), 2)


def audited(adapted: reprior.Adaptation, labels: np.ndarray, seed: int) -> dict[str, float]:
    audit = adapted.audit(rows=LABELS, seed=seed)
    estimate = audit.label({item.row: labels[item.row] for item in audit.items}, new_classes=np.unique(labels).tolist())
    accuracy = 1 - metrics.error_rate(adapted.predictions["predicted_label"], labels)
    return {
        "distance": metrics.distance(estimate.target_prior, labels),
        "width": metrics.width(estimate.target_prior_interval),
        "coverage": metrics.coverage(estimate.target_prior_interval, labels),
        "accuracy coverage": metrics.holds(estimate.accuracy_interval, accuracy),
    }


def counted(classes: list[str], labels: np.ndarray, is_drawn: np.ndarray) -> dict[str, float]:
    """The drawn rows' own proportions, with Wilson's intervals."""
    drawn = labels[is_drawn]
    intervals = {name: binomtest(np.sum(drawn == name), LABELS).proportion_ci(method="wilson") for name in classes}
    return {
        "counted distance": metrics.distance(metrics.true_shares(drawn).to_dict(), labels),
        "counted width": metrics.width(intervals),
    }


def ppi_distance(adapted: reprior.Adaptation, labels: np.ndarray, is_drawn: np.ndarray) -> float:
    """Prediction-powered inference, from the drawn rows' labels and the job's probabilities."""
    from ppi_py import ppi_mean_pointestimate

    shares = metrics.true_shares(labels[is_drawn]).to_dict()
    for name in adapted.result.classes:
        probabilities = adapted.predictions[f"p_{name}"].to_numpy()
        is_class = (labels[is_drawn] == name).astype(float)
        share = ppi_mean_pointestimate(is_class, probabilities[is_drawn], probabilities[~is_drawn])
        shares[name] = np.clip(share.item(), 0, 1)
    return metrics.distance(shares, labels)


if __name__ == "__main__":
    app()
