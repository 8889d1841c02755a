"""Fill the templates."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from functools import cache, partial
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reprior.core.audits import AuditEstimate
from reprior.core.naming import Heading
from reprior.core.options import JobOptions
from reprior.core.results import Result
from reprior.core.series import SeriesFigures
from reprior.io.cells.ordered_labels import grade_scale
from reprior.report import figures
from reprior.report.finding import (
    FEW_CLASSES,
    VERDICTS,
    allows_for_drift,
    finding_of,
    furthest_off,
    is_corrected_in_part,
    is_doubtful,
    is_estimated,
    is_given,
    is_unknown,
    most_changed,
    next_step,
)
from reprior.report.plots import Axis, Timeline, confusions, limits_of, points_of, trend_of

STYLE = files("reprior.report").joinpath("templates/report.css").read_text(encoding="utf-8")
_STYLE_DIGEST = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
STYLE_HASH = f"'sha256-{_STYLE_DIGEST}'"
CONTENT_SECURITY_POLICY = f"default-src 'none'; style-src {STYLE_HASH}; base-uri 'none'; form-action 'none'"
MOST_CLASSES = 120
MOST_SEGMENTS = 20
# Control characters, and the marks that turn the text around them back to front.
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render_report(
    result: Result,
    options: JobOptions | None = None,
    audit: AuditEstimate | None = None,
    heading: Heading | None = None,
) -> str:
    """A page with no script, that loads nothing."""
    template = templates().get_template("report.html")
    return template.render(
        result=result,
        options=options,
        audit=audit,
        heading=heading,
        finding=finding_of(result),
        classes=most_changed(result, MOST_CLASSES),
        detailed=most_changed(result, FEW_CLASSES),
        given=is_given(result),
        estimated=is_estimated(result),
        next_step=next_step(result),
        unknown=is_unknown(result),
        in_part=is_corrected_in_part(result),
        doubtful=is_doubtful(result),
    )


def render_series(series: SeriesFigures) -> str:
    counts_by_rank = series.label_kind == "ordinal" and not grade_scale(series.classes, series.classes).grade_values
    template = templates().get_template("series.html")
    classes = _charted_classes(series)[:MOST_CLASSES]
    has_mean = series.label_kind in ("ordinal", "number")
    return template.render(
        series=series,
        classes=classes,
        # None stands for the mean.
        subjects=[None, *classes] if has_mean else classes,
        shown_segments=_shown_segments(series),
        counts_by_rank=counts_by_rank,
        date=datetime.now(UTC),
    )


def _charted_classes(series: SeriesFigures) -> list[str]:
    """Grades keep their order. Classes with a rule come first, and then, of very many, those that moved most."""
    if series.label_kind == "ordinal":
        return series.classes
    with_rule = {rule.class_name for rule in series.rules}
    if series.label_kind == "number":
        # The chart of the mean stands in for the bins.
        return [name for name in series.classes if name in with_rule]
    classes = series.classes
    if len(classes) > FEW_CLASSES:
        classes = sorted(classes, key=lambda name: -_share_range(series, name))
    return sorted(classes, key=lambda name: name not in with_rule)


def _shown_segments(series: SeriesFigures) -> list[str]:
    """Of the latest period: those with an alert, and then the largest."""
    segments = (series.periods[-1].segments if series.periods else None) or {}
    with_alert = {alert.segment for alert in series.alerts if alert.state == "firing"}
    return sorted(segments, key=lambda name: (name not in with_alert, -segments[name].rows))[:MOST_SEGMENTS]


def _share_range(series: SeriesFigures, name: str) -> float:
    shares = [period.target_prior.get(name, 0) for period in series.periods]
    return max(shares, default=0) - min(shares, default=0)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("reprior.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.globals |= {
        "style": STYLE,
        "policy": CONTENT_SECURITY_POLICY,
        "verdicts": VERDICTS,
        "Axis": Axis,
        "Timeline": Timeline,
        "allows_for_drift": allows_for_drift,
        "confusions": confusions,
        "counted": _counted,
        "furthest_off": furthest_off,
        "limits_of": limits_of,
        "most_changed": most_changed,
        "points_of": points_of,
        "trend_of": trend_of,
    }
    environment.filters |= {
        "percent": figures.percent,
        "number": figures.number,
        "rows": figures.count,
        "p_value": figures.p_value,
        "points": figures.points,
        "amount": figures.amount,
        "amount_span": figures.amount_span,
        "points_span": partial(figures.span, write=figures.points),
        "percent_span": figures.span,
        "number_span": partial(figures.span, write=figures.number),
        "rows_span": partial(figures.span, write=figures.count),
        "total": _total,
        "total_span": lambda ends, result: figures.span(ends, write=partial(_total, result=result)),
    }
    return environment


def _counted(result: Result, in_rows: str) -> str:
    """The heading of a column of the target's counts."""
    return f"Sum of {result.target_weighting.column}" if result.target_weighting else in_rows


def _total(value: float, result: Result) -> str:
    """Weights may be in so large a unit that whole numbers would hide their sums."""
    return figures.number(value) if result.target_weighting else figures.count(value)


def _visible(value: object) -> object:
    """Write the invisible characters in users' text as escapes, such as \\x00."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))
