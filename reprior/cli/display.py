"""A result on the terminal. It goes to stdout, and its warnings to stderr."""

from collections.abc import Iterable

from rich import box
from rich.table import Column, Table

from reprior.core.audits import AuditEstimate
from reprior.core.errors import Notice
from reprior.core.results import Result
from reprior.core.series import Change
from reprior.core.terminal import plain_console, print_message, printable
from reprior.report.figures import amount, amount_span, number, percent, points, span
from reprior.report.finding import finding_of, is_estimated, is_given, is_unknown, most_changed, next_step

MOST_CLASSES = 20


def show_warnings(warnings: Iterable[Notice]) -> None:
    for warning in warnings:
        print_message(f"Warning: {warning.message}", "yellow")


def show_result(result: Result) -> None:
    """Where the answer is unknown, that comes before any figure."""
    if is_unknown(result):
        _show_finding(result)
        _show_proportions(result)
    else:
        _show_proportions(result)
        _show_finding(result)


def _show_finding(result: Result) -> None:
    console = plain_console(stderr=False)
    finding = finding_of(result)
    console.print(finding.headline, style="bold", soft_wrap=True)
    for sentence in [*finding.sentences, *filter(None, [next_step(result)])]:
        console.print(printable(sentence), soft_wrap=True)


def _show_proportions(result: Result) -> None:
    console = plain_console(stderr=False)
    console.print(_proportions(result))
    if len(result.classes) > MOST_CLASSES:
        console.print(f"These are the first {MOST_CLASSES} of {len(result.classes)} classes, by how much they changed.")


def _proportions(result: Result) -> Table:
    names = most_changed(result, MOST_CLASSES)
    columns = {"source": [percent(result.source_prior[name]) for name in names]}
    if truth := result.evaluation:
        columns["true target"] = [percent(truth.true_prior[name]) for name in names]
    if not (is_given(result) or is_estimated(result)):
        return _table(names, columns)
    shares = [percent(result.target_prior[name]) for name in names]
    intervals = result.target_prior_interval
    spans = {"95% interval": [span(intervals[name]) for name in names]} if intervals else {}
    if is_unknown(result):
        columns |= spans | {"best guess": shares}
    else:
        columns |= {"given target" if is_given(result) else "estimated target": shares} | spans
    return _table(names, columns | {"weight": [number(result.importance_weights.get(name)) for name in names]})


def show_audit(estimate: AuditEstimate) -> None:
    names = list(estimate.target_prior)
    found = estimate.target_distribution
    names = (names if found else sorted(names, key=estimate.target_prior.__getitem__, reverse=True))[:MOST_CLASSES]
    columns = {
        "audited target": [percent(estimate.target_prior[name]) for name in names],
        "95% interval": [span(estimate.target_prior_interval[name]) for name in names],
    }
    console = plain_console(stderr=False)
    verdict = "agree with" if estimate.agrees_with_job else "refute"
    figure = f"Its accuracy is {percent(estimate.accuracy)} (95% interval {span(estimate.accuracy_interval)})."
    if found and found.mean_interval:
        spread = found.standard_deviation
        figure = f"The mean is {amount(found.mean, spread)} (95% interval {amount_span(found.mean_interval, spread)})."
    console.print(_table(names, columns))
    console.print(f"The {estimate.labeled} labels {verdict} the job's proportions. {figure}", soft_wrap=True)


def show_change(change: dict[str, Change], mean: Change | None, title: str) -> None:
    if mean:
        figures = f"{amount(mean.difference)} (95% interval {amount_span(mean.interval)})"
        text = f"The mean, {title}: {figures}, {mean.direction}."
        plain_console(stderr=False).print(printable(text), soft_wrap=True)
    if not change:
        return
    names = sorted(change, key=lambda name: -abs(change[name].difference))[:MOST_CLASSES]
    columns = {
        f"{printable(title)}, in points": [points(change[name].difference) for name in names],
        "95% interval": [span(change[name].interval, points) for name in names],
        "direction": [str(change[name].direction) for name in names],
    }
    plain_console(stderr=False).print(_table(names, columns))


def _table(names: list[str], columns: dict[str, list[str]]) -> Table:
    headers = (Column(header, justify="right", no_wrap=True) for header in columns)
    table = Table(Column("class", overflow="fold"), *headers, box=box.SIMPLE_HEAD)
    for name, *cells in zip(names, *columns.values(), strict=True):
        table.add_row(printable(name), *cells)
    return table
