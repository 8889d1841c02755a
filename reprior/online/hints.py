"""ATLAS-ADA's guesses at a step's prior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reprior.core.stream_options import HintName

# The hints `window` and `period` average this many steps.
WINDOW = 10
LONGEST_PERIOD = 256
PROTOTYPES = 8
# A prototype's count stops here, so that it goes on moving however old the stream is.
MOST_COUNT = 1000


class Hint(NamedTuple):
    prior: np.ndarray
    # What the hint keeps for the next step. They are the first two arguments of its function.
    vectors: np.ndarray
    scores: np.ndarray


def current(vectors: np.ndarray, scores: np.ndarray, estimate: np.ndarray) -> Hint:
    return Hint(estimate, vectors, scores)


def window(latest: np.ndarray, scores: np.ndarray, estimate: np.ndarray) -> Hint:
    latest = np.vstack([estimate, latest])[:WINDOW]
    return Hint(latest.mean(axis=0), latest, scores)


def period(latest: np.ndarray, errors: np.ndarray, estimate: np.ndarray) -> Hint:
    """The mean q̂ at this phase, for the lag that has predicted q̂ best."""
    new_errors = ((latest[:LONGEST_PERIOD] - estimate) ** 2).sum(axis=1)
    # A lag starts out as the worst, so that one lucky step does not make it the period.
    errors = np.append(errors, np.full(len(new_errors) - len(errors), errors.max(initial=0)))
    errors = errors + (new_errors - errors) / min(len(latest) + 1, LONGEST_PERIOD)
    latest = np.vstack([estimate, latest])[: 2 * LONGEST_PERIOD + 1]
    lag = 1 + int(errors.argmin()) if len(errors) else 1
    return Hint(latest[::lag][:WINDOW].mean(axis=0), latest, errors)


def kmeans(prototypes: np.ndarray, counts: np.ndarray, estimate: np.ndarray) -> Hint:
    """The nearest of a few prototypes, which then moves towards q̂."""
    if len(prototypes) < PROTOTYPES:
        return Hint(estimate, np.vstack([prototypes, estimate]), np.append(counts, 1.0))
    nearest = ((prototypes - estimate) ** 2).sum(axis=1).argmin()
    prototypes = prototypes.copy()
    counts = counts.copy()
    counts[nearest] = min(counts[nearest] + 1, MOST_COUNT)
    prototypes[nearest] += (estimate - prototypes[nearest]) / counts[nearest]
    return Hint(prototypes[nearest], prototypes, counts)


HINTS: dict[HintName, Callable[[np.ndarray, np.ndarray, np.ndarray], Hint]] = {
    "current": current,
    "window": window,
    "period": period,
    "kmeans": kmeans,
}
