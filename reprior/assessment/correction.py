"""Where an estimate lies between no correction and the full one, and what to say of that."""

import numpy as np

from reprior.assessment.priors import by_class
from reprior.core.correction import Basis, Correction
from reprior.core.errors import Notice
from reprior.core.findings import Diagnosis
from reprior.core.options import Assumption
from reprior.inference.infer import under_label_shift
from reprior.inference.posterior import Posterior

# In shares. Between ends that are nearer than this, the strength leans to the chance of pure label shift.
LEAST_GAP = 0.003


def correction_of(posterior: Posterior, audited: np.ndarray | None = None) -> Correction:
    """`audited` are the proportions by an audit, which then take the place of the posterior's."""
    none = posterior.unadapted
    full = under_label_shift(posterior).estimate
    estimate = posterior.estimate if audited is None else audited
    along = (estimate - none) @ (full - none) + LEAST_GAP**2 * posterior.pure_chance
    strength = np.clip(along / (np.square(full - none).sum() + LEAST_GAP**2), 0, 1)
    basis: Basis = "backtest" if posterior.evidence.lessons else "diagnosis"
    if audited is not None:
        basis = "audit"
    elif posterior.assumption != "auto":
        basis = "assumed"
        strength = float(posterior.assumption == "label_shift")
    classes = posterior.evidence.scores.classes
    return Correction(
        strength=strength,
        basis=basis,
        label_shift_prior=by_class(classes, full),
        unadapted_prior=by_class(classes, none),
    )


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
