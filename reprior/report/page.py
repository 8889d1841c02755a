"""Fill the templates."""

import base64
import hashlib
from functools import cache, partial
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from reprior.core.audits import AuditEstimate
from reprior.core.options import JobOptions
from reprior.core.results import Result
from reprior.report import figures
from reprior.report.finding import (
    FEW_CLASSES,
    VERDICTS,
    allows_for_drift,
    finding_of,
    furthest_off,
    is_doubtful,
    is_estimated,
    is_given,
    most_changed,
)
from reprior.report.plots import Axis, confusions

STYLE = files("reprior.report").joinpath("templates/report.css").read_text(encoding="utf-8")
STYLE_HASH = f"'sha256-{base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()}'"
CONTENT_SECURITY_POLICY = f"default-src 'none'; style-src {STYLE_HASH}; base-uri 'none'; form-action 'none'"
MOST_CLASSES = 120


def render_report(result: Result, options: JobOptions | None = None, audit: AuditEstimate | None = None) -> str:
    """A page with no script, that loads nothing."""
    return (
        _templates()
        .get_template("report.html")
        .render(
            result=result,
            options=options,
            audit=audit,
            finding=finding_of(result),
            classes=most_changed(result, MOST_CLASSES),
            detailed=most_changed(result, FEW_CLASSES),
            given=is_given(result),
            estimated=is_estimated(result),
            doubtful=is_doubtful(result),
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("reprior.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "style": STYLE,
        "policy": CONTENT_SECURITY_POLICY,
        "verdicts": VERDICTS,
        "Axis": Axis,
        "allows_for_drift": allows_for_drift,
        "confusions": confusions,
        "furthest_off": furthest_off,
        "most_changed": most_changed,
    }
    templates.filters |= {
        "percent": figures.percent,
        "number": figures.number,
        "rows": figures.count,
        "p_value": figures.p_value,
        "percent_span": figures.span,
        "number_span": partial(figures.span, write=figures.number),
        "rows_span": partial(figures.span, write=figures.count),
    }
    return templates
