"""Split an estimate's error into what its own rows caused, and what it shares with other estimates from its source."""

import hashlib

import numpy as np

from reprior.assessment.correction import Corrected
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.priors import by_class
from reprior.core.results import ErrorParts
from reprior.estimators.uncertainty import draw_variance, reach_variance


def error_parts(outputs: ClassifierOutputs, corrected: Corrected) -> ErrorParts:
    """Under drift nothing is known to be shared: the two targets may have drifted apart."""
    scores, found = outputs.best_scores, outputs.estimate
    assert found is not None
    own, shared = reach_variance(corrected.prior, corrected.bounds), np.zeros(len(scores.classes))
    is_weak = any(notice.code == "indistinguishable_classes" for notice in found.warnings)
    if found.variances and corrected.rule is None and corrected.summary.strength == 1 and not is_weak:
        own, shared = found.variances[0], np.maximum(found.variances[1], found.standard_error**2 - found.variances[0])
    source, model = outputs.fingerprints or fingerprints(outputs)
    return ErrorParts(
        of_target=by_class(scores.classes, np.sqrt(own + draw_variance(corrected.prior, scores.draws))),
        of_source=by_class(scores.classes, np.sqrt(shared)),
        source=source,
        model=model,
    )


def fingerprints(outputs: ClassifierOutputs) -> tuple[str, str]:
    """The first round's held-out scores owe nothing to the target, so they are equal for jobs from one source."""
    source, model = (
        hashlib.sha256(scores.labels.tobytes() + scores.source.tobytes()).hexdigest()[:16]
        for scores in (outputs.scores, outputs.best_scores)
    )
    return source, model
