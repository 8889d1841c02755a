"""ATLAS-ADA's guesses at a step's prior. Each takes and gives some vectors that it keeps, and scores for them."""

from collections.abc import Callable

import numpy as np

from reprior.core.stream_options import HintName

# For the hints `window`, `period` and `kmeans`: steps averaged, the longest cycle looked for, and centres kept.
WINDOW = 10
LONGEST_PERIOD = 256
PROTOTYPES = 8
# A prototype goes on moving, and a period can still be given up, however old the stream is.
MOST_COUNT = 1000
Hinted = tuple[np.ndarray, np.ndarray, np.ndarray]


def current(kept: np.ndarray, scores: np.ndarray, estimate: np.ndarray) -> Hinted:
    return estimate, kept, scores


def window(latest: np.ndarray, scores: np.ndarray, estimate: np.ndarray) -> Hinted:
    latest = np.vstack([estimate, latest])[:WINDOW]
    return latest.mean(axis=0), latest, scores


def period(latest: np.ndarray, errors: np.ndarray, estimate: np.ndarray) -> Hinted:
    """The mean q̂ at this phase, for the lag that has foretold q̂ best."""
    misses = ((latest[:LONGEST_PERIOD] - estimate) ** 2).sum(axis=1)
    # A lag starts out as the worst, so that one lucky step does not make it the period.
    errors = np.append(errors, np.full(len(misses) - len(errors), errors.max(initial=0)))
    errors = errors + (misses - errors) / min(len(latest) + 1, LONGEST_PERIOD)
    latest = np.vstack([estimate, latest])[: 2 * LONGEST_PERIOD + 1]
    lag = 1 + int(errors.argmin()) if len(errors) else 1
    return latest[::lag][:WINDOW].mean(axis=0), latest, errors


def kmeans(prototypes: np.ndarray, counts: np.ndarray, estimate: np.ndarray) -> Hinted:
    """The nearest of a few prototypes, which then moves towards q̂."""
    if len(prototypes) < PROTOTYPES:
        return estimate, np.vstack([prototypes, estimate]), np.append(counts, 1.0)
    nearest = ((prototypes - estimate) ** 2).sum(axis=1).argmin()
    prototypes = prototypes.copy()
    counts = counts.copy()
    counts[nearest] = min(counts[nearest] + 1, MOST_COUNT)
    prototypes[nearest] += (estimate - prototypes[nearest]) / counts[nearest]
    return prototypes[nearest], prototypes, counts


HINTS: dict[HintName, Callable[[np.ndarray, np.ndarray, np.ndarray], Hinted]] = {
    "current": current,
    "window": window,
    "period": period,
    "kmeans": kmeans,
}
