"""From probabilities to labels, where mistakes may cost different amounts, and to predicted values."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import LabelScale

# A class estimated at zero keeps a finite score, so that another prior can bring it back.
LEAST_PRIOR = 1e-12


def cost_matrix(costs: Mapping[str, Mapping[str, float]] | None, classes: Sequence[str]) -> np.ndarray | None:
    """[true, predicted]. None where every mistake costs the same."""
    if not costs:
        return None
    positions = {name: k for k, name in enumerate(classes)}
    if unknown := sorted({name for true, row in costs.items() for name in (true, *row)} - positions.keys(), key=str):
        raise InvalidInputError("bad_costs", f"costs names {quoted(unknown)}, but the classes are {quoted(classes)}.")
    matrix = 1 - np.eye(len(classes))
    for true, row in costs.items():
        matrix[positions[true], [positions[name] for name in row]] = list(row.values())
    if not np.isfinite(matrix).all():
        raise InvalidInputError("bad_costs", "Every cost must be a finite number.")
    return matrix


def decide(probabilities: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """Each row's class, by position."""
    return probabilities.argmax(axis=1) if costs is None else (probabilities @ costs).argmin(axis=1)


def prior_vector(prior: Mapping[str, float], classes: Sequence[str]) -> np.ndarray:
    """A user's `target_prior`. Rounding to two places is allowed for."""
    if set(prior) != set(classes):
        raise InvalidInputError("bad_prior", f"target_prior must name exactly the classes {quoted(classes)}.")
    shares = np.array([prior[name] if isinstance(prior[name], Real) else np.nan for name in classes], float)
    if not (shares.min() >= 0 and shares.max() <= 1.011 and abs(shares.sum() - 1) <= 0.011):
        raise InvalidInputError("bad_prior", "The proportions in target_prior must be 0 or more, and sum to 1.")
    return shares / shares.sum()


def log_weights(prior: np.ndarray, assumed: np.ndarray) -> np.ndarray:
    """What to add to logits that assume one prior, to get those for another. A class with a prior of 0 is ruled out."""
    with np.errstate(divide="ignore"):
        return np.log(prior) - np.log(assumed.clip(LEAST_PRIOR))


def positions_of(scale: LabelScale | None) -> np.ndarray | None:
    return None if scale is None else np.array(scale.positions)


def value_origin(positions: ArrayLike) -> float:
    """Values are computed relative to it, because float32 cannot hold a small spread about a large mean."""
    return float(np.median(np.asarray(positions)))


def predicted_values(scale: LabelScale, probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The mean over the bins, and each row's own offset from it. A label that was never negative is not made so."""
    origin = value_origin(scale.positions)
    values = probabilities @ (np.array(scale.positions) - origin) + origin + offsets
    return values.clip(scale.floor)
