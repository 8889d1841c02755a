"""Start, extend and label an audit. Each step gives a new state. The library and the service both use them."""

import hashlib
from collections.abc import Iterable

import numpy as np

from reprior.audit.analysis import Analysis
from reprior.audit.estimate import estimate_audit
from reprior.audit.frame import Frame
from reprior.audit.held_labels import held_labels
from reprior.audit.labels import replacement_warnings, with_labels
from reprior.audit.plan import draw_more, should_draw_groups, width_forecast
from reprior.audit.population import Population
from reprior.core.audits import (
    FORMAT_VERSION,
    USUAL_ROWS,
    AuditItem,
    AuditOptions,
    AuditSize,
    AuditState,
    LabelOptions,
    RowLabel,
)
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.ordered import not_for_numbers
from reprior.core.settings import Settings
from reprior.io.cells.categories import in_reading_order
from reprior.io.cells.labels import respellings
from reprior.io.dataset import Dataset
from reprior.io.labels.classes import require_clear_labels
from reprior.io.raters import classes_in
from reprior.survey.sampling import fewest_rows

# After a job, early labels may make the plan for a width this much smaller, and no more.
LEAST_SURPRISE = 0.5


def start(frame: Frame, options: AuditOptions, dataset: Dataset) -> AuditState:
    population = frame.population
    if population.is_number and (options.focus or options.classes):
        raise not_for_numbers("`focus`" if options.focus else "`classes`", "Its audit is of the mean.")
    # Without a job, nothing may have named the classes yet.
    declared = options.classes if population.job else list(dict.fromkeys([*options.classes, *options.focus]))
    classes = _known_classes(population, declared)
    if unknown := [name for name in options.focus if name not in (population.classes if population.job else classes)]:
        raise InvalidInputError("unknown_class", f"`focus` names {quoted(unknown)}. The classes are {quoted(classes)}.")
    state = AuditState(
        classes=classes,
        label_kind=population.label_kind,
        target_rows=len(population),
        by=population.by,
        segments=population.segments.names if population.segments else [],
        focus=options.focus,
        seed=options.seed,
        declared_classes=declared,
        fingerprint=population.fingerprint,
        sheet_key=_sheet_key(population, options),
    )
    if options.random_labels:
        if population.job is None:
            require_clear_labels(dataset.warnings)
        held = held_labels(population, dataset, classes)
        state.is_drawn_by_group = held.are_whole_groups
        state.held_chances = held.chances
        state.warnings = held.warnings
        return _with_items(frame, state, held.items)
    if population.job is None and dataset.labels is not None:
        message = (
            "The dataset holds labels, which this audit does not use, since it cannot know how those rows were picked. "
            "If they were picked at random, start an audit with `random_labels`, and extend that."
        )
        state.warnings = [Notice(code="labels_not_used", message=message)]
    rows = _rows_to_draw(population, state, options)
    state.is_drawn_by_group = should_draw_groups(population, rows)
    return _with_items(frame, state, draw_more(frame, state, rows))


def extend(frame: Frame, state: AuditState, size: AuditSize) -> AuditState:
    return _with_items(frame, state, draw_more(frame, state, _rows_to_draw(frame.population, state, size)))


def label(
    frame: Frame, state: AuditState, labels: Iterable[RowLabel], options: LabelOptions, settings: Settings
) -> AuditState:
    population = frame.population
    known = [*_known_classes(population, state.declared_classes), *population.grades]
    items = with_labels(state, labels, options, known, is_open=population.job is None)
    if not population.is_number:
        settings.enforce("max_classes", len(_named_classes(population, items)), "Classes in the labels")
    warnings = [notice for notice in state.warnings if notice.code != "labels_replaced"]
    warnings += replacement_warnings(state.items, items)
    return _with_items(frame, state.model_copy(update={"warnings": warnings}), items)


def no_target_to_audit() -> InvalidInputError:
    return InvalidInputError(
        "no_target", "A job with a `target_prior` has no target rows to audit. Run it on a target."
    )


def _with_items(frame: Frame, state: AuditState, items: list[AuditItem]) -> AuditState:
    population = frame.population
    classes = _known_classes(population, state.declared_classes)
    if not population.is_number:
        classes += in_reading_order(_named_classes(population, items).difference(classes))
    labeled = sum(bool(item.votes) for item in items)
    changes = {"format_version": FORMAT_VERSION, "classes": classes, "labeled": labeled, "items": items}
    state = state.model_copy(update=changes | {"estimate": None})
    if labeled:
        analysis = Analysis(frame, state)
        state.estimate = estimate_audit(analysis)
        state.classes = analysis.classes
    return state


def _known_classes(population: Population, declared: list[str]) -> list[str]:
    spellings = respellings(declared, population.classes)
    return list(dict.fromkeys([*population.classes, *(spellings.get(name) or name for name in declared)]))


def _named_classes(population: Population, items: list[AuditItem]) -> set[str]:
    labels = {label for item in items for label in item.votes.values()}
    return {name for label in labels for name in classes_in(label, population.label_kind)}


def _sheet_key(population: Population, options: AuditOptions) -> str:
    """Two audits that ask the same of the same rows may share their sheets, and no others."""
    judges = [judge.name for judge in population.judges]
    plan = [population.fingerprint, population.label_kind, population.classes, judges, options.model_dump_json()]
    return hashlib.sha256(repr(plan).encode(errors="replace")).hexdigest()[:10]


def _rows_to_draw(population: Population, state: AuditState, size: AuditSize) -> int:
    if size.width is None:
        return size.rows or USUAL_ROWS
    if size.width > 1 and not population.is_number:
        raise InvalidInputError("invalid_options", "`width` is that of a share's interval, so it is at most 1.")
    forecast = width_forecast(population, state)
    widest = _widest(state)
    if widest is None and population.is_number and population.job is None:
        return USUAL_ROWS  # Only labels can show how much the number varies.
    surprise = 1.0
    if widest is not None:
        if widest <= size.width:
            return 0
        # Where the labels so far gave wider intervals than was foreseen, later ones will too.
        surprise = widest / max(forecast(state.labeled), 1e-9)
        if population.job:
            surprise = max(surprise, LEAST_SURPRISE)
    return max(fewest_rows(forecast, size.width / surprise, len(population)) - len(state.items), 0)


def _widest(state: AuditState) -> float | None:
    """Of the intervals that matter. None if there are none yet."""
    if state.estimate is None:
        return None
    if state.label_kind == "number":
        distribution = state.estimate.target_distribution
        return float(np.ptp(distribution.mean_interval)) if distribution and distribution.mean_interval else None
    intervals = state.estimate.target_prior_interval
    return max((float(np.ptp(intervals[name])) for name in state.focus or intervals), default=None)
