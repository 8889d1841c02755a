"""Numbers as text. Rounding never turns a little into none, or nearly all into all."""

from collections.abc import Callable, Sequence

MISSING = "–"


def percent(share: float | None) -> str:
    if share is None:
        return MISSING
    if 0 < share < 0.01:
        return "<0.01%" if share < 0.0001 else f"{share:.2%}"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-9 else f"{share:.1%}"


def number(value: float | None) -> str:
    if value is None:
        return MISSING
    return count(value) if abs(value) >= 100 else f"{value:.2f}" if abs(value) >= 0.1 or not value else f"{value:.2g}"


def count(value: float) -> str:
    return f"{value:,.0f}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def span(bounds: Sequence[float], write: Callable[[float], str] = percent) -> str:
    return f"{write(bounds[0])} to {write(bounds[1])}"


def points(change: float) -> str:
    """A change of a share, in percentage points."""
    return f"{100 * change:+.{2 if abs(change) < 0.01 else 1}f}".replace("-", "−")
