"""The answer of a job whose model was fitted to a few labelled target rows. Its intervals rest on their errors."""

import numpy as np
from scipy.special import expit, softmax, stdtrit

from reprior.assessment.answers.base import Conclusion
from reprior.assessment.audit_size import advice_for
from reprior.assessment.distribution import OrderedLabel, logistic_slope
from reprior.assessment.ordered import distribution_of_predictions, source_fields
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.priors import priors_by_name, with_sampling_error
from reprior.core.errors import Notice
from reprior.core.ordered import LabelScale, Transfer
from reprior.core.results import Answer
from reprior.inference.shift import INFLATION
from reprior.numerics.gram import at_most

# The bins' intervals are read off this many rows.
BOUND_ROWS = 5000
ATYPICAL = Notice(
    code="atypical_labeled_rows",
    message="The rows in target_labeled do not look like a random sample of the target, and the model follows them. "
    "Its values and the mean may be far off, so the intervals are widened. Label rows that are drawn at random.",
)


def answer_from_transfer(outputs: ClassifierOutputs, transfer: Transfer) -> Conclusion:
    probabilities = softmax(outputs.logits, axis=1)
    decisions = outputs.decisions(probabilities, None)
    values = decisions.values
    assert values is not None and outputs.scale and outputs.numbers
    rows = len(values)
    margin = _margin_of_mean(transfer, rows)
    if not transfer.is_typical:  # The source's own answer may then be the better one.
        margin += abs(values.mean() - outputs.numbers.unadapted.mean())
    floor = outputs.scale.floor

    def interval(value: float) -> tuple[float, float]:
        return float(max(value - margin, floor)), float(value + margin)

    distribution = distribution_of_predictions(values, transfer.error, outputs.scale)
    distribution.mean_interval = interval(distribution.mean)
    distribution.quantile_intervals = {level: interval(value) for level, value in distribution.quantiles.items()}

    prior = probabilities.mean(axis=0)
    bounds = with_sampling_error(prior, _bin_bounds(values, prior, margin, transfer, outputs.scale), rows)
    population = with_sampling_error(prior, bounds, rows)
    warnings = [] if transfer.is_typical else [ATYPICAL]
    advice = advice_for(probabilities, bounds)
    priors = priors_by_name(outputs.classes, rows, outputs.source_prior, prior, warnings, bounds, population, advice)
    answer = Answer(
        **dict(priors),
        **source_fields(OrderedLabel.of(outputs), outputs.source_prior),
        target_distribution=distribution,
        transfer=transfer,
    )
    return Conclusion(answer, outputs.prior, decisions)


def _margin_of_mean(transfer: Transfer, rows: int) -> float:
    """Half the width of Student's 95% interval for the mean of a target with this many `rows`."""
    quantile = stdtrit(transfer.labeled_rows - 1, 0.975)
    return quantile * transfer.error * np.sqrt(INFLATION * (1 / transfer.labeled_rows + 1 / rows))


def _bin_bounds(
    values: np.ndarray, prior: np.ndarray, margin: float, transfer: Transfer, scale: LabelScale
) -> np.ndarray:
    """(K, 2): the least and the most that each bin holds, as all values move by up to the `margin`."""
    gaps = scale.edges - at_most(values, BOUND_ROWS)[:, None]
    slope = logistic_slope(transfer.error)
    below_edges = [expit((gaps + move) * slope).mean(axis=0) for move in np.linspace(-margin, margin, 9)]
    shares = np.r_[np.diff(below_edges, prepend=0, append=1), [prior]]
    return np.c_[shares.min(axis=0), shares.max(axis=0)]
