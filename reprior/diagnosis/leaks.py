"""Signs that labelled rows are not what they are taken for."""

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import rankdata

from reprior.core.errors import Notice, quoted
from reprior.estimators.scores import Scores

# Scores that expect fewer mistakes than this on the target would make a spotless source no surprise.
LEAST_DOUBT = 0.04
# The mistakes expected on the target must be these multiples of those expected, and of those made, on the source.
MORE_DOUBT = 1.3
FEWER_MISTAKES = 3
# This share of `target_labeled` may equal source rows, beyond what the source's own repeats explain.
REPEATED_SHARE = 0.2


def in_sample_warnings(scores: Scores) -> list[Notice]:
    """A model is surer of its own training rows, and far more often right about them. The scores must be the user's."""
    target = softmax(scores.stacked_target.astype(float), axis=1)
    source = softmax(scores.source.astype(float), axis=1)
    # The source is reweighted by class, since other proportions alone can make a target harder.
    shares = target.mean(axis=0)
    doubt = 1 - target.max(axis=1).mean()
    source_doubt = shares @ (scores.class_averager @ (1 - source.max(axis=1)))
    mistakes = shares @ (scores.class_averager @ (source.argmax(axis=1) != scores.labels))
    usual_doubt = max(LEAST_DOUBT, MORE_DOUBT * source_doubt, FEWER_MISTAKES * mistakes)
    if min(len(source), scores.effective_target_rows) < 50 or doubt <= usual_doubt:
        return []
    message = (
        f"The model is wrong on {mistakes:.1%} of the source's rows, but its scores expect {doubt:.0%} on the target. "
        "If it was trained on those source rows, the estimate is too near its raw predictions and the intervals are "
        "too narrow. Send scores of rows that it has not seen, as from cross_val_predict."
    )
    return [Notice(code="in_sample_scores", message=message)]


def repeated_row_warnings(source: np.ndarray, labeled: np.ndarray) -> list[Notice]:
    """Both are prepared features, a row each."""
    if not len(labeled):
        return []
    known = {hash(row.tobytes()) for row in source}
    repeated = sum(hash(row.tobytes()) in known for row in labeled)
    repeated_in_source = 1 - len(known) / len(source)
    if repeated / len(labeled) <= REPEATED_SHARE + 2 * repeated_in_source:
        return []
    message = (
        f"{repeated} of the {len(labeled)} rows of target_labeled are rows of the source. They teach nothing about the "
        "target, and make the model look better than it is. Send labelled rows of the target."
    )
    return [Notice(code="repeated_source_rows", message=message)]


def misfit_warnings(scores: Scores) -> list[Notice]:
    """A classifier still answers if its inputs, or the names of its classes, are in the wrong order."""
    log_probabilities = scores.source - logsumexp(scores.source, axis=1, keepdims=True)
    ranks = rankdata(log_probabilities, axis=0) / (len(scores.labels) + 1)
    # Each class's own rows should rank above the middle in its score, by more than chance would give.
    lift = np.diag(scores.class_averager @ ranks) - 0.5
    standard_errors = np.sqrt((1 - scores.source_prior) / scores.class_sizes / 12)
    is_unrecognised = (lift < standard_errors) & (scores.class_sizes >= 10)
    if not is_unrecognised.any():
        return []
    names = quoted(np.array(scores.classes, object)[is_unrecognised])
    message = (
        f"The classifier's scores for {names} are no higher on those classes' rows than on others. Check the order of "
        "`classes`, and that the columns are in the order and the units that it was trained on."
    )
    return [Notice(code="scores_reversed", message=message)]
