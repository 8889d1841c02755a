"""One target after another, in this process."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import polars as pl

from reprior.audit.audit import Audit, check_same_target
from reprior.audit.series_entries import FORMAT_VERSION, Entry, PeriodAudit, SavedSeries, read_series
from reprior.core.audits import AuditEstimate, AuditOptions, AuditSize, AuditState
from reprior.core.errors import InvalidInputError, NotFoundError, quoted
from reprior.core.files import write_whole
from reprior.core.keywords import options_from, takes_fields
from reprior.core.ordered import Labels
from reprior.core.read_options import ReadOptions
from reprior.core.results import Advice, Result
from reprior.core.series import Alert, Comparison, Every, Figures, Period, Rule, Rules, SeriesFigures, Trend
from reprior.core.viewable import Viewable
from reprior.io.splitting import PERIOD_NAMES, PeriodParts, period_rows
from reprior.report import render_series
from reprior.series.answer import by_period, series_figures
from reprior.series.change import compare_figures
from reprior.series.figures import figures_of
from reprior.series.history import History
from reprior.series.joining import Members, check_new_rules, require_audit_fits, require_job_fits
from reprior.series.labels import are_same_rows, check_replacement, skipped_periods
from reprior.series.order import in_period_order
from reprior.series.rows import digest_of, digests_of

if TYPE_CHECKING:
    from reprior.artifact.model import Model
    from reprior.pipeline.adaptation import Adaptation

# Beside the jobs of splits, a series holds on to the rows of this many, to draw audits from.
KEPT_JOBS = 12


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


class Series(Viewable):
    """Jobs and audits in the order of their periods. Each period learns from its own labels and the earlier ones.

    Attributes
    ----------
    periods : list of Period
        Each has `target_prior`, its interval, its number of `labels`, its `change` against the period before, and
        with `by` the same for its `segments`.
    trend : dict of class to Trend, or None
        How far each class has moved, and `since` which period.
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
        self.rules: list[Rule] = []
        self._alerts: list[Alert] = []
        self._entries: dict[str, Entry] = {}
        self._jobs: dict[str, Adaptation] = {}
        self._single_jobs = deque[str]()
        self._figures: dict[str, Figures] = {}
        # By period: its audits' estimates, as they were when its figures were made.
        self._counted: dict[str, list[AuditEstimate | None]] = {}
        self._unreviewed: set[str] = set()
        self._history = History({})
        self.set_rules(rules)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. To give a period more labels, add its job or its audit again, and call `audit`."""
        saved = read_series(path)
        series = cls(saved.name)
        series.rules = saved.rules
        series._alerts = saved.alerts
        for period, entry in saved.periods.items():
            series._entries[period] = Entry.of(entry)
            series._renew(period)
        series._history = History(series._figures)
        series._unreviewed.clear()
        return series

    @property
    def classes(self) -> list[str]:
        return self._reviewed().classes

    @property
    def periods(self) -> list[Period]:
        return list(self._reviewed().periods)

    @property
    def trend(self) -> dict[str, Trend] | None:
        return self._reviewed().trend

    @property
    def alerts(self) -> list[Alert]:
        self._reviewed()
        return by_period(self._alerts)

    @property
    def figures(self) -> SeriesFigures:
        """What the service answers for a series."""
        return self.figures_for(None)

    def figures_for(self, width: float | None) -> SeriesFigures:
        """The same, with the advice for this width."""
        history = self._reviewed()
        return series_figures(self.name, history, Rules(rules=self.rules), self._alerts, _checked_width(width))

    def advice(self, width: float | None = None) -> Advice | None:
        """How many more labels the latest period needs for intervals of this width. None if it has them."""
        return self._reviewed().advice(_checked_width(width))

    def compare(self, period: str, other: str) -> Comparison:
        """One period less any other."""
        history = self._reviewed()
        return history.compare(_one_of(self._figures, period), _one_of(self._figures, other))

    def set_rules(self, rules: Sequence[Mapping[str, Any]]) -> None:
        """Each rule is a `class` with `above` or `below`, a `verdict`, or `mean_above` or `mean_below`.

        With `segment` it watches that value of `by`, and with `*` each of them.
        """
        checked = options_from({"rules": rules}, Rules).rules
        history = self._reviewed()
        check_new_rules(checked, self.rules, self._members())
        self.rules = checked
        self._alerts = history.review(checked, self._alerts, None)

    def add(
        self,
        period: str,
        adapted: Adaptation | Result | Audit | AuditState | None = None,
        audit: Audit | AuditState | None = None,
        *,
        replace: bool = False,
    ) -> None:
        """Add a period, or replace it. Periods sort by the dates and numbers in their names.

        Parameters
        ----------
        period : str
            Its name, such as 2026-03.
        adapted : Adaptation, Result or Audit
            The period's job, or in place of one an audit from `reprior.measure`, which shows once it has a label.
        audit : Audit, optional
            An audit of the job's rows. Its labels count, also those that it gets later. Give it also if the job
            learned from it.
        replace : bool
            With the same rows, the period keeps its labels. Other rows would drop them, which raises ConflictError
            unless this is set.
        """
        if isinstance(adapted, Audit | AuditState):
            adapted, audit = None, adapted
        if adapted is None and isinstance(audit, Audit):
            adapted = audit.job
        with_rows = None if isinstance(adapted, Result) else adapted
        target = with_rows.target if with_rows else None
        if audit and target is not None:
            check_same_target(audit.state if isinstance(audit, Audit) else audit, target)
        if target is None and isinstance(audit, Audit):
            target = audit.dataset
        period = str(period)
        self._add(period, _entry(adapted, audit, None if target is None else digest_of(target)), replace)
        if with_rows:
            self._keep_job(period, with_rows)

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
        from reprior.api import adapt  # A series of audits needs no torch.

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
            self._add(period, _entry(adapted, None, digest), replace)
            self._jobs[period] = adapted
        return Split(list(wanted), skipped)

    @takes_fields(AuditOptions)
    def audit(self, period: str, rows: int | None = None, **fields: Any) -> Audit:
        """The period's audit, to label or to extend. If it has none, one of `rows` rows is drawn from its job."""
        period = _one_of(self._entries, period)
        entry = self._entries[period]
        fullest = entry.fullest
        if fullest and isinstance(fullest.audit, Audit):
            return fullest.audit
        if period not in self._jobs:
            raise InvalidInputError(
                "no_target",
                f"The series does not hold the rows of {quoted([period])}. Add the same job, or the same audit from "
                "`reprior.measure`, again. The period keeps its labels.",
            )
        audit = self._jobs[period].audit(rows, resume=fullest.state if fullest else None, **fields)
        self._entries[period] = entry.followed_by(_entry(None, audit, None))
        return audit

    def delete_period(self, period: str) -> None:
        period = _one_of(self._entries, period)
        del self._entries[period]
        self._jobs.pop(period, None)
        self._renew(period)

    def to_frame(self) -> pl.DataFrame:
        """A row for each period and class, and with `by` for each segment too."""
        return self.figures.to_frame()

    def report(self, width: float | None = None) -> str:
        """One self-contained HTML page, with a chart for each class. `width` is what its advice aims at."""
        return render_series(self.figures_for(width))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the periods with their labels, the rules and the alerts as JSON. It holds no rows and no model."""
        self._reviewed()
        periods = {period: entry.saved for period, entry in self._entries.items()}
        saved = SavedSeries(
            format_version=FORMAT_VERSION, name=self.name, rules=self.rules, alerts=self._alerts, periods=periods
        )
        write_whole(path, saved.model_dump_json().encode())

    def _add(self, period: str, entry: Entry, replace: bool) -> None:
        self._take_new_labels()
        if entry.job:
            require_job_fits(Labels(entry.job.classes, entry.job.label_kind), self._members(), self.rules)
        else:
            state = entry.audits[0].state
            require_audit_fits(Labels(state.classes, state.label_kind), self._members(), self.rules)
        earlier = self._entries.get(period)
        # An audit with labels of its own, such as those of a file that was corrected, may be meant to stand alone.
        is_correction = replace and entry.job is None and entry.has_labels
        has_same_rows = earlier is not None and _are_of_same_rows(earlier, entry) and not is_correction
        if earlier:
            # The labels that a job learned from go with that job, unless their audit was added too.
            keeps_labels = has_same_rows and (any(earlier.estimates) or entry.has_labels or entry.job is None)
            check_replacement(period, has_labels=earlier.has_labels, keeps_labels=keeps_labels, replace=replace)
        if earlier and has_same_rows:
            entry = earlier.followed_by(entry)
        else:
            self._jobs.pop(period, None)
        self._entries[period] = entry
        self._renew(period)

    def _keep_job(self, period: str, adapted: Adaptation) -> None:
        self._jobs[period] = adapted
        if period in self._single_jobs:
            self._single_jobs.remove(period)
        self._single_jobs.append(period)
        if len(self._single_jobs) > KEPT_JOBS:
            self._jobs.pop(self._single_jobs.popleft(), None)

    def _members(self) -> Members | None:
        if not self._entries:
            return None
        jobs = [entry.job for entry in self._entries.values() if entry.job]
        states = [each.state for entry in self._entries.values() for each in entry.audits]
        members: list[Figures | AuditState] = [*jobs, *states]
        classes = list(dict.fromkeys(name for member in members for name in member.classes))
        return Members(members[0].label_kind, classes, jobs[0].classes if jobs else None)

    def _take_new_labels(self) -> None:
        for period, entry in self._entries.items():
            if entry.estimates != self._counted[period]:
                self._renew(period)

    def _renew(self, period: str) -> None:
        entry = self._entries.get(period)
        self._counted[period] = entry.estimates if entry else []
        self._figures.pop(period, None)
        if figures := entry.figures if entry else None:
            self._figures[period] = figures
        self._unreviewed.add(period)

    def _reviewed(self) -> History:
        """Nothing is worked out until it is asked for, so that adding many periods takes one pass over them."""
        self._take_new_labels()
        if self._unreviewed:
            self._history = History(self._figures, self._history)
            in_order = in_period_order({*self._figures, *self._unreviewed})
            earliest = next(period for period in in_order if period in self._unreviewed)
            self._alerts = self._history.review(self.rules, self._alerts, earliest)
            self._unreviewed.clear()
        return self._history

    def _viewed(self) -> SeriesFigures:
        return self.figures


def _figures(adapted: Adaptation | Result) -> Figures:
    return figures_of(adapted if isinstance(adapted, Result) else adapted.result)


def _entry(adapted: Adaptation | Result | None, audit: Audit | AuditState | None, digest: str | None) -> Entry:
    job = None if adapted is None else _figures(adapted)
    if isinstance(audit, Audit):
        drawn_from = None if audit.job is None else _figures(audit.job)
        return Entry(job, digest, [PeriodAudit(audit, drawn_from)])
    if audit:
        return Entry(job, digest, [PeriodAudit(audit, job)])
    if job is None:
        raise InvalidInputError("invalid_options", "A period needs a job or an audit.")
    return Entry(job, digest)


def _are_of_same_rows(earlier: Entry, later: Entry) -> bool:
    # A bare result or a bare state has no rows to compare.
    is_same_job = later.rows_digest is None and later.job is not None and later.job == earlier.job
    has_same_audit = any(old.is_continued_by(new) for old in earlier.audits for new in later.audits)
    return is_same_job or has_same_audit or are_same_rows(later.rows_digest, earlier.rows_digest)


def _one_of(periods: Mapping[str, Any], period: str) -> str:
    if str(period) not in periods:
        raise NotFoundError("not_found", f"There is no period {quoted([str(period)])}. There are {quoted(periods)}.")
    return str(period)


def _checked_width(width: float | None) -> float | None:
    return options_from({"width": width}, AuditSize).width
