"""The outcome of a method that weighs each source row."""

from collections.abc import Sequence

import numpy as np

from reprior.core.errors import Notice
from reprior.methods.outcome import Outcome
from reprior.training.ensemble import Classifier, Ensemble
from reprior.training.trainer import Member

# A warning is given if the effective sample size is a smaller share of the source's rows than this.
LEAST_EFFECTIVE_SHARE = 0.1


def effective_share(weights: np.ndarray) -> float:
    """The effective sample size, over the number of rows."""
    return float(weights.mean() ** 2 / np.mean(weights**2))


def weighted_outcome(
    adapted: Member, ensemble: Ensemble, weights: np.ndarray, chosen: dict[str, float], warnings: Sequence[Notice] = ()
) -> Outcome:
    share = effective_share(weights)
    if share < LEAST_EFFECTIVE_SHARE:
        message = (
            f"The weights leave the worth of {share:.1%} of the source's rows, so the model may be worse "
            "than an unweighted one. Use `covariate` with a `gamma` below 1, or send rows more like the target."
        )
        warnings = [*warnings, Notice(code="few_effective_rows", message=message)]
    classifier = Classifier.of(adapted)
    unadapted = Classifier.of(ensemble.members[0])
    return Outcome(classifier, unadapted, ensemble, None, row_weights=weights, chosen=chosen, warnings=list(warnings))
