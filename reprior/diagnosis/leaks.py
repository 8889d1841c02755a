"""Signs that labelled rows are not what they are taken for."""

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.estimators.scores import Scores

# Scores that expect fewer mistakes than this on the target would make a spotless source no surprise.
LEAST_DOUBT = 0.04
# The mistakes expected on the target must be these multiples of those expected, and of those made, on the source.
MORE_DOUBT = 1.3
FEWER_MISTAKES = 3
# The two sides' doubts must differ by this many standard errors.
LEAST_GAP = 4
# This share of `target_labeled` may equal source rows, beyond what coincidence explains.
REPEATED_SHARE = 0.2
# A few rows may pass that share by chance, and are refused for it at most this often.
FALSE_ALARMS = 0.001


def refuse_in_sample(scores: Scores) -> None:
    """A model is surer of its own training rows, and far more often right about them. The scores must be the user's."""
    target = softmax(scores.stacked_target.astype(float), axis=1)
    source = softmax(scores.source.astype(float), axis=1)
    # The source is reweighted by class, since other proportions alone can make a target harder.
    weights = target.mean(axis=0) @ scores.class_averager
    doubts = 1 - target.max(axis=1)
    source_doubts = 1 - source.max(axis=1)
    doubt = doubts.mean()
    source_doubt = weights @ source_doubts
    mistakes = weights @ (source.argmax(axis=1) != scores.labels)
    variance = doubts.var() / scores.effective_target_rows + weights**2 @ (source_doubts - source_doubt) ** 2
    by_chance = source_doubt + LEAST_GAP * np.sqrt(variance)
    is_harder = doubt > max(LEAST_DOUBT, MORE_DOUBT * source_doubt, FEWER_MISTAKES * mistakes, by_chance)
    # A target that has drifted is harder too. But on new source rows a model errs about as often as it expects to.
    is_too_right = FEWER_MISTAKES * mistakes <= source_doubt
    if min(len(source), scores.effective_target_rows) >= 50 and is_harder and is_too_right:
        raise InvalidInputError(
            "in_sample_scores",
            f"The model is wrong on {mistakes:.1%} of the source's rows, but its scores expect {doubt:.0%} on the "
            "target. It seems to have been trained on those source rows, which would make the estimate wrong. Use rows "
            "that it has not seen, or scores from cross_val_predict. If it has not seen these, send trust_scores=true.",
        )


def refuse_repeated_rows(source: np.ndarray, labeled: np.ndarray, target: np.ndarray) -> None:
    """All are prepared features, a row each. A target may hold the source's rows, and then so may its labelled ones."""
    known = {hash(row.tobytes()) for row in source}
    repeated = sum(hash(row.tobytes()) in known for row in labeled)
    if not repeated:
        return
    share_in_source = 1 - len(known) / len(source)
    share_in_target = sum(hash(row.tobytes()) in known for row in target) / max(len(target), 1)
    allowed = min(REPEATED_SHARE + 2 * max(share_in_source, share_in_target), 1)
    if scipy.stats.binom.sf(repeated - 1, len(labeled), allowed) < FALSE_ALARMS:
        raise InvalidInputError(
            "repeated_source_rows",
            f"{repeated} of the {len(labeled)} rows of target_labeled are rows of the source, which would make the "
            "model look better than it is. Send labelled rows of the target, or leave target_labeled out.",
        )


def misfit_warnings(scores: Scores) -> list[Notice]:
    """A classifier still answers if its inputs are in the wrong order. But it may also just be weak."""
    ranks = scipy.stats.rankdata(log_softmax(scores.source, axis=1), axis=0) / (len(scores.labels) + 1)
    # Each class's own rows should rank above the middle in its score, by more than chance would give.
    lift = np.diag(scores.class_averager @ ranks) - 0.5
    standard_errors = np.sqrt((1 - scores.source_prior) / scores.class_sizes / 12)
    is_unrecognised = (lift < standard_errors) & (scores.class_sizes >= 10)
    if not is_unrecognised.any():
        return []
    names = quoted(np.array(scores.classes, object)[is_unrecognised])
    message = (
        f"The classifier's scores for {names} are no higher on those classes' rows than on others. Check that the "
        "columns are in the order and the units that it was trained on."
    )
    return [Notice(code="unrecognised_classes", message=message)]
