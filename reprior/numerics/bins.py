"""Cut numbers into bins with round edges."""

from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np

MOST_BINS = 20
# Bins of equal counts would leave a long tail in one. This share of the cutting goes by equal widths.
BY_WIDTH = 0.25
# An edge may move by this share of a bin, to become a rounder number.
LEEWAY = 0.15
FEWEST_ROWS = 5


def bin_edges(values: np.ndarray) -> np.ndarray:
    """Where each bin but the first begins. No bin is empty, and there are two unless all values are equal."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return np.empty(0)
    size = int(np.clip(1.3 * len(values) ** (1 / 3), 2, MOST_BINS))
    below = np.r_[0, counts.cumsum()]
    if len(distinct) <= size:
        candidates = distinct[1:].tolist()
    else:
        low, high = np.quantile(values, [0.005, 0.995])
        spread = ((distinct - low) / (high - low or np.inf)).clip(0, 1)
        levels = (1 - BY_WIDTH) * below[1:] / len(values) + BY_WIDTH * spread
        windows = (np.arange(1, size)[:, None] + [-LEEWAY, LEEWAY]) / size
        ends = distinct[levels.searchsorted(windows).clip(max=len(distinct) - 2) + np.arange(2)]
        candidates = sorted({_roundest(*pair) for pair in ends.tolist()})

    edges = list[float]()
    taken = 0
    fewest = max(FEWEST_ROWS, len(values) / size / 10)
    for edge, rows in zip(candidates, below[distinct.searchsorted(candidates)], strict=True):
        if min(rows - taken, len(values) - rows) >= fewest:
            edges = [*edges, edge]
            taken = rows
    return np.array(edges or [distinct[1 + np.abs(below[1:-1] - len(values) / 2).argmin()]])


def bin_of(values: np.ndarray, edges: np.ndarray | list[float]) -> np.ndarray:
    return np.searchsorted(edges, values, side="right")


def bin_names(edges: np.ndarray | list[float]) -> list[str]:
    """Such as `[500, 750)`."""
    texts = ["-inf", *map(number_text, edges), "inf"]
    return [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(texts)]


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _roundest(above: float, at_most: float) -> float:
    """The number with the fewest digits in this range."""
    if above < 0 <= at_most:
        return 0.0
    exact = Decimal(repr(at_most))
    for digits in range(17):
        if (rounded := float(exact.quantize(Decimal(1).scaleb(exact.adjusted() - digits), ROUND_FLOOR))) > above:
            return rounded
    return at_most
