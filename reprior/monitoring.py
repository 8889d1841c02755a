"""One target after another, in this process."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from reprior.api import adapt
from reprior.artifact.model import Model
from reprior.audit.audit import Audit
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import options_from
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.series import Alert, Comparison, Every, Figures, Period, Rule, Rules, SeriesFigures
from reprior.io.splitting import PERIOD_NAMES, period_part, period_rows
from reprior.pipeline.adaptation import Adaptation
from reprior.report import render_series
from reprior.series.alerts import check_rules, review_series
from reprior.series.change import compare_figures, figures_of, label_kind_of, periods_of, require_same_classes


def compare(later: Adaptation | Result, earlier: Adaptation | Result) -> Comparison:
    """Whether each class went up or down from one target to another, allowing for the errors that they share.

    Parameters
    ----------
    later, earlier : Adaptation or Result
        Jobs with the same classes. Those from one model compare most closely.

    Returns
    -------
    Comparison
        `change` has each class's `difference`, its 95% `interval`, and a `direction`: up, down or unclear.
        Grades and numbers have the same for their mean, in `mean_change`.

    Examples
    --------
    >>> reprior.compare(reprior.adapt(model, X_target[150:]), adapted).change["sick"].direction
    'down'
    """
    return compare_figures(_figures(later), _figures(earlier))


class Series:
    """Targets in the order of their periods, with what changed from each to the next.

    Attributes
    ----------
    periods : list of Period
        Each has `target_prior`, its interval, the `verdict`, and the `change` against the period before.
    alerts : list of Alert
        One for each time that a rule's interval came to lie wholly past its threshold.

    Examples
    --------
    >>> series = reprior.Series("wards", [{"class": "sick", "above": 0.3}])
    >>> series.add("2026-02", reprior.adapt(model, X_target[150:]))
    >>> series.add("2026-03", adapted)
    >>> series.periods[-1].change["sick"].direction, [alert.period for alert in series.alerts]
    ('up', ['2026-03'])
    """

    def __init__(self, name: str = "series", rules: Sequence[Mapping[str, Any]] = ()) -> None:
        self.name = name
        self.classes: list[str] = []
        self.rules: list[Rule] = []
        self.alerts: list[Alert] = []
        self._figures: dict[str, Figures] = {}
        self.set_rules(rules)

    @property
    def periods(self) -> list[Period]:
        return periods_of(self._figures, {})

    @property
    def figures(self) -> SeriesFigures:
        """What the service answers for a series."""
        return SeriesFigures(
            name=self.name,
            classes=self.classes,
            label_kind=label_kind_of(self._figures),
            periods=self.periods,
            rules=self.rules,
            alerts=self.alerts,
        )

    def set_rules(self, rules: Sequence[Mapping[str, Any]]) -> None:
        """Each rule is a `class` with `above` or `below`, a `verdict`, or `mean_above` or `mean_below`."""
        checked = options_from({"rules": rules}, Rules).rules
        if self.classes:
            check_rules(checked, self.classes, label_kind_of(self._figures))
        self.rules = checked
        self.alerts = review_series(checked, self._figures, self.alerts, changed=None)

    def add(self, period: str, adapted: Adaptation | Result, audit: Audit | None = None) -> None:
        """Add a period, or replace it. Periods sort as text. An `audit` of it replaces its estimate."""
        figures = _figures(adapted, audit)
        if self.classes:
            kinds = (figures.label_kind, label_kind_of(self._figures))
            require_same_classes(figures.classes, self.classes, "its series", kinds)
        check_rules(self.rules, figures.classes, figures.label_kind)
        self.classes = figures.classes
        self._figures[str(period)] = figures
        self.alerts = review_series(self.rules, self._figures, self.alerts, changed=str(period))

    def add_periods(self, model: Model, rows: Any, date_column: str, every: Every = "month", **options: Any) -> None:
        """Split rows into days, weeks or months, and estimate each. `options` are those of `reprior.adapt`."""
        if every not in PERIOD_NAMES:
            raise InvalidInputError("invalid_options", "`every` must be day, week or month.")
        metadata = options.pop("metadata", None)
        whole = model.read(rows, options_from(options, ReadOptions), metadata)
        for period, positions in period_rows(whole, date_column, every).items():
            self.add(period, adapt(model, period_part(whole, positions), **options))

    def to_frame(self) -> pl.DataFrame:
        """A row for each period and class."""
        return self.figures.to_frame()

    def report(self) -> str:
        """One self-contained HTML page, with a chart for each class."""
        return render_series(self.figures)


def _figures(adapted: Adaptation | Result, audit: Audit | None = None) -> Figures:
    result = adapted if isinstance(adapted, Result) else adapted.result
    return figures_of(result, audit.estimate if audit else None)
