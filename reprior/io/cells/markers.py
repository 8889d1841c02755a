"""Markers are numbers such as −999 that stand for no value. They look the part, and lie far from the other values."""

import numpy as np

from reprior.core.errors import Notice, quoted

# Such as 999, 998 and 999.9; 777; and 32767.
_NINES = [10.0**digits - less for digits in range(1, 13) for less in (1, 2, 3, 0.1, 0.01)]
_REPEATED_DIGITS = [digit * ones for digit in (6, 7, 8) for ones in (11, 111, 1111, 11111)]
_INTEGER_LIMITS = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)]
_EXACT_SIZES = np.array([*_NINES, *_REPEATED_DIGITS, *_INTEGER_LIMITS])
# Sorted, and also as single precision rounds them.
MARKER_SIZES = np.union1d(_EXACT_SIZES, _EXACT_SIZES.astype(np.float32))
# From here on lie the fill values of NetCDF and GIS programs, and the largest floats.
HUGE = 1e20
# How far out a marker lies, in widths of the other values' range. Large values are often real, and very negative ones
# seldom are.
MARGIN_BELOW = 0.5
MARGIN_ABOVE = 3
# A survey's 7, 8 or 9 beside 0 and 1 could as well be a count. A smaller number is a marker only by its sign.
SMALLEST_MARKER = 50
Bounds = tuple[float, float]
NO_BOUNDS = (-np.inf, np.inf)


def looks_like_marker(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    next_marker = MARKER_SIZES.take(MARKER_SIZES.searchsorted(sizes), mode="clip")
    return (sizes == next_marker) | (sizes >= HUGE)


def marker_bounds(values: np.ndarray) -> Bounds | None:
    """Outside these, a number that looks like a marker is one. There are none if the other values have no range."""
    known = values[np.isfinite(values)]
    if len(known) and looks_like_marker(np.array([known.min(), known.max()])).any():
        known = known[~looks_like_marker(known)]
    if len(known) < 10 or known.min() == known.max():
        return None
    width = float(np.ptp(known))
    low = float(known.min()) - MARGIN_BELOW * width
    high = float(known.max()) + MARGIN_ABOVE * width
    low = max(low, 0.0) if known.min() >= 0 else min(low, -SMALLEST_MARKER)
    return low, max(high, SMALLEST_MARKER)


def are_markers(values: np.ndarray, bounds: np.ndarray | Bounds) -> np.ndarray:
    """`bounds` is one pair, or a pair for each column."""
    low, high = np.transpose(bounds)
    is_marker = (values < low) | (values > high)
    if is_marker.any():
        is_marker[is_marker] = looks_like_marker(values[is_marker])
    return is_marker


def markers_in(column: np.ndarray) -> np.ndarray:
    return column[are_markers(column, marker_bounds(column) or NO_BOUNDS)]


def quoted_markers(markers: np.ndarray) -> str:
    return quoted(f"{marker:g}" for marker in np.unique(markers))


def marker_notice(name: str, markers: np.ndarray) -> Notice:
    message = (
        f"Column {name!r} has {quoted_markers(markers)} in {len(markers)} rows, far from its other values. "
        "That counts as missing."
    )
    return Notice(code="missing_markers", message=message)
