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
from reprior.report.plots import Axis, Timeline, confusions, trend_of

STYLE = files("reprior.report").joinpath("templates/report.css").read_text(encoding="utf-8")
STYLE_HASH = f"'sha256-{base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()}'"
CONTENT_SECURITY_POLICY = f"default-src 'none'; style-src {STYLE_HASH}; base-uri 'none'; form-action 'none'"
MOST_CLASSES = 120
HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render_report(
    result: Result,
    options: JobOptions | None = None,
    audit: AuditEstimate | None = None,
    heading: Heading | None = None,
) -> str:
    """A page with no script, that loads nothing."""
    return (
        _templates()
        .get_template("report.html")
        .render(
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
    )


def render_series(series: SeriesFigures) -> str:
    """Classes with a rule come first, and of very many, those that moved most."""
    ruled = {rule.class_name for rule in series.rules}

    def moved(name: str) -> float:
        shares = [period.target_prior.get(name, 0) for period in series.periods] or [0]
        return max(shares) - min(shares) if len(series.classes) > FEW_CLASSES else 0

    shown = sorted(series.classes, key=lambda name: (name not in ruled, -moved(name)))[:MOST_CLASSES]
    if series.label_kind != "class":  # A number's mean stands in for its bins.
        shown = [name for name in series.classes if series.label_kind == "ordinal" or name in ruled][:MOST_CLASSES]
    return _templates().get_template("series.html").render(series=series, classes=shown, date=datetime.now(UTC))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("reprior.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=_visible,
    )
    templates.globals |= {
        "style": STYLE,
        "policy": CONTENT_SECURITY_POLICY,
        "verdicts": VERDICTS,
        "Axis": Axis,
        "Timeline": Timeline,
        "allows_for_drift": allows_for_drift,
        "confusions": confusions,
        "furthest_off": furthest_off,
        "most_changed": most_changed,
        "trend_of": trend_of,
    }
    templates.filters |= {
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
    }
    return templates


def _visible(value: object) -> object:
    """Users' text may hold control characters, and marks that turn the text around them back to front."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return HIDDEN.sub(lambda match: ascii(match[0])[1:-1], str(value)) if is_text else value
