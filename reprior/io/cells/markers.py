"""Numbers such as −999 that stand for no value."""

import numpy as np

from reprior.core.errors import Notice, quoted

_NINES = [10.0**digits - less for digits in range(1, 13) for less in (1, 2, 3, 0.1, 0.01)]
_REPEATS = [digit * ones for digit in (6, 7, 8) for ones in (11, 111, 1111, 11111)]
_LARGEST = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)]
_SIZES = np.array([*_NINES, *_REPEATS, *_LARGEST])
SIZES = np.union1d(_SIZES, _SIZES.astype(np.float32))
# Fill values of NetCDF and GIS programs, and the largest floats.
HUGE = 1e20
# In widths of the other values' range. Large values are often real, and very negative ones seldom.
BELOW = 0.5
ABOVE = 3
Bounds = tuple[float, float]
NO_BOUNDS = (-np.inf, np.inf)


def looks_like_marker(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return (SIZES.take(SIZES.searchsorted(sizes), mode="clip") == sizes) | (sizes >= HUGE)


def marker_bounds(values: np.ndarray) -> Bounds | None:
    """Outside these, a number that looks like a marker is one. None where the other values have no range."""
    known = values[np.isfinite(values)]
    if len(known) and looks_like_marker(np.array([known.min(), known.max()])).any():
        known = known[~looks_like_marker(known)]
    if len(known) < 10 or not (width := float(np.ptp(known))):
        return None
    low = float(known.min()) - BELOW * width
    high = float(known.max()) + ABOVE * width
    # A survey's 7, 8 or 9 beside 0 and 1 could as well be a count.
    return (max(low, 0.0) if known.min() >= 0 else min(low, -50)), max(high, 50)


def are_markers(values: np.ndarray, bounds: np.ndarray | Bounds) -> np.ndarray:
    """`bounds` is one pair, or a pair for each column."""
    low, high = np.transpose(bounds)
    found = (values < low) | (values > high)
    if found.any():
        found[found] = looks_like_marker(values[found])
    return found


def markers_in(values: np.ndarray) -> np.ndarray:
    """Those of one column."""
    return values[are_markers(values, marker_bounds(values) or NO_BOUNDS)]


def marker_notice(name: str, markers: np.ndarray) -> Notice:
    spellings = quoted(f"{marker:g}" for marker in np.unique(markers))
    message = (
        f"Column {name!r} has {spellings} in {len(markers)} rows, far from its other values. That counts as missing."
    )
    return Notice(code="missing_markers", message=message)
