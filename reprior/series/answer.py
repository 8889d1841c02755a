"""A series as the routes and the library show it."""

from collections.abc import Sequence

from reprior.core.series import Alert, Rules, SeriesFigures
from reprior.series.history import History
from reprior.series.order import in_period_order


def series_figures(
    name: str, history: History, rules: Rules, alerts: Sequence[Alert], width: float | None = None
) -> SeriesFigures:
    return SeriesFigures(
        name=name,
        classes=history.classes,
        label_kind=history.label_kind,
        periods=history.periods,
        trend=history.trend,
        mean_trend=history.mean_trend,
        advice=history.advice(width),
        rules=rules.rules,
        webhook=rules.webhook,
        alerts=by_period(alerts),
    )


def by_period(alerts: Sequence[Alert]) -> list[Alert]:
    """The order in which they fired depends on that in which the jobs ended."""
    places = {period: place for place, period in enumerate(in_period_order({str(alert.period) for alert in alerts}))}
    return sorted(alerts, key=lambda alert: (places[str(alert.period)], alert.message))
