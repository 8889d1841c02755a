"""Where an estimate lies between no correction and the full one."""

import numpy as np

from reprior.assessment.summaries import by_class
from reprior.core.correction import Basis, Correction
from reprior.inference.posterior import Posterior

# Where no correction and the full one differ by a smaller share than this, the place between them says little. The
# strength then leans to the chance of pure label shift.
LEAST_GAP = 0.003


def correction_of(posterior: Posterior, audited: np.ndarray | None = None) -> Correction:
    """`audited` are the proportions by an audit, which then take the place of the posterior's."""
    unadapted = posterior.unadapted
    full = posterior.under_label_shift.estimate
    basis: Basis
    if audited is not None:
        basis = "audit"
        strength = _strength(audited, unadapted, full, posterior.pure_chance)
    elif posterior.assumption != "auto":
        basis = "assumed"
        strength = float(posterior.assumption == "label_shift")
    else:
        basis = "backtest" if posterior.evidence.lessons else "diagnosis"
        strength = _strength(posterior.estimate, unadapted, full, posterior.pure_chance)
    classes = posterior.evidence.scores.classes
    return Correction(
        strength=strength,
        basis=basis,
        label_shift_prior=by_class(classes, full),
        unadapted_prior=by_class(classes, unadapted),
    )


def _strength(estimate: np.ndarray, unadapted: np.ndarray, full: np.ndarray, pure_chance: float) -> float:
    """Project the estimate on the line from `unadapted`, at 0, to `full`, at 1."""
    direction = full - unadapted
    along = (estimate - unadapted) @ direction + LEAST_GAP**2 * pure_chance
    return np.clip(along / (np.square(direction).sum() + LEAST_GAP**2), 0, 1)
