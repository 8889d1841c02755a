"""Fit the constants in reprior/inference/constants.py, and score them on data sets that the fit did not see.

python -m benchmarks.constants SUITE CACHE [--folds 5]

CACHE is the folder that benchmarks/evidence.py wrote. With `--folds 0` nothing is fitted, and the product's own
constants are scored.
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, softmax

from benchmarks.evidence import Task, cached_tasks
from reprior.inference.constants import FITTED, Constants
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer
from reprior.inference.lessons import factors_of
from reprior.inference.posterior import Posterior, median_weights
from reprior.inference.residuals import Residual, Residuals
from reprior.inference.rows import Rows
from reprior.numerics.weighted import weighted_quantiles

# What each kind of task counts for, and the coverage below which it is penalised.
KINDS = pd.DataFrame(
    {
        "natural": (0.73, 0.95),
        "tilted": (0.14, 0.885),
        "pure": (0.08, 0.94),
        "none": (0.02, 0.94),
        "drawn": (0.03, 0.94),
    },
    index=["weight", "coverage"],
).T
DISTANCE_WEIGHT = 2
COVERAGE_WEIGHT = 50
# Where every fit starts, and how strongly the logarithms are held there.
START = Constants(0.3, 0.1, 0.2, 0.3, 0.25, 0.8, 0.15, 0.5, 0.08, 0.1, 0.5)
RIDGE = 0.005
FEWEST_DRAWS = 16
LEVELS = np.r_[0, expit(np.linspace(-6, 6, 70)), 1]


@dataclass(frozen=True)
class Outcomes:
    """What each hypothesis says of one task, which is the same for any constants. Two classes count as one."""

    posterior: Posterior
    shares: np.ndarray  # (H, K)
    truth: np.ndarray  # (K + 1,)
    grid: np.ndarray  # (classes, G)
    # (H, classes, G + 2): the distribution function on the grid, and then just below and just above the truth.
    below: np.ndarray

    @classmethod
    def of(cls, task: Task) -> "Outcomes":
        posterior = infer(Evidence.of(task.scores, "auto", task.columns))
        count = len(posterior.chances)
        chances = 0.7 * posterior.chances + 0.3 / count
        spread_out = replace(posterior, chances=chances, draw_count=int(FEWEST_DRAWS * count / 0.3))
        figure = spread_out.shares
        truth = true_shares(task)
        classes = slice(1 if len(truth) == 3 else len(truth) - 1)
        draws = figure.draws[:, classes]
        grid = weighted_quantiles(draws, figure.weights, LEVELS).T
        points = np.c_[grid, truth[classes] - figure.margin, truth[classes] + figure.margin]
        parts = np.split(draws, np.flatnonzero(np.diff(spread_out.drawn_hypotheses)) + 1)
        below = np.array([(part[..., None] <= points).mean(axis=0, dtype=np.float32) for part in parts])
        return cls(posterior, _shares_by_hypothesis(posterior), truth, grid, below)


def _shares_by_hypothesis(posterior: Posterior) -> np.ndarray:
    _, sample = posterior.rows.thinned(2000)
    return sample.drawn_shares(posterior.mixture.means) * posterior.estimate / sample.shares(posterior.recalibration)


def true_shares(task: Task) -> np.ndarray:
    return np.bincount(task.truth, minlength=len(task.scores.classes) + 1) / len(task.truth)


def distance(estimate: np.ndarray, truth: np.ndarray) -> float:
    return (np.abs(estimate - truth[:-1]).sum() + truth[-1]) / 2


def interval_score(bounds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The width plus 40 times the miss (Gneiting and Raftery, 2007)."""
    low, high = bounds.T
    return high - low + 40 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0))


def chances_under(constants: Constants, outcomes: list[Outcomes]) -> list[np.ndarray]:
    """Tasks that have the same hypotheses are weighed together."""
    alike: dict[int, list[int]] = {}
    for number, each in enumerate(outcomes):
        alike.setdefault(len(each.shares), []).append(number)
    chances = {}
    for numbers in alike.values():
        posteriors = [outcomes[number].posterior for number in numbers]
        parts = np.array([posterior.evidence.residuals for posterior in posteriors]).transpose(1, 2, 0)[..., None]
        residuals = Residuals(*(Residual(*part) for part in parts))
        log_chances = posteriors[0].mixture.hypotheses.log_chances(residuals, factors_of(None), constants)
        log_evidence = [posterior.mixture.log_evidence for posterior in posteriors]
        chances |= dict(zip(numbers, softmax(log_chances + log_evidence, axis=1), strict=True))
    return [chances[number] for number in range(len(outcomes))]


def smooth_scores(outcomes: Outcomes, chances: np.ndarray) -> tuple[float, float, float]:
    """The distance, the interval score and the coverage, each without the jumps that would stall a fit."""
    estimate = median_weights(chances, outcomes.shares) @ outcomes.shares
    below = np.tensordot(chances.astype(np.float32), outcomes.below, 1)
    bounds = np.array(
        [np.interp([0.025, 0.975], own[:-2], grid) for own, grid in zip(below, outcomes.grid, strict=True)]
    )
    margin = outcomes.posterior.shares.margin
    score = interval_score((bounds + np.array([-margin, margin])).clip(0, 1), outcomes.truth[: len(bounds)]).sum()
    tails = np.minimum(1 - below[:, -2], below[:, -1]).clip(0) ** 3
    return distance(estimate, outcomes.truth), score, np.mean(tails / (tails + 0.025**3))


def fit(tasks: pd.DataFrame, outcomes: list[Outcomes], start: Constants) -> Constants:
    groups = tasks.groupby(["kind", "dataset"])
    averager = np.eye(groups.ngroups)[groups.ngroup()] / groups.size().to_numpy()
    is_kind = groups.size().index.get_level_values("kind").to_numpy()[:, None] == KINDS.index.to_numpy()

    def loss(logs: np.ndarray) -> float:
        chances = chances_under(Constants(*np.exp(logs)), outcomes)
        by_set = np.array(list(map(smooth_scores, outcomes, chances))).T @ averager
        distances, scores, coverages = np.r_[np.log(by_set[:2]), by_set[2:]] @ (is_kind / is_kind.sum(axis=0))
        shortfalls = (KINDS["coverage"] - coverages).clip(0)
        penalties = COVERAGE_WEIGHT * shortfalls @ shortfalls + RIDGE * np.square(logs - np.log(START)).sum()
        return KINDS["weight"] @ (DISTANCE_WEIGHT * distances + scores) + penalties

    options = {"initial_tr_radius": 0.4, "final_tr_radius": 0.03, "maxfev": 200}
    return Constants(*np.exp(minimize(loss, np.log(start), method="COBYQA", options=options).x).round(3).tolist())


def scored(task: Task, posterior: Posterior) -> dict[str, float]:
    """By the product's own figures."""
    truth = true_shares(task)
    bounds = posterior.shares.interval
    logits = task.scores.target.mean(axis=0)
    labels = (logits + task.scores.log_weights(posterior.model_prior)).argmax(axis=1)
    hits = posterior.hits(labels, posterior.probabilities)
    accuracy = replace(hits, estimate=hits.estimate.sum(), draws=hits.draws.sum(axis=1))
    right = np.mean(labels == task.truth)
    return {
        "distance": distance(posterior.estimate, truth),
        "error": 1 - right,
        "interval_score": interval_score(bounds, truth[:-1]).sum() / 2,
        "coverage": np.mean((bounds[:, 0] <= truth[:-1]) & (truth[:-1] <= bounds[:, 1])),
        "accuracy_coverage": accuracy.interval[0] <= right <= accuracy.interval[1],
        "accuracy_width": np.ptp(accuracy.interval),
        "accuracy_bias": accuracy.estimate - right,
        "plain_distance": distance(softmax(logits, axis=1).mean(axis=0), truth),
        "plain_error": np.mean(logits.argmax(axis=1) != task.truth),
    }


def summary(rows: pd.DataFrame, suite: Path) -> pd.DataFrame:
    """Over the data sets: geometric means of the ratios, and plain means of the rest."""
    table = rows.groupby(["kind", "collection", "dataset"]).mean().astype(float)
    release = pd.read_csv(suite / "natural" / "release.csv").rename(columns={"shift": "kind"})
    release = (
        release.groupby(["kind", "dataset"]).mean().reindex(table.index.droplevel("collection")).set_axis(table.index)
    )
    ratios = {f"{name} / plain": table[name] / table[f"plain_{name}"] for name in ("distance", "error")}
    ratios |= {f"{name} / release 2": table[name] / release[name] for name in ("distance", "error", "interval_score")}
    logs = (
        np.log((pd.DataFrame(ratios) + 1e-9).assign(distance=table["distance"])).groupby(["kind", "collection"]).mean()
    )
    return np.exp(logs).join(table.filter(regex="coverage|accuracy").groupby(["kind", "collection"]).mean())


def sharpness_constants(tasks: list[Task], posteriors: list[Posterior]) -> str:
    """By the moments of the change of sharpness that each natural task's true labels show."""
    found = []
    for task, posterior in zip(tasks, posteriors, strict=True):
        if task.kind == "natural":
            is_known = task.truth < len(task.scores.classes)
            rows = posterior.rows.alike(task.scores.target.mean(axis=0)[is_known], np.ones(is_known.sum()))
            concept = posterior.chances @ posterior.mixture.hypotheses.concept
            found.append((*_true_sharpness(rows, task.truth[is_known]), concept))
    changes, variances, concepts = np.array([each for each in found if each[1] < 0.15**2]).T
    spread = np.sqrt((changes.var() - variances.mean()) / np.mean(concepts**2))
    return f"SHARPNESS_LOSS = {-changes.mean() / concepts.mean():.1f}, SHARPNESS_SPREAD = {spread:.1f}"


def _true_sharpness(rows: Rows, labels: np.ndarray) -> tuple[float, float]:
    """The change, and its variance, by Newton's method under a weak ridge."""
    recalibration = np.zeros(rows.logs.shape[1] + 1)
    for _ in range(15):
        covariance = np.linalg.inv(rows.information(recalibration) + 0.1 * np.eye(len(recalibration)))
        step = covariance @ (rows.slope(recalibration, labels) - 0.1 * recalibration)
        recalibration += step / max(np.abs(step).max(), 1)
    return recalibration[-1], covariance[-1, -1]


def described(tasks: Iterable[Task]) -> pd.DataFrame:
    return pd.DataFrame([{"kind": t.kind, "collection": t.collection, "dataset": t.dataset} for t in tasks])


def left_out_posteriors(tasks: list[Task], folds: int) -> list[Posterior]:
    """Each task's, under constants that were fitted without its data set."""
    table = described(tasks)
    outcomes = list(map(Outcomes.of, tasks))
    print("All data sets:", fit(table, outcomes, START), flush=True)
    fold_of = table["dataset"].astype("category").cat.codes % folds
    posteriors = {}
    for fold in range(folds):
        kept = np.flatnonzero(fold_of != fold)
        constants = fit(table.iloc[kept], [outcomes[number] for number in kept], START)
        print(f"Without fold {fold}:", constants, flush=True)
        for number in np.flatnonzero(fold_of == fold):
            (chances,) = chances_under(constants, [outcomes[number]])
            posteriors[number] = replace(outcomes[number].posterior, chances=chances)
    return [posteriors[number] for number in range(len(tasks))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--folds", type=int, default=5)
    arguments = parser.parse_args()
    tasks = list(cached_tasks(arguments.cache))
    if arguments.folds:
        posteriors = left_out_posteriors(tasks, arguments.folds)
    else:
        print(FITTED)
        posteriors = [infer(Evidence.of(task.scores, "auto", task.columns)) for task in tasks]
    print(sharpness_constants(tasks, posteriors))
    rows = described(tasks).join(pd.DataFrame(map(scored, tasks, posteriors)))
    print(summary(rows, arguments.suite).round(3).to_string())


if __name__ == "__main__":
    main()
