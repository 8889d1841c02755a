"""The answer of a job whose model was fitted to a few labelled target rows. Its intervals rest on their errors."""

import numpy as np
from scipy.special import expit, softmax, stdtrit

from reprior.assessment.audit_size import advice_for
from reprior.assessment.conclusion import Conclusion, Decisions
from reprior.assessment.ordered import of_predictions, source_fields
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.priors import priors_by_name, with_chance_of_draw
from reprior.core.errors import Notice
from reprior.core.ordered import LabelScale, Transfer
from reprior.core.results import Answer
from reprior.inference.shift import INFLATION
from reprior.numerics.gram import at_most

ATYPICAL = Notice(
    code="atypical_labeled_rows",
    message="The rows in target_labeled do not look like a random sample of the target, and the model follows them. "
    "Its values and the mean may be far off, so the intervals are widened. Label rows that are drawn at random.",
)


def transferred(outputs: ClassifierOutputs, transfer: Transfer) -> Conclusion:
    probabilities = softmax(outputs.logits, axis=1)
    values = outputs.values(probabilities)
    assert values is not None and outputs.scale and outputs.numbers
    labelled = transfer.labeled_rows
    margin = stdtrit(labelled - 1, 0.975) * transfer.error * np.sqrt(INFLATION * (1 / labelled + 1 / len(values)))
    if not transfer.is_typical:  # The source's own answer may then be the better one.
        margin += abs(values.mean() - outputs.numbers.unadapted.mean())

    def around(value: float, floor: float = outputs.scale.floor) -> tuple[float, float]:
        return float(max(value - margin, floor)), float(value + margin)

    distribution = of_predictions(values, transfer.error, outputs.scale)
    distribution.mean_interval = around(distribution.mean)
    distribution.quantile_intervals = {level: around(value) for level, value in distribution.quantiles.items()}

    prior = probabilities.mean(axis=0)
    bounds = with_chance_of_draw(prior, _bin_bounds(values, prior, margin, transfer, outputs.scale), len(values))
    priors = priors_by_name(
        outputs.classes,
        len(values),
        outputs.source_prior,
        prior,
        [] if transfer.is_typical else [ATYPICAL],
        bounds,
        with_chance_of_draw(prior, bounds, len(values)),
        advice_for(probabilities, bounds),
    )
    answer = Answer(**dict(priors), **source_fields(outputs), target_distribution=distribution, transfer=transfer)
    return Conclusion(answer, outputs.prior, Decisions(probabilities, probabilities.argmax(axis=1), values))


def _bin_bounds(
    values: np.ndarray, prior: np.ndarray, margin: float, transfer: Transfer, scale: LabelScale
) -> np.ndarray:
    """(K, 2): the least and the most that each bin holds, as all values move by up to the `margin`."""
    gaps = scale.edges - at_most(values, 5000)[:, None]
    # A logistic curve with this slope has the deviation of a row's error.
    slope = np.pi / np.sqrt(3) / transfer.error
    below = [expit((gaps + move) * slope).mean(axis=0) for move in np.linspace(-margin, margin, 9)]
    shares = np.r_[np.diff(below, prepend=0, append=1), [prior]]
    return np.c_[shares.min(axis=0), shares.max(axis=0)]
