"""What does an audit of 100 labels gain, beside counting 100 random ones and beside the peers?"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import reprior
from benchmarks.harness import data, metrics, tasks
from benchmarks.harness.running import Tables, commands, show, timed
from benchmarks.harness.service import service

app = commands(__doc__)

LABELS = 100
FEWEST_ROWS = 400
JUDGES = ["probability", "word", "grade"]
JUDGE_TRAINING_ROWS = 150
JUDGED_ROWS = 4000


@app.command()
def jobs(
    tables: Tables = None,
    seeds: int = 10,
    ppi: Annotated[bool, typer.Option(help="Also give the random rows to ppi-python, which you must install.")] = False,
) -> None:
    """Audit the default job on real shifts."""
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


@app.command()
def judges(
    tables: Tables = None,
    seeds: int = 100,
    peers: Annotated[
        bool, typer.Option(help="Also run ppi-python, glide-py and judgy, which you must install.")
    ] = False,
) -> None:
    """Measure one class's share, with three small models as judges, and with the same judges shuffled."""
    rows = []
    for name, frame, truth in judged_tables(tables):
        shuffled = frame.sample(frac=1, random_state=0, ignore_index=True)
        for quality, answers in {"trained": frame, "shuffled": shuffled}.items():
            for seed in range(seeds):
                for method, (share, interval) in estimates(answers, truth, seed, peers).items():
                    rows.append(
                        {"judges": quality, "method": method, "table": name} | judged(share, interval, truth.mean())
                    )
    show_beside("counting", pd.DataFrame(rows))


@app.command()
def views(tables: Tables = None, seeds: int = 100) -> None:
    """Measure a share of views. They follow Pareto's law with an index of 1.2, and are larger for the class."""
    rows = []
    for name, frame, truth in judged_tables(tables):
        rng = np.random.default_rng(0)
        weights = np.ceil(10 * rng.pareto(1.2, len(truth)) * (1 + truth))
        true_share = np.average(truth, weights=weights)
        for quality, columns in {"trained": JUDGES, "none": []}.items():
            for seed in range(seeds):
                audit = reprior.measure(
                    frame.assign(views=weights), judge_columns=columns, weight_column="views", seed=seed
                )
                uniform = rng.choice(len(truth), LABELS, replace=False)
                methods = {
                    "audit": labelled(audit, truth),
                    "uniform": (np.average(truth[uniform], weights=weights[uniform]), None),
                }
                for method, (share, interval) in methods.items():
                    rows.append(
                        {"judges": quality, "method": method, "table": name} | judged(share, interval, true_share)
                    )
    show_beside("uniform", pd.DataFrame(rows))


@app.command("scale")
def large_dataset(rows: int = 1_000_000) -> None:
    """Time a plan and an estimate through the service, with three judges, weights and 20 segments."""
    rng = np.random.default_rng(0)
    truth = rng.random(rows) < 0.2
    frame = pd.DataFrame(
        {
            "probability": expit(3 * truth - 2 + rng.normal(size=rows)),
            "word": np.where(truth ^ (rng.random(rows) < 0.1), "yes", "no"),
            "grade": np.clip(np.round(2 + 2 * truth + rng.normal(size=rows)), 1, 5),
            "views": np.ceil(10 * rng.pareto(1.2, rows)),
            "site": rng.integers(20, size=rows),
        }
    )
    seconds = {}
    with service(with_worker=False) as running, tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "rows.csv"), index=False)
        dataset = running.client.datasets.upload(Path(folder, "rows.csv"), judge_columns=JUDGES, weight_column="views")
        with timed() as elapsed:
            audit = running.client.audits.create(dataset, by="site")
        seconds["plan"] = elapsed.seconds
        for step, items in {"first estimate": audit.items[:50], "second estimate": audit.items[50:]}.items():
            with timed() as elapsed:
                running.client.audits.label(audit, {item.row: truth[item.row] for item in items})
            seconds[step] = elapsed.seconds
    show(f"Seconds for {rows:,} rows", pd.Series(seconds), 2)


def judged_tables(tables: list[str] | None) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Each table's rows as three judges saw them, and whether each is of its commonest class."""
    for name, table in data.load_all(tables or data.DRAWN):
        table = table.sample(min(len(table), JUDGE_TRAINING_ROWS + JUDGED_ROWS), random_state=0)
        truth = (table["label"] == table["label"].mode()[0]).to_numpy()
        inputs = scale(table.select_dtypes("number").fillna(0))
        training = inputs[:JUDGE_TRAINING_ROWS], truth[:JUDGE_TRAINING_ROWS]
        others = inputs[JUDGE_TRAINING_ROWS:]
        answers = {
            "probability": LogisticRegression().fit(*training).predict_proba(others)[:, 1],
            "word": np.where(DecisionTreeClassifier(random_state=0).fit(*training).predict(others), "yes", "no"),
            "grade": 1 + np.round(4 * KNeighborsClassifier(4).fit(*training).predict_proba(others)[:, 1]),
        }
        yield name, pd.DataFrame(answers), truth[JUDGE_TRAINING_ROWS:]


Answer = tuple[float, tuple[float, float] | None]


def estimates(answers: pd.DataFrame, truth: np.ndarray, seed: int, with_peers: bool) -> dict[str, Answer]:
    rng = np.random.default_rng(seed)
    is_drawn = rng.permutation(len(truth)) < LABELS
    held = answers.assign(label=np.where(is_drawn, np.where(truth, "true", "false"), None))
    count = int(truth[is_drawn].sum())
    found = {
        "counting": (count / LABELS, tuple(binomtest(count, LABELS).proportion_ci(method="wilson"))),
        "audit": labelled(reprior.measure(answers, judge_columns=JUDGES, seed=seed), truth),
        "audit of the random rows": labelled(reprior.measure(held, judge_columns=JUDGES, random_labels=True), truth),
    }
    return found | peer_estimates(answers, truth, is_drawn, rng) if with_peers else found


def peer_estimates(
    answers: pd.DataFrame, truth: np.ndarray, is_drawn: np.ndarray, rng: np.random.Generator
) -> dict[str, Answer]:
    """All but the active one get the random rows. ppi-python takes one judge, and judgy one that says yes or no."""
    from glide.estimators import ASIMeanEstimator, MultiPPIMeanEstimator
    from judgy import estimate_success_rate
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    def of_glide(result: object) -> Answer:
        interval = result.confidence_interval
        return result.mean, (interval.lower_bound, interval.upper_bound)

    probabilities = answers["probability"].to_numpy()
    said_yes = (answers["word"] == "yes").to_numpy(int)
    arrays = truth[is_drawn].astype(float), probabilities[is_drawn], probabilities[~is_drawn]
    low, high = ppi_mean_ci(*arrays, alpha=0.05)
    proxies = np.c_[probabilities, said_yes, answers["grade"]]
    # Active inference spreads half of its draws equally, as its paper advises.
    doubts = np.sqrt(probabilities * (1 - probabilities))
    chances = (LABELS / len(truth) * (0.5 + 0.5 * doubts / doubts.mean())).clip(max=1)
    active_labels = np.where(rng.random(len(truth)) < chances, truth, np.nan)
    found: dict[str, Answer] = {
        "ppi-python": (ppi_mean_pointestimate(*arrays).item(), (low.item(), high.item())),
        "glide-py MultiPPI": of_glide(MultiPPIMeanEstimator().estimate(np.where(is_drawn, truth, np.nan), proxies)),
        "glide-py active": of_glide(ASIMeanEstimator().estimate(active_labels, probabilities, chances)),
    }
    try:
        share, *interval = estimate_success_rate(
            truth[is_drawn].astype(int), said_yes[is_drawn], said_yes[~is_drawn], bootstrap_iterations=200
        )
        found["judgy"] = share, tuple(interval)
    except (ValueError, RuntimeError):
        pass  # It refuses a judge that seems no better than chance, and is scored where it answers.
    return found


def labelled(audit: reprior.Audit, truth: np.ndarray) -> Answer:
    """The share of the class, once every item has its true label."""
    if audit.estimate is None:
        audit.label({item.row: "true" if truth[item.row] else "false" for item in audit.items})
    low, high = audit.estimate.target_prior_interval["false"]
    return 1 - audit.estimate.target_prior["false"], (1 - high, 1 - low)


def judged(share: float, interval: tuple[float, float] | None, true_share: float) -> dict[str, float]:
    scores = {"error": abs(share - true_share)}
    return scores | {"width": np.ptp(interval), "coverage": metrics.holds(interval, true_share)} if interval else scores


def show_beside(baseline: str, rows: pd.DataFrame) -> None:
    means = rows.astype({"coverage": float}).groupby(["judges", "method", "table"]).mean()
    ratios = means[["error", "width"]] / means.xs(baseline, level="method")[["error", "width"]]
    table = np.exp(np.log(ratios).groupby(["judges", "method"]).mean())
    table["coverage"] = means["coverage"].groupby(["judges", "method"]).mean()
    show(f"Error and width over those of {baseline}, as geometric means over the tables", table)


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
