"""Give the diagnosis what it tests: the target beside the source, weighted to the best estimate under label shift."""

import numpy as np

from reprior.diagnosis.comparison import Estimate
from reprior.estimators.scores import Scores
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer, under_label_shift
from reprior.inference.posterior import Posterior
from reprior.numerics.weighted import Z_95


def label_shift_estimate(scores: Scores, posterior: Posterior) -> Estimate:
    """By the default estimator, from `scores` that owe nothing to the target. The `posterior` often holds that."""
    evidence = posterior.evidence
    if (
        evidence.estimator != "auto"
        or evidence.scores is not scores
        or evidence.labels
        or posterior.published is not None
    ):
        posterior = infer(Evidence.of(scores, "auto"))
    shares = under_label_shift(posterior).shares
    return Estimate(shares.estimate, np.ptp(shares.interval, axis=1) / 2 / Z_95, shares.covariance)
