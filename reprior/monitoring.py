"""One target after another, in this process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from reprior.api import adapt
from reprior.artifact.model import Model
from reprior.audit.audit import Audit
from reprior.core.audits import AuditEstimate
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import options_from
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.series import Alert, Comparison, Every, Figures, Period, Rule, Rules, SeriesFigures
from reprior.io.splitting import PERIOD_NAMES, PeriodParts, period_rows
from reprior.pipeline.adaptation import Adaptation
from reprior.report import render_series
from reprior.series.alerts import check_rules, review_series
from reprior.series.change import compare_figures, figures_of, label_kind_of, periods_of, require_same_classes
from reprior.series.labels import Audited, are_same_rows, check_replacement, period_figures, skipped_periods
from reprior.series.rows import digest_of, digests_of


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


class Split(NamedTuple):
    """The periods of a file that were estimated, and those that were left as they are."""

    added: list[str]
    skipped: list[str]


@dataclass
class _Entry:
    """What a period's figures are made of."""

    job: Figures
    rows_digest: str | None
    # Each audit of the rows, with the figures of the job that it came with.
    audits: dict[Audit, Figures]
    # The audits' estimates, as they were when the figures were last made.
    counted: list[AuditEstimate | None] = field(default_factory=list)

    @property
    def estimates(self) -> list[AuditEstimate | None]:
        return [audit.estimate for audit in self.audits]

    @property
    def figures(self) -> Figures:
        audited = [Audited(audit.estimate, job) for audit, job in self.audits.items() if audit.estimate]
        return period_figures(self.job, audited)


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
        self._alerts: list[Alert] = []
        self._entries: dict[str, _Entry] = {}
        self._figures: dict[str, Figures] = {}
        self.set_rules(rules)

    @property
    def periods(self) -> list[Period]:
        self._take_new_labels()
        return periods_of(self._figures, {})

    @property
    def alerts(self) -> list[Alert]:
        self._take_new_labels()
        return self._alerts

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
        self._take_new_labels()
        self.rules = checked
        self._alerts = review_series(checked, self._figures, self._alerts, changed=None)

    def add(
        self, period: str, adapted: Adaptation | Result, audit: Audit | None = None, *, replace: bool = False
    ) -> None:
        """Add a period, or replace it. Periods sort as text.

        The labels of an `audit` of its rows count, also those that it gets later. Give it also if the job learned from
        it. A job with the same rows keeps the period's labels. One that would drop them raises ConflictError, unless
        `replace` is set.
        """
        target = adapted.target if isinstance(adapted, Adaptation) else None
        digest = None if target is None else digest_of(target)
        self._add(str(period), _figures(adapted), digest, audit, replace)

    def add_periods(
        self,
        model: Model,
        rows: Any,
        date_column: str,
        every: Every = "month",
        *,
        replace: bool = False,
        **options: Any,
    ) -> Split:
        """Split rows into days, weeks or months, and estimate each. `options` are those of `reprior.adapt`.

        Without `replace`, the periods that exist are left as they are, and the answer names them in `skipped`.
        """
        if every not in PERIOD_NAMES:
            raise InvalidInputError("invalid_options", "`every` must be day, week or month.")
        metadata = options.pop("metadata", None)
        whole = model.read(rows, options_from(options, ReadOptions), metadata)
        periods = period_rows(whole, date_column, every)
        skipped = skipped_periods(periods, self._entries, replace)
        wanted = {period: positions for period, positions in periods.items() if period not in skipped}
        parts = PeriodParts(whole, wanted)
        for period, digest in digests_of(whole, wanted).items():
            adapted = adapt(model, parts.part(period), **options)
            self._add(period, _figures(adapted), digest, None, replace)
        return Split(list(wanted), skipped)

    def to_frame(self) -> pl.DataFrame:
        """A row for each period and class."""
        return self.figures.to_frame()

    def report(self) -> str:
        """One self-contained HTML page, with a chart for each class."""
        return render_series(self.figures)

    def _add(self, period: str, job: Figures, digest: str | None, audit: Audit | None, replace: bool) -> None:
        if self.classes:
            kinds = (job.label_kind, label_kind_of(self._figures))
            require_same_classes(job.classes, self.classes, "its series", kinds)
        check_rules(self.rules, job.classes, job.label_kind)
        self._take_new_labels()
        entry = _Entry(job, digest, {audit: job} if audit else {})
        if earlier := self._entries.get(period):
            # A bare result has no rows to compare.
            is_same_job = digest is None and job == earlier.job
            has_same_rows = is_same_job or audit in earlier.audits or are_same_rows(digest, earlier.rows_digest)
            if has_same_rows:
                entry = _Entry(job, digest or earlier.rows_digest, entry.audits | earlier.audits)
            # The labels that a job learned from go with that job, unless their audit was added too.
            keeps_labels = has_same_rows and entry.figures.audited
            check_replacement(period, has_labels=earlier.figures.audited, keeps_labels=keeps_labels, replace=replace)
        self.classes = job.classes
        self._entries[period] = entry
        self._renew(period)

    def _take_new_labels(self) -> None:
        for period, entry in self._entries.items():
            if entry.estimates != entry.counted:
                self._renew(period)

    def _renew(self, period: str) -> None:
        entry = self._entries[period]
        entry.counted = entry.estimates
        self._figures[period] = entry.figures
        self._alerts = review_series(self.rules, self._figures, self._alerts, changed=period)


def _figures(adapted: Adaptation | Result) -> Figures:
    return figures_of(adapted if isinstance(adapted, Result) else adapted.result)
