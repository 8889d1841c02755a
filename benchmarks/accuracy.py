"""How accurate is Reprior, beside not adapting and beside its peers?"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.ensemble import HistGradientBoostingRegressor

import reprior
from benchmarks.harness import data, metrics, peers, tasks
from benchmarks.harness.running import Tables, commands, show, timed, warm_up
from benchmarks.harness.tasks import Task, adapt_each

app = commands(__doc__)

MEASURES = ["distance", "error"]
OURS = "Reprior"
SET_COVERAGE = 0.9
# Held-out tables, each with a column of numbers that serves as its label.
NUMBER_COLUMNS = {"benefits": "rr", "parties": "therm_dem", "tips": "distance", "workers": "hhninc"}
# What these say of a diamond's price is weak, so there is much for a correction to do.
WEAK_FEATURES = ["cut", "color", "clarity", "depth", "table"]
GRADES = 8
STEP_ROWS = 10


@app.command()
def headline(
    tables: Tables = None,
    options: Annotated[str, typer.Option(help="A job's options, as JSON.")] = "{}",
    results: Annotated[Path | None, typer.Option(help="A folder of each table's scores, to resume from.")] = None,
) -> None:
    """The default job beside not adapting and beside 20 QuaPy pipelines, on real and on drawn shifts."""
    warm_up()
    scores = []
    for name, table in data.load_all(tables or [*data.HELD_OUT, *data.DRAWN]):
        file = results / f"{name}.csv" if results else None
        if file and file.exists():
            scores.append(pd.read_csv(file))
            continue
        print(name, file=sys.stderr, flush=True)
        rows = []
        for task in tasks.standard_tasks(table):
            rows += our_scores(task, **json.loads(options))
            for classifier in peers.classifiers_for(table):
                rows += peer_scores(task, classifier)
        scores.append(pd.DataFrame(rows).assign(table=name))
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            scores[-1].to_csv(file, index=False)
    show_headline(pd.concat(scores, ignore_index=True))


def our_scores(task: Task, **options: object) -> Iterator[dict]:
    """A row for each target, and one for the time that the training and the first target took."""
    jobs = adapt_each(task, **options)
    with timed() as elapsed:
        first = next(jobs)
    yield {"by": OURS, "cpu seconds": elapsed.cpu_seconds}
    for kind, target, adapted in (first, *jobs):
        yield {"by": OURS, "kind": kind} | metrics.score(adapted.result, target["label"])


def peer_scores(task: Task, classifier: str) -> Iterator[dict]:
    """The same as `our_scores`, for each of the classifier's five quantifiers."""
    targets = task.each_target()
    with timed() as elapsed:
        quantifiers = peers.Quantifiers(classifier, task.source)
        quantifiers.score(targets[0][1])
    yield {"by": classifier, "cpu seconds": elapsed.cpu_seconds}
    for kind, target in targets:
        yield from (row | {"kind": kind} for row in quantifiers.score(target))


def ratios_by_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Our mean over a table's targets, divided by each baseline's. QuaPy's best is picked in hindsight."""
    keys = ["kind", "table"]
    ours = scores[scores["by"] == OURS].groupby(keys).mean(numeric_only=True)
    pipelines = scores[scores["by"] != OURS].groupby([*keys, "by"])[MEASURES].mean().groupby(keys)
    baselines = {
        "not adapting": ours[["unadapted distance", "unadapted error"]].set_axis(MEASURES, axis=1),
        "QuaPy's median": pipelines.median(),
        "QuaPy's best": pipelines.min(),
    }
    return pd.concat({name: ours[MEASURES] / baseline for name, baseline in baselines.items()}, axis=1)


def show_headline(scores: pd.DataFrame) -> None:
    ours = scores[scores["by"] == OURS]
    ratios = ratios_by_table(scores)
    show_our_means(ours)
    show("Ours over each baseline", ratios, 2)
    show("Ours over each baseline, as geometric means", ratios.groupby("kind").apply(metrics.geometric_mean), 2)

    sources = ours["cpu seconds"].count()
    seconds = scores.dropna(subset="cpu seconds").groupby("by")["cpu seconds"].sum() / sources
    seconds["all of QuaPy's"] = seconds.drop(OURS).sum()
    show("CPU seconds to train and answer for one target", seconds, 1)


def show_our_means(ours: pd.DataFrame) -> None:
    by_table = ours.drop(columns=["by", "cpu seconds"]).groupby(["kind", "table"]).mean()
    show("Targets", ours["kind"].value_counts())
    show("Our means over each table's targets", by_table)
    show("Our means over the tables", by_table.groupby("kind").mean())


@app.command()
def domains(tables: Tables = None) -> None:
    """The headline's real shifts, when the job is told each source row's site or period."""
    rows = []
    for name, table in data.load_all(tables or data.HELD_OUT):
        task = tasks.real_task(table, tasks.held_out_domains(table))
        task = replace(task, source=task.source.assign(domain=task.domains))
        rows += [row | {"table": name} for row in our_scores(task, domain_column="domain")]
    show_our_means(pd.DataFrame(rows))


@app.command()
def own_model(tables: Tables = None, classifier: str = "logistic") -> None:
    """One scikit-learn classifier under Reprior and under QuaPy, and the coverage of its prediction sets."""
    rows = []
    for name, table in data.load_all(tables or data.DRAWN):
        task = tasks.standard_tasks(table)[-1]
        pipeline = peers.pipeline(classifier, task.source.drop(columns="label"))
        for kind, target, adapted in adapt_each(task, classifier=pipeline, coverage=SET_COVERAGE):
            sets = map(json.loads, adapted.predictions["prediction_set"])
            in_set = [label in names for label, names in zip(target["label"], sets, strict=True)]
            row = {"table": name, "by": OURS, "kind": kind, "set coverage": np.mean(in_set)}
            rows.append(row | metrics.score(adapted.result, target["label"]))
        rows += [row | {"table": name} for row in peer_scores(task, classifier)]
    scores = pd.DataFrame(rows)
    show("Ours over each baseline, as geometric means", metrics.geometric_mean(ratios_by_table(scores)), 2)
    show("Coverage", scores[["coverage", "set coverage"]].agg(["mean", "min", "max"]))


@app.command()
def numbers() -> None:
    """A number's mean and its values, beside gradient boosting with no adaptation. Errors are in deviations."""
    rows = []
    for name, task in number_tasks():
        boosting = HistGradientBoostingRegressor(random_state=0).fit(typed_features(task.source), task.source["label"])
        deviation = task.source["label"].std()
        for kind, target, adapted in adapt_each(task, label_kind="number"):
            truth = target["label"]
            estimate = adapted.result.target_distribution
            boosted = boosting.predict(typed_features(target))
            squared_error = adapted.result.evaluation.value_errors.adapted**2
            row = {
                "error of the mean": abs(estimate.mean - truth.mean()) / deviation,
                "boosting's": abs(boosted.mean() - truth.mean()) / deviation,
                "squared error over boosting's": squared_error / np.mean((boosted - truth) ** 2),
                "coverage": metrics.holds(estimate.mean_interval, truth.mean()),
                "width": np.ptp(estimate.mean_interval) / deviation,
            }
            rows.append({"kind": kind, "table": name} | row)
    by_table = pd.DataFrame(rows).groupby(["kind", "table"]).mean()
    show("Means over each table's targets", by_table)
    show("Means over the tables", by_table.groupby("kind").mean())


def typed_features(rows: pd.DataFrame) -> pd.DataFrame:
    words = rows.select_dtypes(exclude="number").columns
    return rows.astype(dict.fromkeys(words, "category")).drop(columns="label")


def number_tasks() -> Iterator[tuple[str, Task]]:
    def labelled_by(column: str, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(label=rows[column]).drop(columns=column)

    yield "diamonds", diamonds_task()
    for name, column in NUMBER_COLUMNS.items():
        table = data.load(name).dropna(subset=column)
        task = tasks.real_task(table, tasks.held_out_domains(table))
        targets = [labelled_by(column, target) for target in task.targets["real"]]
        yield name, Task(labelled_by(column, task.source), {"real": targets})


def diamonds_task() -> Task:
    """The label is the price. Targets are drawn by it alone, and lean towards cheap or towards dear stones."""
    rng = np.random.default_rng(0)
    diamonds = data.r_data_set("ggplot2/diamonds")
    source_pool, pool = tasks.halves(diamonds[WEAK_FEATURES].assign(label=diamonds["price"]), rng)
    log_prices = np.log(pool["label"])
    standard_scores = (log_prices - log_prices.mean()) / log_prices.std()
    targets = []
    for slope in [-1, 1] * tasks.MOST_TARGETS:
        # The largest of these keys are a sample without replacement, whose log weights have that slope.
        keys = slope * standard_scores + rng.gumbel(size=len(pool))
        targets.append(pool.loc[keys.nlargest(tasks.TARGET_ROWS).index])
    return Task(source_pool[: tasks.SOURCE_ROWS], {"drawn": targets})


@app.command()
def grades() -> None:
    """Diamonds' prices in eight grades, read as grades and as classes, by the earth mover's distance in ranks."""
    prices = diamonds_task()
    edges = prices.source["label"].quantile(np.arange(1, GRADES) / GRADES)

    def graded(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(label=np.searchsorted(edges, rows["label"]))

    task = Task(graded(prices.source), {"drawn": [graded(target) for target in prices.targets["drawn"]]})
    rows = []
    for label_kind in "class", "ordinal":
        for _, target, adapted in adapt_each(task, label_kind=label_kind):
            truth = np.bincount(target["label"], minlength=GRADES) / len(target)
            gaps = np.array(list(adapted.result.target_prior.values())) - truth
            coverage = metrics.coverage(adapted.result.target_prior_interval, target["label"].astype(str))
            rows.append({"label_kind": label_kind, "distance": np.abs(gaps.cumsum()).sum(), "coverage": coverage})
    show("Means over the targets", pd.DataFrame(rows).groupby("label_kind").mean())


@app.command()
def streams(
    tables: Tables = None,
    methods: Annotated[str, typer.Option(help="Stream methods, separated by commas.")] = "auto,atlas",
    steps: int = 300,
) -> None:
    """Error rates on streams of ten rows a step: in recorded order if a table has periods, and otherwise drawn."""
    rows = []
    for name, table in data.load_all(tables or ["penbased", "satimage", "covid", "parties", "rainfall", "workers"]):
        make_streams = recorded_stream if "domain" in table else drawn_streams
        source, by_pattern = make_streams(table, steps)
        own_prior = metrics.true_shares(source["label"]).to_dict()
        model = reprior.adapt(source, target_prior=own_prior, method="posthoc", learner="mlp").model
        for pattern, stream in by_pattern.items():
            features = stream.drop(columns="label")
            predicted = {"no adaptation": model.predict(features).labels}
            predicted |= {method: stream_labels(model, method, features) for method in methods.split(",")}
            errors = {method: metrics.error_rate(labels, stream["label"]) for method, labels in predicted.items()}
            rows.append({"pattern": pattern, "table": name} | errors)
    errors = pd.DataFrame(rows).set_index(["pattern", "table"])
    show("Error rates", errors)
    show("Means over the tables", errors.groupby("pattern").mean())


def stream_labels(model: reprior.Model, method: str, rows: pd.DataFrame) -> list[str]:
    stream = reprior.Stream(model, method)
    labels = []
    for start in range(0, len(rows), STEP_ROWS):
        labels += stream.predict(rows[start : start + STEP_ROWS]).labels
    return labels


def recorded_stream(table: pd.DataFrame, steps: int) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The source is from the first third of the periods, and the stream goes through the others in order."""
    periods = sorted(table["domain"].unique())
    is_early = table["domain"] <= periods[len(periods) // 3]
    source = tasks.at_most(table[is_early], tasks.SOURCE_ROWS, seed=0)
    stream = tasks.at_most(table[~is_early], steps * STEP_ROWS, seed=0).sort_values("domain", kind="stable")
    return source.drop(columns="domain"), {"recorded": stream.drop(columns="domain")}


def drawn_streams(table: pd.DataFrame, steps: int) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The proportions stay, move slowly to a random mix, or jump to a new mix every 30 steps."""
    rng = np.random.default_rng(0)
    source_pool, pool = tasks.halves(table, rng)
    source = source_pool[: tasks.SOURCE_ROWS]
    own = metrics.true_shares(source["label"]).sort_index().to_numpy()
    mixes = rng.dirichlet(np.full(len(own), 0.5), steps)
    patterns = {
        "no shift": np.tile(own, (steps, 1)),
        "slow": np.linspace(own, mixes[0], steps),
        "jumps": mixes[np.arange(steps) // 30],
    }
    return source, {
        pattern: pd.concat(tasks.resampled(pool, shares, STEP_ROWS, rng) for shares in by_step)
        for pattern, by_step in patterns.items()
    }


if __name__ == "__main__":
    app()
