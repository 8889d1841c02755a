"""Start, extend and label an audit. Each step gives a new state. The library and the service both use them."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from reprior.audit.estimate import estimate_audit
from reprior.audit.labels import with_labels
from reprior.audit.plan import draw_more, expected_width, rows_for_width
from reprior.audit.population import Population
from reprior.core.audits import USUAL_ROWS, AuditItem, AuditOptions, AuditSize, AuditState, RowLabel
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import not_for_numbers
from reprior.core.settings import Settings
from reprior.io.cells.categories import in_reading_order
from reprior.numerics.bins import number_text


def start(population: Population, options: AuditOptions, target_labels: pl.Series | None) -> AuditState:
    classes = population.result.classes
    if options.focus and population.is_number:
        raise not_for_numbers("`focus`", "Its audit is of the mean.")
    if unknown := [name for name in options.focus if name not in classes]:
        raise InvalidInputError("unknown_class", f"`focus` names {quoted(unknown)}. The classes are {quoted(classes)}.")
    state = AuditState(
        classes=classes,
        label_kind=population.result.label_kind,
        target_rows=len(population),
        focus=options.focus,
        seed=options.seed,
    )
    if not options.random_labels:
        return extend(population, state, options)
    if target_labels is None:
        raise InvalidInputError("no_labels", "The job's target has no labels. Leave `random_labels` out, to draw rows.")
    rows = target_labels.is_not_null().arg_true()
    labels = map(number_text, target_labels.gather(rows)) if population.is_number else target_labels.gather(rows)
    labelled = zip(rows, population.ids.gather(rows), labels, strict=True)
    chance = len(rows) / len(population)
    return _with(population, state, [AuditItem(row=r, id=name, chance=chance, label=k) for r, name, k in labelled])


def extend(population: Population, state: AuditState, size: AuditSize) -> AuditState:
    focus = [population.result.classes.index(name) for name in state.focus]
    rows = size.rows or USUAL_ROWS
    if size.width and size.width > 1 and not population.is_number:
        raise InvalidInputError("invalid_options", "`width` is that of a share's interval, so it is at most 1.")
    if size.width:
        # Where the labels so far gave wider intervals than the model led one to expect, later ones will too.
        surprise = _widest(state) / max(expected_width(population, state.labeled, focus), 1e-9) if state.estimate else 1
        rows = max(rows_for_width(population, size.width / max(surprise, 0.5), focus) - len(state.items), 0)
        rows = rows * (not state.estimate or _widest(state) > size.width)
    items = draw_more(population, population.from_file(state.items), rows, focus, state.seed)
    return _with(population, state, population.to_file(items))


def label(
    population: Population,
    state: AuditState,
    labels: Iterable[RowLabel],
    new_classes: Iterable[str],
    settings: Settings,
) -> AuditState:
    if population.is_number:
        return _with(population, state, with_labels(state.items, labels, None))
    grades = population.result.label_scale.grades if population.result.label_scale else []
    items = with_labels(state.items, labels, [*population.result.classes, *grades, *new_classes])
    settings.enforce("max_classes", len({item.label for item in items} - {None}), "Classes in the labels")
    return _with(population, state, items)


def _with(population: Population, state: AuditState, items: list[AuditItem]) -> AuditState:
    labels = [item.label for item in items if item.label is not None]
    known = population.result.classes
    classes = known if population.is_number else known + in_reading_order(set(labels).difference(known))
    estimate = estimate_audit(population, population.from_file(items), classes)
    return state.model_copy(update={"classes": classes, "labeled": len(labels), "items": items, "estimate": estimate})


def _widest(state: AuditState) -> float:
    if state.label_kind == "number" and state.estimate and state.estimate.target_distribution:
        return float(np.ptp(state.estimate.target_distribution.mean_interval or 0))
    intervals = state.estimate.target_prior_interval if state.estimate else {}
    return max(float(np.ptp(intervals[name])) for name in state.focus or intervals)


def no_target_to_audit() -> InvalidInputError:
    return InvalidInputError(
        "no_target", "A job with a `target_prior` has no target rows to audit. Run it on a target."
    )
