"""A result on the terminal. It goes to stdout, and its warnings to stderr."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.table import Column, Table

from reprior.core.audits import AuditedPriors, AuditEstimate, NextItem
from reprior.core.errors import Notice
from reprior.core.results import Result
from reprior.core.series import Change
from reprior.core.terminal import plain_console, print_message, printable
from reprior.report.figures import amount, amount_span, number, percent, points, span
from reprior.report.finding import finding_of, is_estimated, is_given, is_unknown, most_changed, next_step

MOST_CLASSES = 20
MOST_SEGMENT_CLASSES = 3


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
    console = plain_console(stderr=False)
    names = list(estimate.target_prior)
    if estimate.target_distribution is None:
        names.sort(key=estimate.target_prior.__getitem__, reverse=True)
    names = names[:MOST_CLASSES]
    columns = {
        "audited share": [percent(estimate.target_prior[name]) for name in names],
        "95% interval": [span(estimate.target_prior_interval[name]) for name in names],
    }
    console.print(_table(names, columns))
    if estimate.performance:
        scores = [estimate.performance[name] for name in names]
        precisions = [_with_interval(each.precision, each.precision_interval) for each in scores]
        recalls = [_with_interval(each.recall, each.recall_interval) for each in scores]
        console.print(_table(names, {"precision": precisions, "recall": recalls}))
    if estimate.segments:
        console.print(_segments_table(estimate.segments, names[:MOST_SEGMENT_CLASSES]))
    console.print(" ".join(_audit_sentences(estimate)), soft_wrap=True)


def show_item(item: NextItem | None, as_json: bool) -> None:
    if item is None:
        print_message("No row is free.")
    elif as_json:
        print(item.model_dump_json())
    else:
        for name, value in {"row": item.row, **item.columns}.items():
            print(printable(f"{name}: {'' if value is None else value}"))


def _with_interval(share: float | None, interval: tuple[float, float] | None) -> str:
    return f"{percent(share)} ({span(interval)})" if interval else percent(share)


def _mean_of(priors: AuditedPriors) -> str:
    distribution = priors.target_distribution
    if distribution is None:
        return ""
    spread = distribution.standard_deviation
    mean = amount(distribution.mean, spread)
    return f"{mean} ({amount_span(distribution.mean_interval, spread)})" if distribution.mean_interval else mean


def _segments_table(segments: dict[str, AuditedPriors], classes: list[str]) -> Table:
    """A row for each segment's mean, or else for each of its classes."""
    table = Table(
        Column("segment", overflow="fold"), "labels", Column(overflow="fold"), "estimate", box=box.SIMPLE_HEAD
    )
    for name, part in segments.items():
        figures = {each: _with_interval(part.target_prior[each], part.target_prior_interval[each]) for each in classes}
        if part.target_distribution:
            figures = {"mean": _mean_of(part)}
        for subject, figure in figures.items():
            table.add_row(printable(name), str(part.labeled), printable(subject), figure)
    return table


def _audit_sentences(estimate: AuditEstimate) -> Iterator[str]:
    if estimate.agrees_with_job is None:
        yield f"{estimate.labeled:,} of {estimate.rows:,} rows are labelled. The intervals are 95%."
    else:
        verdict = "agree with" if estimate.agrees_with_job else "refute"
        yield f"The {estimate.labeled} labels {verdict} the job's proportions."
    if estimate.target_distribution:
        yield f"The mean is {_mean_of(estimate)}."
    elif estimate.accuracy is not None:
        yield f"The accuracy is {_with_interval(estimate.accuracy, estimate.accuracy_interval)}."
    if agreement := estimate.agreement:
        alpha = "" if agreement.alpha is None else f", and Krippendorff's alpha is {agreement.alpha:.2f}"
        yield f"The raters differ on {len(agreement.disputed_rows):,} rows{alpha}."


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
