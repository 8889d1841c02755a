"""The estimate that the diagnosis puts to the test, and the warning that its verdict may call for."""

import numpy as np

from reprior.core.errors import Notice
from reprior.core.findings import Diagnosis
from reprior.core.options import Assumption
from reprior.diagnosis.comparison import Estimate
from reprior.estimators.scores import Scores
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer
from reprior.inference.posterior import Posterior
from reprior.numerics.weighted import Z_95


def label_shift_estimate(scores: Scores, posterior: Posterior) -> Estimate:
    """The default estimator's answer under label shift, from `scores` that owe nothing to the target."""
    evidence = posterior.evidence
    has_same_evidence = evidence.scores is scores and evidence.estimator == "auto" and not evidence.labels
    if not has_same_evidence or posterior.published is not None:
        posterior = infer(Evidence.of(scores, "auto"))
    shares = posterior.under_label_shift.shares
    standard_errors = np.ptp(shares.interval, axis=1) / 2 / Z_95
    return Estimate(shares.estimate, standard_errors, shares.covariance)


def other_shift_warnings(diagnosis: Diagnosis, assumption: Assumption) -> list[Notice]:
    if diagnosis.verdict != "other_shift" or assumption == "covariate_shift":
        return []
    consequence = (
        "The estimate and its intervals allow for that. Only target labels can narrow them."
        if assumption == "auto"
        else "The proportions, their intervals and the estimated accuracy assume otherwise, so they may be wrong."
    )
    message = f"The target differs from the source by more than its class proportions. {consequence} See `diagnosis`."
    return [Notice(code="other_shift", message=message)]
