"""All that follows from a series' periods."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from reprior.core.ordered import LabelKind
from reprior.core.results import Advice
from reprior.core.series import Alert, Comparison, Figures, Period, Rule, Trend
from reprior.series.alerts import review_series
from reprior.series.change import compare_figures, label_kind_of, periods_of


class History:
    """Each part is worked out when it is first asked for."""

    def __init__(self, figures: Mapping[str, Figures]) -> None:
        self._figures = figures

    @cached_property
    def periods(self) -> list[Period]:
        return periods_of(self._figures, {})

    @property
    def classes(self) -> list[str]:
        return list(self.periods[-1].target_prior) if self.periods else []

    @property
    def label_kind(self) -> LabelKind:
        return label_kind_of(self._figures)

    @property
    def trend(self) -> dict[str, Trend] | None:
        return None

    @property
    def mean_trend(self) -> Trend | None:
        return None

    def advice(self, width: float | None = None) -> Advice | None:
        return None

    def compare(self, period: str, other: str) -> Comparison:
        return compare_figures(self._figures[period], self._figures[other])

    def review(self, rules: Sequence[Rule], alerts: Sequence[Alert], changed: str | None) -> list[Alert]:
        return review_series(rules, self._figures, alerts, changed)
