"""Proportions and accuracy from the model's probabilities on all rows, and its mistakes on the labelled ones.

A total is the sum of the probabilities, plus each labelled row's error over its chance of being labelled. That is right
on average however wrong the model is, and its interval rests only on how the rows were drawn.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from reprior.assessment.audit_size import interval_reach
from reprior.assessment.priors import by_class
from reprior.audit.mean import audited_distribution
from reprior.audit.population import Part, Population
from reprior.audit.recalibration import Recalibration, recalibrate
from reprior.core.audits import AuditedPriors, AuditEstimate, AuditItem
from reprior.core.errors import Notice, quoted
from reprior.core.results import Result
from reprior.numerics.bins import bin_of
from reprior.numerics.simplex import normalised
from reprior.numerics.weighted import Z_95

# The allowance for mistakes that were not drawn grows by this much for a class with no labelled row, which makes
# its upper end the rule of three.
UNSEEN_CLASS = 0.6
# A job agrees if its own interval reaches the audit's. A wide one would always do so, and only this much of it counts.
SLACK = 0.03
# Skipped rows that stand for less of the target than this cannot move the estimate by more.
HARMLESS_SKIPS = 0.02


@dataclass(frozen=True)
class _Sample:
    rows: np.ndarray
    weights: np.ndarray  # how many target rows each stands for
    truth: np.ndarray  # (n, K + 1), as `Population.outcomes`
    errors: np.ndarray  # (n, K + 1): the truth less the recalibrated probabilities
    values: np.ndarray | None  # (n,): the labels' values


def estimate_audit(population: Population, items: list[AuditItem], classes: list[str]) -> AuditEstimate | None:
    """`classes` are the job's, and then any new ones."""
    if not (labeled := [item for item in items if item.label is not None]):
        return None
    rows = np.array([item.row for item in labeled])
    (labels, values) = _labels(population.result, labeled, classes)
    weights = 1 / np.array([item.chance for item in labeled]) * len(items) / len(labeled)
    mean = np.pad(population.whole.totals[:-1], (0, len(classes) - len(population.result.classes))) / len(population)
    mend = recalibrate(_padded(population, rows, classes), labels, weights, mean)
    truth = population.outcomes(np.eye(len(classes))[labels], rows)
    errors = truth - population.outcomes(mend(_padded(population, rows, classes)), rows)
    sample = _Sample(rows, weights, truth, errors, values)

    whole = _of_part(population, population.whole, sample, mend, classes)
    segments = {name: _of_part(population, part, sample, mend, classes) for name, part in population.segments.items()}
    return AuditEstimate(
        **dict(whole),
        agrees_with_job=_agrees(whole, population.result),
        temperature=1 / max(mend.sharpness, 0.01),
        segments=segments or None,
        warnings=_warnings(items, classes[len(population.result.classes) :]),
    )


def _labels(job: Result, items: list[AuditItem], classes: list[str]) -> tuple[np.ndarray, np.ndarray | None]:
    """Each item's class by position, and its value. A class that the order lacks has no rank, so no mean."""
    scale = job.label_scale
    names = [str(item.label) for item in items]
    if scale and scale.is_number:
        values = np.array(names, float)
        return bin_of(values, scale.edges), values
    positions = {name: k for k, name in enumerate(classes)}
    labels = np.array([positions[name] for name in names])
    is_ranked = scale is not None and set(classes) <= set(scale.grades)
    return labels, np.array(list(map(scale.value_of_grade.get, names))) if scale and is_ranked else None


def _padded(population: Population, rows: np.ndarray, classes: list[str]) -> np.ndarray:
    """A new class has a probability of 0."""
    return np.pad(population.probabilities[rows], ((0, 0), (0, len(classes) - len(population.result.classes))))


def _of_part(
    population: Population, part: Part, sample: _Sample, mend: Recalibration, classes: list[str]
) -> AuditedPriors:
    size = len(part.rows)
    given = _padded(population, part.sample, classes)
    mended = population.outcomes(mend(given), part.sample)
    totals = np.insert(part.totals, [-1] * (len(classes) + 1 - len(part.totals)), 0)
    totals = totals + size * (mended - population.outcomes(given, part.sample)).mean(axis=0)

    own = part.rows[np.searchsorted(part.rows, sample.rows).clip(max=size - 1)] == sample.rows
    truth = sample.truth[own]
    errors = sample.errors[own]
    unlabeled = size - own.sum()
    confirmed = truth.sum(axis=0)
    # The labelled rows are known. The rest get the model's probabilities, and then the errors that the sample shows.
    modelled = (totals + errors.sum(axis=0)).clip(confirmed, confirmed + unlabeled)
    low = confirmed
    high = confirmed + unlabeled
    counts = modelled
    if (excess := sample.weights[own] - 1).sum() > 1e-9 and unlabeled:
        excess *= unlabeled / excess.sum()
        unbiased = modelled + excess @ errors
        rows = len(excess)
        variances = (excess * (excess + 1)) @ (errors - excess @ errors / unlabeled) ** 2 * rows / max(rows - 2, 0.5)
        # A mistake that was not drawn would count as much as the rows among which it could hide.
        units = [
            (excess**2 @ side + excess @ excess / rows) / (excess @ side + unlabeled / rows)
            for side in (truth, 1 - truth)
        ]
        counts = _blend(modelled, unbiased, interval_reach(variances, 0) + np.mean(units, axis=0))
        ends = (
            unbiased - interval_reach(variances, units[0]),
            unbiased + interval_reach(variances, units[1] * (1 + UNSEEN_CLASS / (1 + confirmed))),
        )
        low, high = (end.clip(confirmed, confirmed + unlabeled) for end in ends)

    counts = counts.clip(confirmed, confirmed + unlabeled)
    counts[:-1] = confirmed[:-1] + unlabeled * normalised(counts[:-1] - confirmed[:-1] + 1e-12)
    bounds = np.c_[np.minimum(low, counts), np.maximum(high, counts)]
    return AuditedPriors(
        rows=size,
        labeled=size - unlabeled,
        target_prior=by_class(classes, counts[:-1] / size),
        target_prior_interval=by_class(classes, bounds[:-1] / size),
        target_counts=by_class(classes, counts[:-1]),
        target_counts_interval=by_class(classes, bounds[:-1]),
        accuracy=counts[-1] / size,
        accuracy_interval=tuple(bounds[-1] / size),
        target_distribution=None
        if sample.values is None
        else audited_distribution(population, part.rows, sample.rows[own], sample.values[own], sample.weights[own]),
    )


def _blend(modelled: np.ndarray, unbiased: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The model's total is steadier, and is kept as far as the labels' own lies within chance of it."""
    gaps = unbiased - modelled
    return modelled + gaps * gaps**2 / (gaps**2 + (noise / Z_95) ** 2 / 2 + 1e-12)


def _agrees(found: AuditedPriors, job: Result) -> bool:
    """Of many classes one would miss by chance, so the intervals are first stretched to hold for all together."""
    size = len(found.target_prior)
    stretch = ndtri(1 - 0.025 / (size if size > 2 else 1)) / Z_95
    for name, share in found.target_prior.items():
        low, high = share + stretch * (np.array(found.target_prior_interval[name]) - share)
        claimed = job.target_prior.get(name, 0)
        least, most = np.clip(
            (job.target_prior_interval or {}).get(name, (claimed, claimed)), claimed - SLACK, claimed + SLACK
        )
        if most < low - 1e-9 or least > high + 1e-9:
            return False
    ours = found.target_distribution
    theirs = job.target_distribution
    if not (ours and ours.mean_interval and theirs):
        return True
    low, high = ours.mean + stretch * (np.array(ours.mean_interval) - ours.mean)
    slack = SLACK * theirs.standard_deviation
    least, most = np.clip(theirs.mean_interval or (theirs.mean,) * 2, theirs.mean - slack, theirs.mean + slack)
    return bool(most >= low and least <= high)


def _warnings(items: list[AuditItem], new_classes: list[str]) -> list[Notice]:
    """The items are in a random order, so stopping early is harmless. Picking among them may not be."""
    warnings = []
    last = max(place for place, item in enumerate(items) if item.label is not None)
    passed = [item for place, item in enumerate(items) if item.label is None and (item.skipped or place < last)]
    reached = [item for item in items if item.label is not None] + passed
    if (share := sum(1 / item.chance for item in passed) / sum(1 / item.chance for item in reached)) > HARMLESS_SKIPS:
        message = (
            f"{len(passed)} rows were skipped or passed over, and stand for {share:.0%} of the target. The estimate "
            "takes them to be like the others. If they were left because they are hard, or of one class, it may be "
            "off by up to that much. Label them as well as you can."
        )
        warnings.append(Notice(code="skipped_rows", message=message))
    if new_classes:
        message = f"The labels hold classes that the job does not know: {quoted(new_classes)}."
        warnings.append(Notice(code="new_classes", message=message))
    return warnings
