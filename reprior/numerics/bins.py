"""Cut numbers into bins with round edges."""

from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np

MOST_BINS = 20
FEWEST_ROWS = 5
# Bins of equal counts would put all of a long tail in one bin, so equal widths get this weight in placing the edges.
EQUAL_WIDTH_SHARE = 0.25
# An edge may move by this share of a bin, to become a rounder number.
ROUNDING_LEEWAY = 0.15


def bin_edges(values: np.ndarray) -> np.ndarray:
    """Where each bin but the first begins. No bin is empty, and there are at least two unless all values are equal."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return np.empty(0)
    bins = int(np.clip(1.3 * len(values) ** (1 / 3), 2, MOST_BINS))
    rows_below = counts.cumsum() - counts
    candidates = distinct[1:].tolist() if len(distinct) <= bins else _round_edges(values, distinct, counts, bins)

    # An edge is dropped if the bin before it, or all that comes after it, would hold too few rows.
    fewest = max(FEWEST_ROWS, len(values) / bins / 10)
    edges = []
    rows_binned = 0
    for edge, rows in zip(candidates, rows_below[distinct.searchsorted(candidates)], strict=True):
        if min(rows - rows_binned, len(values) - rows) >= fewest:
            edges.append(edge)
            rows_binned = rows
    if not edges:
        nearest_to_half = 1 + np.abs(rows_below[1:] - len(values) / 2).argmin()
        edges.append(distinct[nearest_to_half])
    return np.array(edges)


def bin_of(values: np.ndarray, edges: np.ndarray | list[float]) -> np.ndarray:
    return np.searchsorted(edges, values, side="right")


def bin_names(edges: np.ndarray | list[float]) -> list[str]:
    """Each bin as an interval, such as `[500, 750)`."""
    texts = ["-inf", *map(number_text, edges), "inf"]
    return [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(texts)]


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _round_edges(values: np.ndarray, distinct: np.ndarray, counts: np.ndarray, bins: int) -> list[float]:
    """Round numbers near the quantiles of a mixture of the values' own distribution and a uniform one."""
    low, high = np.quantile(values, [0.005, 0.995])
    uniform_cdf = ((distinct - low) / (high - low or np.inf)).clip(0, 1)
    cdf = (1 - EQUAL_WIDTH_SHARE) * counts.cumsum() / len(values) + EQUAL_WIDTH_SHARE * uniform_cdf
    # Each edge may lie anywhere between two levels, and so between two of the values.
    levels = (np.arange(1, bins)[:, None] + [-ROUNDING_LEEWAY, ROUNDING_LEEWAY]) / bins
    first, last = cdf.searchsorted(levels).clip(max=len(distinct) - 2).T
    return sorted(set(map(_roundest, distinct[first].tolist(), distinct[last + 1].tolist())))


def _roundest(above: float, at_most: float) -> float:
    """The number with the fewest digits in this range."""
    if above < 0 <= at_most:
        return 0.0
    exact = Decimal(repr(at_most))
    for digits in range(17):
        last_place = Decimal(1).scaleb(exact.adjusted() - digits)
        rounded = float(exact.quantize(last_place, ROUND_FLOOR))
        if rounded > above:
            return rounded
    return at_most
