"""A result, an audit or a series in a few lines of text."""

from collections.abc import Iterable, Mapping
from functools import singledispatch

from reprior.core.answers import Job
from reprior.core.audits import AuditedPriors, AuditEstimate, AuditState
from reprior.core.errors import Notice, quoted
from reprior.core.results import Priors, Result
from reprior.core.series import Change, Comparison, PeriodPart, SeriesFigures
from reprior.report.figures import amount, amount_span, count, percent, points, span
from reprior.report.finding import finding_of, is_estimated, is_given

MOST_CLASSES = 6


@singledispatch
def summary_of(figures: object) -> list[str]:
    """A heading, and then indented lines."""
    raise TypeError(f"{type(figures).__name__} has no summary.")


@summary_of.register
def _of_priors(priors: Priors) -> list[str]:
    return ["Estimate of the target's proportions", *_shares(priors), *_warnings(priors.warnings)]


@summary_of.register
def _of_result(result: Result) -> list[str]:
    lines = [f"Result: {finding_of(result).headline}"]
    if result.label_kind == "number":
        lines += _mean(result)
    elif is_given(result) or is_estimated(result):
        lines += _mean(result) + _shares(result)
    return lines + _segments(result.segments) + _warnings(result.warnings)


@summary_of.register
def _of_job(job: Job) -> list[str]:
    failure = [f"  {job.error.message}"] if job.error else []
    return [f"Job {job.id}: {job.state}", *failure, *(_of_result(job.result) if job.result else [])]


@summary_of.register
def _of_audited_priors(priors: AuditedPriors) -> list[str]:
    heading = f"Estimate from the labels of {count(priors.labeled)} of {count(priors.rows)} rows"
    return [heading, *_mean(priors), *_shares(priors)]


@summary_of.register
def _of_audit_estimate(estimate: AuditEstimate) -> list[str]:
    return _of_audited_priors(estimate) + _segments(estimate.segments) + _warnings(estimate.warnings)


@summary_of.register
def _of_audit(audit: AuditState) -> list[str]:
    name = " ".join(filter(None, ["Audit", getattr(audit, "id", None)]))
    heading = f"{name}: {count(audit.labeled)} of {count(audit.target_rows)} rows are labelled."
    lines = [heading]
    if waiting := sum(item.is_waiting for item in audit.items):
        lines.append(f"  {count(waiting)} drawn rows wait for a label.")
    estimate = audit.estimate
    if estimate is None:
        return lines + _warnings(audit.warnings)
    lines += _mean(estimate)
    if audit.label_kind != "number":
        lines += _shares(estimate)
    return lines + _segments(estimate.segments) + _warnings(audit.warnings + estimate.warnings)


@summary_of.register
def _of_comparison(comparison: Comparison) -> list[str]:
    changes = comparison.change
    largest = _largest({name: abs(change.difference) for name, change in changes.items()})
    lines = ["Comparison", *(f"  {quoted([name])}: {_share_change(changes[name])}" for name in largest)]
    lines += _rest(changes)
    if mean := comparison.mean_change:
        lines.append(f"  mean: {mean.direction}, {amount(mean.difference)} (95% interval {amount_span(mean.interval)})")
    return lines + _warnings(comparison.warnings)


@summary_of.register
def _of_series(series: SeriesFigures) -> list[str]:
    # A list of the service's series only counts their periods and alerts.
    periods = getattr(series, "period_count", len(series.periods))
    firing = getattr(series, "firing_alerts", sum(alert.state == "firing" for alert in series.alerts))
    lines = [f"Series {quoted([series.name])}. Periods: {count(periods)}. Alerts that are firing: {count(firing)}."]
    if series.periods:
        latest = series.periods[-1]
        lines += [f"  The latest is {quoted([latest.period])}.", *_mean(latest)]
        if series.label_kind != "number":
            lines += _shares(latest)
    return lines


def _shares(figures: Priors | AuditedPriors | PeriodPart) -> list[str]:
    intervals = figures.target_prior_interval or {}
    changes = (figures.change or {}) if isinstance(figures, PeriodPart) else {}
    lines = []
    for name in _largest(figures.target_prior):
        line = f"  {quoted([name])}: {percent(figures.target_prior[name])}"
        if name in intervals:
            line += f" (95% interval {span(intervals[name])})"
        if name in changes:
            line += f"; change: {changes[name].direction}"
        lines.append(line)
    return lines + _rest(figures.target_prior)


def _largest(values: Mapping[str, float]) -> list[str]:
    """In their own order."""
    largest = sorted(values, key=values.__getitem__, reverse=True)[:MOST_CLASSES]
    return [name for name in values if name in largest]


def _rest(values: Mapping[str, object]) -> list[str]:
    return [f"  and {count(len(values) - MOST_CLASSES)} smaller ones"] if len(values) > MOST_CLASSES else []


def _mean(figures: Result | AuditedPriors | PeriodPart) -> list[str]:
    distribution = figures.target_distribution
    if distribution is None:
        return []
    spread = distribution.standard_deviation
    interval = distribution.mean_interval
    within = f" (95% interval {amount_span(interval, spread)})" if interval else ""
    return [f"  mean: {amount(distribution.mean, spread)}{within}"]


def _share_change(change: Change) -> str:
    return f"{change.direction}, {points(change.difference)} points (95% interval {span(change.interval, points)})"


def _segments(segments: Mapping[str, object] | None) -> list[str]:
    return [f"  Segments: {quoted(segments, 4)}"] if segments else []


def _warnings(warnings: Iterable[Notice]) -> list[str]:
    codes = dict.fromkeys(warning.code for warning in warnings)
    return [f"  Warnings: {', '.join(codes)}"] if codes else []
