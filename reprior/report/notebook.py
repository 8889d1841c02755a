"""A result, an audit or a series as a piece of HTML for a notebook, whose own page it must leave alone."""

import re
from functools import cache, singledispatch

from reprior.core.answers import Job
from reprior.core.audits import AuditedPriors, AuditState
from reprior.core.errors import Notice
from reprior.core.results import Priors, Result
from reprior.core.series import SeriesFigures
from reprior.report.page import MOST_CLASSES, STYLE, render_report, render_series, templates
from reprior.report.summaries import summary_of

SCOPE = "reprior-view"
# Jupyter's own rules for tables and pictures would reach in.
OWN_STYLE = """
body { margin: 0; padding: 12px; overflow-x: auto; }
table { table-layout: auto; color: inherit; }
tbody tr:nth-child(n) { background: none; }
svg { max-width: none; height: revert-layer; }
summary { margin-top: 12px; color: var(--blue); cursor: pointer; }
"""


@singledispatch
def view_of(figures: object) -> str | None:
    """None where there is nothing to chart. The notebook then shows the summary."""
    return None


@view_of.register
def _of_result(result: Result) -> str:
    return _embedded(render_report(result), charts=1)


@view_of.register
def _of_job(job: Job) -> str | None:
    return view_of(job.result)


@view_of.register
def _of_series(series: SeriesFigures) -> str | None:
    return _embedded(render_series(series), charts=3) if series.periods else None


@view_of.register
def _of_shares(shares: Priors | AuditedPriors) -> str:
    return _shares_view(summary_of(shares)[0], shares, getattr(shares, "warnings", []))


@view_of.register
def _of_audit(audit: AuditState) -> str:
    warnings = audit.warnings + (audit.estimate.warnings if audit.estimate else [])
    return _shares_view(summary_of(audit)[0], audit.estimate, list(dict.fromkeys(warnings)), len(audit.items))


def _shares_view(heading: str, shares: Priors | AuditedPriors | None, warnings: list[Notice], drawn: int = 0) -> str:
    template = templates().get_template("notebook.html")
    page = template.render(heading=heading, shares=shares, warnings=warnings, drawn=drawn, most_classes=MOST_CLASSES)
    return _embedded(page, charts=2)


def _embedded(page: str, charts: int) -> str:
    """A page's body, folded away after its first charts. Users' text in it is escaped, so no pattern here meets it."""
    body = page.partition("<body>")[2].rpartition("</body>")[0]
    # An id would stand in the notebook once for each view, and might be one of its own.
    body = re.sub(r"\s*\n\s*", "\n", body).replace(' id="', ' data-id="')
    sections = re.split(r"(?=<section\b)", body)
    charted = [position for position, section in enumerate(sections, 1) if "<svg" in section]
    if len(charted) > charts:
        shown = charted[charts - 1]
        body = f"{''.join(sections[:shown])}<details><summary>The rest</summary>{''.join(sections[shown:])}</details>"
    # Without the last two classes, Jupyter would set what stands between two dollar signs as a formula.
    return f'<div class="{SCOPE} tex2jax_ignore mathjax_ignore"><style>{_scoped_style()}</style>{body}</div>'


@cache
def _scoped_style() -> str:
    """The report's rules, each of which then holds only inside a view."""
    style = re.sub(r"(?s)/\*.*?\*/|@page\s*\{[^}]*\}", "", STYLE + OWN_STYLE)
    style = re.sub(r"([^{}]+)\{", lambda rule: _scoped_selectors(rule[1].strip()) + "{", style)
    return " ".join(style.split())


def _scoped_selectors(selectors: str) -> str:
    if selectors.startswith("@"):
        return selectors
    selectors = re.sub(r"#([\w-]+)", r'[data-id="\1"]', selectors)
    names = map(str.strip, selectors.split(","))
    return ",".join(f".{SCOPE}" if name in (":root", "body") else f".{SCOPE} {name}" for name in names)
