"""Numbers as text. Rounding never turns a little into none, or nearly all into all."""

import math
from collections.abc import Callable, Sequence

MISSING = "–"


def percent(share: float | None) -> str:
    if share is None:
        return MISSING
    if 0 < share < 0.0001:
        return "<0.01%"
    if 0 < share < 0.01:
        return f"{share:.2%}"
    if 0.9995 <= share < 1 - 1e-9:
        return ">99.9%"
    return f"{share:.1%}"


def number(value: float | None) -> str:
    if value is None:
        return MISSING
    if abs(value) >= 100:
        return count(value)
    if abs(value) >= 0.1 or value == 0:
        return f"{value:.2f}"
    return f"{value:.2g}"


def amount(value: float | None, spread: float = 0) -> str:
    """A label's value: to four digits, or as many more as it takes to show a `spread`."""
    if value is None:
        return MISSING
    size = abs(value) or 1
    if spread:
        size = min(size, 10 * spread)
    if size > 1e-6:
        decimals = max(3 - math.floor(math.log10(size)), 0)
        return f"{value:,.{decimals}f}"
    return f"{value:.4g}"


def count(value: float) -> str:
    return f"{value:,.0f}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def span(bounds: Sequence[float], write: Callable[[float], str] = percent) -> str:
    return f"{write(bounds[0])} to {write(bounds[1])}"


def points(change: float) -> str:
    """A change of a share, in percentage points."""
    decimals = 2 if abs(change) < 0.01 else 1
    return f"{100 * change:+.{decimals}f}".replace("-", "−")


def amount_span(bounds: Sequence[float], spread: float = 0) -> str:
    return span(bounds, lambda value: amount(value, spread))
