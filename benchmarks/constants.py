"""Where do the constants in reprior/inference/constants.py come from?

`train` keeps each task's evidence in a folder. `fit` fits the constants to it, and scores them on tables that the fit
did not see.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
import typer
from scipy.optimize import minimize
from scipy.special import expit, softmax

from benchmarks.harness import data, evidence, metrics
from benchmarks.harness.evidence import ScoredTarget
from benchmarks.harness.running import Tables, commands, show
from reprior.inference.constants import FITTED, Constants
from reprior.inference.decision import cautious_chances, median_weights
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer
from reprior.inference.lessons import factors_of
from reprior.inference.posterior import Posterior
from reprior.inference.residuals import Residual, Residuals
from reprior.inference.rows import Rows
from reprior.numerics.weighted import weighted_quantiles

app = commands(__doc__)

# What each kind of target counts for in the loss, and the coverage below which it is penalised.
KIND_WEIGHTS = pd.Series({"real": 0.73, "tilted": 0.14, "pure": 0.08, "none": 0.02, "drawn": 0.03})
LEAST_COVERAGES = pd.Series({"real": 0.95, "tilted": 0.885, "pure": 0.94, "none": 0.94, "drawn": 0.94})
DISTANCE_WEIGHT = 2
COVERAGE_WEIGHT = 50
# Where every fit starts, and how strongly the logarithms are held there.
START = Constants(0.3, 0.1, 0.2, 0.3, 0.25, 0.8, 0.15, 0.5, 0.08, 0.1, 0.5, 0.05)
RIDGE = 0.005
# Other constants may favour any hypothesis, so this share of the draws is spread evenly over them all.
EVEN_SHARE = 0.3
FEWEST_DRAWS = 16
QUANTILE_LEVELS = np.r_[0, expit(np.linspace(-6, 6, 70)), 1]
TAIL = 0.025
# Targets whose change of sharpness has a larger standard error say too little of it.
MOST_SHARPNESS_ERROR = 0.15
# Labellers are mostly asked to choose among a few classes.
MOST_ANSWERS = 4


@app.command()
def train(
    cache: Path,
    tables: Tables = None,
    suite: Annotated[Path | None, typer.Option(help="The suite, with its tables in natural/ and data/.")] = None,
) -> None:
    """Train a model for each task of the 18 public tables, and of the suite if it is given."""
    evidence.fill_cache(cache, "public", evidence.real_tasks(tables or list(data.FITTED)))
    if suite:
        evidence.fill_cache(cache, "suite", evidence.real_tasks([str(suite / "natural")]))
        evidence.fill_cache(cache, "suite", evidence.drawn_tasks(suite / "data"))


@app.command()
def fit(
    cache: Path,
    folds: Annotated[int, typer.Option(help="0 only scores the present constants.")] = 5,
    answers: Annotated[bool, typer.Option(help="With --folds 0: give only each row's predicted label.")] = False,
) -> None:
    """Print the constants for all tables, and each table's figures under constants that were fitted without it."""
    targets = evidence.read_cache(cache)
    if answers:
        targets = [target.as_answers() for target in targets if len(target.scores.classes) <= MOST_ANSWERS]
    names = pd.DataFrame([{"kind": t.kind, "collection": t.collection, "table": t.table} for t in targets])
    posteriors = [infer(Evidence.of(target.scores, "auto", target.columns)) for target in targets]
    print("At present:", FITTED)
    if folds:
        posteriors = cross_fitted(names, list(map(Outcomes.of, targets, posteriors)), folds)
    print(sharpness_constants(targets, posteriors))
    show("Over the tables", summary(names.join(pd.DataFrame(map(score, targets, posteriors)))))


@dataclass(frozen=True)
class Outcomes:
    """What each of H hypotheses says of one target. Constants only weigh the hypotheses, and change none of this."""

    posterior: Posterior
    shares: np.ndarray  # (H, K)
    truth: np.ndarray  # (K + 1,)
    # For C classes, of which the second of two is left out as the mirror of the first.
    grid: np.ndarray  # (C, G): values of a share
    below_grid: np.ndarray  # (H, C, G): the chance that the share is at most each of those
    below_truth: np.ndarray  # (H, C, 2): the same, just below and just above the true share

    @classmethod
    def of(cls, target: ScoredTarget, posterior: Posterior) -> Self:
        count = len(posterior.chances)
        chances = (1 - EVEN_SHARE) * posterior.chances + EVEN_SHARE / count
        spread_out = replace(posterior, chances=chances, draw_count=int(FEWEST_DRAWS * count / EVEN_SHARE))
        figure = spread_out.shares
        truth = true_shares(target)
        classes = len(target.scores.classes)
        kept = 1 if classes == 2 else classes
        draws = figure.draws[:, :kept]
        by_hypothesis = np.split(draws, np.flatnonzero(np.diff(spread_out.drawn_hypotheses)) + 1)

        def below(points: np.ndarray) -> np.ndarray:
            return np.array([(own[..., None] <= points).mean(axis=0, dtype=np.float32) for own in by_hypothesis])

        grid = weighted_quantiles(draws, figure.weights, QUANTILE_LEVELS).T
        around_truth = np.column_stack([truth[:kept] - figure.margin, truth[:kept] + figure.margin])
        return cls(posterior, shares_by_hypothesis(posterior), truth, grid, below(grid), below(around_truth))

    def smooth_scores(self, chances: np.ndarray, constants: Constants) -> tuple[float, float, float]:
        """The distance, the interval score and the coverage, each without the jumps that would stall a fit."""
        say = cautious_chances(chances, self.posterior.misses, constants.tolerable_miss)
        estimate = median_weights(say, self.shares) @ self.shares
        below_grid = np.tensordot(chances.astype(np.float32), self.below_grid, 1)
        below_truth = np.tensordot(chances.astype(np.float32), self.below_truth, 1)
        bounds = np.array([np.interp([TAIL, 1 - TAIL], *each) for each in zip(below_grid, self.grid, strict=True)])
        margin = self.posterior.shares.margin
        bounds = (bounds + np.array([-margin, margin])).clip(0, 1)
        # A class is half covered where the posterior's tail beyond the truth is 2.5%, and almost fully at 10%.
        tails = np.minimum(1 - below_truth[:, 0], below_truth[:, 1]).clip(0)
        coverage = np.mean(tails**3 / (tails**3 + TAIL**3))
        return distance(estimate, self.truth), interval_score(bounds, self.truth[: len(bounds)]), coverage


def shares_by_hypothesis(posterior: Posterior) -> np.ndarray:
    """On a sample of the rows, and rescaled by what the sample changes in the estimate."""
    _, sample = posterior.rows.thinned(2000)
    return sample.drawn_shares(posterior.mixture.means) * posterior.estimate / sample.shares(posterior.recalibration)


def true_shares(target: ScoredTarget) -> np.ndarray:
    """The last is that of classes which the source lacks."""
    return np.bincount(target.truth, minlength=len(target.scores.classes) + 1) / len(target.truth)


def distance(estimate: np.ndarray, truth: np.ndarray) -> float:
    return (np.abs(estimate - truth[:-1]).sum() + truth[-1]) / 2


def interval_score(bounds: np.ndarray, truth: np.ndarray) -> float:
    """The widths plus 40 times the misses (Gneiting and Raftery, 2007)."""
    low, high = bounds.T
    misses = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return np.sum(high - low + misses / TAIL)


def chances_under(constants: Constants, posteriors: list[Posterior]) -> list[np.ndarray]:
    """Each posterior's chances of its hypotheses. For speed, those with the same hypotheses are weighed together."""
    by_count = defaultdict(list)
    for number, posterior in enumerate(posteriors):
        by_count[len(posterior.chances)].append(number)
    chances = {}
    for numbers in by_count.values():
        alike = [posteriors[number] for number in numbers]
        # (residuals, their fields, posteriors, 1), so that each field broadcasts over the hypotheses.
        fields = np.array([posterior.evidence.residuals for posterior in alike]).transpose(1, 2, 0)[..., None]
        residuals = Residuals(*(Residual(*own) for own in fields))
        log_prior = alike[0].mixture.hypotheses.log_chances(residuals, factors_of(None), constants)
        log_evidence = [posterior.mixture.log_evidence for posterior in alike]
        chances |= dict(zip(numbers, softmax(log_prior + log_evidence, axis=1), strict=True))
    return [chances[number] for number in range(len(posteriors))]


def best_constants(names: pd.DataFrame, outcomes: list[Outcomes]) -> Constants:
    """They minimise the log distance and the log interval score, under a penalty for coverage that falls short."""
    posteriors = [each.posterior for each in outcomes]
    index = pd.MultiIndex.from_frame(names)

    def loss(logs: np.ndarray) -> float:
        constants = Constants(*np.exp(logs))
        scores = map(Outcomes.smooth_scores, outcomes, chances_under(constants, posteriors), repeat(constants))
        by_table = pd.DataFrame(scores, index, ["distance", "interval", "coverage"]).groupby(["kind", "table"]).mean()
        losses = DISTANCE_WEIGHT * np.log(by_table["distance"]) + np.log(by_table["interval"])
        weighted_loss = (KIND_WEIGHTS * losses.groupby("kind").mean()).sum()
        shortfalls = (LEAST_COVERAGES - by_table["coverage"].groupby("kind").mean()).clip(0)
        return weighted_loss + COVERAGE_WEIGHT * (shortfalls**2).sum() + RIDGE * np.square(logs - np.log(START)).sum()

    options = {"initial_tr_radius": 0.4, "final_tr_radius": 0.03, "maxfev": 200}
    logs = minimize(loss, np.log(START), method="COBYQA", options=options).x
    return Constants(*np.exp(logs).round(3).tolist())


def cross_fitted(names: pd.DataFrame, outcomes: list[Outcomes], folds: int) -> list[Posterior]:
    """Each target's posterior, under constants that were fitted without its table."""
    print("On all tables:", best_constants(names, outcomes), flush=True)
    fold_of = names["table"].astype("category").cat.codes % folds
    posteriors = [each.posterior for each in outcomes]
    for fold in range(folds):
        kept = np.flatnonzero(fold_of != fold)
        constants = best_constants(names.iloc[kept], [outcomes[number] for number in kept])
        print(f"Without fold {fold}:", constants, flush=True)
        for number in np.flatnonzero(fold_of == fold):
            (chances,) = chances_under(constants, [posteriors[number]])
            posteriors[number] = replace(posteriors[number], chances=chances, constants=constants)
    return posteriors


def score(target: ScoredTarget, posterior: Posterior) -> dict[str, float]:
    """By the figures that a job would report."""
    truth = true_shares(target)
    low, high = posterior.shares.interval.T
    logits = target.scores.target.mean(axis=0)
    labels = (logits + target.scores.log_weights(posterior.model_prior)).argmax(axis=1)
    error = metrics.error_rate(labels, target.truth)
    hits = posterior.hits(labels, posterior.probabilities)
    accuracy = replace(hits, estimate=hits.estimate.sum(), draws=hits.draws.sum(axis=1))
    return {
        "distance": distance(posterior.estimate, truth),
        "error": error,
        "unadapted distance": distance(softmax(logits, axis=1).mean(axis=0), truth),
        "unadapted error": metrics.error_rate(logits.argmax(axis=1), target.truth),
        "coverage": np.mean((low <= truth[:-1]) & (truth[:-1] <= high)),
        "accuracy coverage": float(metrics.holds(accuracy.interval, 1 - error)),
    }


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """Geometric means of the ratios to not adapting, and plain means of the coverages."""
    keys = ["kind", "collection"]
    by_table = scores.groupby([*keys, "table"]).mean()
    ratios = pd.DataFrame({name: by_table[name] / by_table[f"unadapted {name}"] for name in ("distance", "error")})
    coverages = by_table.filter(like="coverage").groupby(keys).mean()
    return (ratios + 1e-9).groupby(keys).apply(metrics.geometric_mean).join(coverages)


def sharpness_constants(targets: list[ScoredTarget], posteriors: list[Posterior]) -> str:
    """The fit holds these two. They come from the moments of the change of sharpness that real labels show."""
    moments = []
    for target, posterior in zip(targets, posteriors, strict=True):
        if target.kind != "real":
            continue
        is_known = target.truth < len(target.scores.classes)
        rows = posterior.rows.with_logits(target.scores.target.mean(axis=0)[is_known], np.ones(is_known.sum()))
        change, variance = true_sharpness(rows, target.truth[is_known])
        if variance < MOST_SHARPNESS_ERROR**2:
            moments.append((change, variance, posterior.chances @ posterior.mixture.hypotheses.concept))
    changes, variances, concepts = np.reshape(moments, (-1, 3)).T
    spread = np.sqrt((changes.var() - variances.mean()) / np.mean(concepts**2))
    return f"SHARPNESS_LOSS = {-changes.mean() / concepts.mean():.1f}, SHARPNESS_SPREAD = {spread:.1f}"


def true_sharpness(rows: Rows, labels: np.ndarray) -> tuple[float, float]:
    """The change and its variance, by Newton's method under a weak ridge."""
    recalibration = np.zeros(rows.logs.shape[1] + 1)
    for _ in range(15):
        covariance = np.linalg.inv(rows.information(recalibration) + 0.1 * np.eye(len(recalibration)))
        step = covariance @ (rows.gradient(recalibration, labels) - 0.1 * recalibration)
        recalibration += step / max(np.abs(step).max(), 1)
    return recalibration[-1], covariance[-1, -1]


if __name__ == "__main__":
    app()
