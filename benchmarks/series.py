"""What does a series gain from earlier labels, and can its changes, trends and alerts be trusted?"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.special import expit
from scipy.stats import binomtest

import reprior
from benchmarks.harness import data, metrics, tasks
from benchmarks.harness.running import Tables, commands, show
from reprior.core.series import Period

app = commands(__doc__)

LABELS = 30
MOST_PERIODS = 12
FEWEST_ROWS = 200
MOST_ROWS = 1000
# The first periods have little to learn from, and are not scored. Every third one after the fifth gets no labels.
WARM_UP = 3
UNLABELLED = (5, 8, 11)
QUICK = {"method": "posthoc", "learner": "linear"}


@app.command()
def periods(
    tables: Tables = None, seeds: int = 4, learner: Annotated[str, typer.Option(help="`linear` is weaker.")] = "auto"
) -> None:
    """Follow real periods with one model and 30 labels in each, beside counting 30 random ones."""
    rows = []
    for name, table in data.load_all(tables or data.HELD_OUT | data.FITTED):
        if not tasks.is_in_time(table):
            continue
        sizes = table["domain"].value_counts().sort_index()
        later = [period for period in sizes.index[len(sizes) // 3 + 1 :] if sizes[period] >= FEWEST_ROWS]
        if len(later) <= WARM_UP:
            continue
        task = tasks.real_task(table, later[:MOST_PERIODS])
        targets = [tasks.at_most(target, MOST_ROWS, 0) for target in task.targets["real"]]
        model = reprior.adapt(task.source, targets[0], learner=learner).model
        jobs = [reprior.adapt(model, target) for target in targets]
        for seed in range(seeds):
            rows += [{"table": name} | row for row in followed(jobs, targets, seed)]

    means = pd.DataFrame(rows).groupby(["labelled", "table"]).mean()
    ratios = pd.DataFrame()
    for figure in ("distance", "interval score"):
        ratios[figure] = means[figure] / means[f"counted {figure}"]
        ratios[f"{figure} alone"] = means[f"alone {figure}"] / means[f"counted {figure}"]
    show("Over counting. `alone` is the period with no series", ratios.join(means["coverage"]), 2)
    summary = ratios.groupby("labelled").apply(metrics.geometric_mean)
    show("Geometric means", summary.join(means[["coverage", "alone coverage"]].groupby("labelled").mean()))


def followed(jobs: Sequence[reprior.Adaptation], targets: Sequence[pd.DataFrame], seed: int) -> Iterator[dict]:
    series = reprior.Series()
    rng = np.random.default_rng(seed)
    for place, (job, target) in enumerate(zip(jobs, targets, strict=True)):
        labels = target["label"].to_numpy(str)
        audit = None if place in UNLABELLED else audited(job, labels, LABELS, 100 * seed + place)
        alone = reprior.Series()
        for each in (series, alone):
            each.add(str(place), job, audit)
        if place >= WARM_UP:
            row = {"labelled": audit is not None} | scored(series.periods[-1], labels)
            counts = pd.DataFrame(counted(job.result.classes, labels, rng) for _ in range(20)).mean()
            row |= counts.add_prefix("counted ").to_dict()
            yield row | {f"alone {name}": value for name, value in scored(alone.periods[0], labels).items()}


def audited(job: reprior.Adaptation, labels: np.ndarray, count: int, seed: int) -> reprior.Audit:
    audit = job.audit(rows=count, seed=seed)
    audit.label({item.row: labels[item.row] for item in audit.items}, new_classes=np.unique(labels).tolist())
    return audit


def scored(period: Period, labels: np.ndarray) -> dict[str, float]:
    return scores(period.target_prior, period.target_prior_interval, labels)


def scores(shares: dict[str, float], intervals: metrics.Intervals, labels: np.ndarray) -> dict[str, float]:
    """The interval score is the width plus 40 times the miss, by Gneiting and Raftery."""
    misses = metrics.misses(intervals, labels)
    return {
        "distance": metrics.distance(shares, labels),
        "interval score": len(misses) * (metrics.width(intervals) + 40 * misses.mean()),
        "coverage": metrics.coverage(intervals, labels),
    }


def counted(classes: list[str], labels: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    sample = rng.choice(labels, LABELS, replace=False)
    counts = {name: int(np.sum(sample == name)) for name in {*classes, *sample}}
    intervals = {name: binomtest(count, LABELS).proportion_ci(method="wilson") for name, count in counts.items()}
    return scores({name: count / LABELS for name, count in counts.items()}, intervals, labels)


def simulated(shares: Sequence[float], rng: np.random.Generator, rows: int = 1000, gap: float = 2) -> pd.DataFrame:
    """Pure label shift. The classes lie `gap` standard deviations apart."""
    labels = rng.choice(len(shares), rows, p=shares)
    columns = rng.normal(size=(rows, len(shares))) + gap / np.sqrt(2) * np.eye(len(shares))[labels]
    frame = pd.DataFrame(columns).add_prefix("x")
    return frame.assign(site=rng.choice(list("abcd"), rows), label=np.array(list("ABC"))[labels])


@app.command()
def calm(sources: int = 8, series_count: Annotated[int, typer.Option("--series")] = 25) -> None:
    """Nothing changes in 24 periods, and each rule's threshold is the true rate, for three classes in four segments."""
    shares = [0.6, 0.3, 0.1]
    limits = [
        {"class": name, side: share} for name, share in zip("ABC", shares, strict=True) for side in ("above", "below")
    ]
    rule_sets = {
        "one rule": limits[4:5],
        "every class and segment": limits + [rule | {"segment": "*"} for rule in limits],
        "verdict": [{"verdict": "other_shift"}],
    }
    rows = []
    for seed in range(sources):
        rng = np.random.default_rng(seed)
        model = reprior.adapt(simulated([0.4, 0.3, 0.3], rng, 1500), simulated(shares, rng), by="site", **QUICK).model
        targets = [simulated(shares, rng) for _ in range(36)]
        jobs = [reprior.adapt(model, target, by="site") for target in targets]
        audits = [
            audited(job, target["label"].to_numpy(), LABELS, seed) for job, target in zip(jobs, targets, strict=True)
        ]
        for number in range(series_count):
            has_labels = number % 2 == 1
            places = rng.permutation(len(jobs))[:24]
            row = {"labels": has_labels}
            for name, rules in rule_sets.items():
                series = reprior.Series(rules=rules)
                for period, place in enumerate(places):
                    series.add(str(period), jobs[place].result, audits[place].state if has_labels else None)
                row[name] = bool(series.alerts)
            row["trend"] = series.trend["C"].direction != "unclear"
            row["change"] = np.mean([period.change["C"].direction != "unclear" for period in series.periods[1:]])
            rows.append(row)
    show("The share of false calls, and of series with any alert", pd.DataFrame(rows).groupby("labels").mean())


@app.command()
def climb(seeds: int = 20) -> None:
    """A share stays at 20% for four months, and then climbs 2.5 points in each of eight."""
    rows = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        model = reprior.adapt(simulated([0.5, 0.5], rng), simulated([0.8, 0.2], rng), **QUICK).model
        series = reprior.Series()
        for month in range(1, 13):
            share = 0.2 + 0.025 * max(month - 4, 0)
            series.add(str(month), reprior.adapt(model, simulated([1 - share, share], rng)))
        trend = series.trend["B"]
        steps = np.mean([period.change["B"].direction == "up" for period in series.periods[4:]])
        found = {"up": trend.direction == "up", "months off": abs(int(trend.since) - 4)}
        rows.append(found | {"holds 20 points": metrics.holds(trend.interval, 0.2), "steps called": steps})
    show("Means over the series", pd.DataFrame(rows).mean(), 2)


@app.command()
def jump(seeds: int = 40) -> None:
    """After six periods with 100 labels, the labels' log-odds jump by 1 while the rows stay as they were."""

    def concept(rng: np.random.Generator, bias: float) -> pd.DataFrame:
        x = rng.normal(size=1000)
        return pd.DataFrame({"x": x, "label": np.where(rng.random(1000) < expit(2 * x - 1 + bias), "B", "A")})

    rows = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        model = reprior.adapt(concept(rng, 0), concept(rng, 0), **QUICK).model
        targets = [concept(rng, bias) for bias in [0] * 6 + [1] * 3]
        jobs = [reprior.adapt(model, target) for target in targets]
        series = reprior.Series()
        for place in range(6):
            series.add(
                str(place), jobs[place].result, audited(jobs[place], targets[place]["label"].to_numpy(), 100, seed)
            )
        for count in (30, 100):
            for place in range(6, 9):
                labels = targets[place]["label"].to_numpy()
                series.add(str(place), jobs[place].result, audited(jobs[place], labels, count, seed), replace=True)
                period = series.periods[place]
                row = {"labels": count, "periods since": place - 6, "up": period.change["B"].direction == "up"}
                rows.append(row | scored(period, labels))
    show("Means over the series", pd.DataFrame(rows).groupby(["labels", "periods since"]).mean(), 2)


if __name__ == "__main__":
    app()
