"""The tables in a result, an audit or a series, as data frames."""

from collections.abc import Iterable, Mapping
from functools import singledispatch
from typing import Any

import polars as pl
from pydantic import BaseModel

from reprior.core.answers import Job
from reprior.core.audits import AuditedPriors, AuditEstimate, AuditState, SegmentComparison
from reprior.core.errors import NotFoundError
from reprior.core.ordered import Distribution, TargetDistribution
from reprior.core.results import Priors, Result
from reprior.core.series import Comparison, SeriesFigures

Row = dict[str, Any]
Frames = dict[str, pl.DataFrame]
SHARES = ("target_prior", "target_prior_interval", "target_counts", "target_counts_interval")


@singledispatch
def frames_of(figures: object) -> Frames:
    """The main table comes first. The others are there only where they have rows."""
    raise TypeError(f"{type(figures).__name__} has no tables.")


@frames_of.register
def _of_priors(priors: Priors) -> Frames:
    return {"proportions": priors.to_frame()} | _frames(warnings=map(_cells, priors.warnings))


@frames_of.register
def _of_result(result: Result) -> Frames:
    segments = {"segments": result.segments_frame()} if result.segments else {}
    performance = result.estimated_performance
    rounds = result.rounds.tried if result.rounds else []
    left_out = result.columns_left_out or {}
    others = _frames(
        performance=_keyed("class", performance.per_class if performance else None),
        quantiles=_quantiles(result.target_distribution, result.source_distribution),
        correction=_by_key("class", result.correction),
        evaluation=_by_key("class", result.evaluation),
        group_counts=_by_key("class", result.group_counts),
        confusion_matrix=_confusions(result),
        backtest=_by_class_within("domain", result.backtest.domains if result.backtest else None),
        moved_columns=map(_cells, result.diagnosis.moved_columns if result.diagnosis else []),
        columns_left_out=[{"column": name, "reason": reason} for name, reason in left_out.items()],
        rounds=[row for tried in rounds for row in _by_key("learner", tried)],
        pseudo_labels=_keyed("class", result.pseudo_labels.per_class if result.pseudo_labels else None),
        intermediate=_by_key("class", result.intermediate),
        transfer=_by_key("model", result.transfer),
    )
    return _of_priors(result) | segments | others


@frames_of.register
def _of_job(job: Job) -> Frames:
    if job.result is None:
        raise NotFoundError("no_output", "This answer holds no result. Get the job once it has succeeded.")
    return _of_result(job.result)


@frames_of.register
def _of_audited_priors(priors: AuditedPriors) -> Frames:
    return _frames(proportions=_by_key("class", priors, SHARES), quantiles=_quantiles(priors.target_distribution))


@frames_of.register
def _of_audit_estimate(estimate: AuditEstimate) -> Frames:
    disputed = estimate.agreement.disputed_rows if estimate.agreement else []
    return _of_audited_priors(estimate) | _frames(
        segments=_by_class_within("segment", estimate.segments),
        performance=_keyed("class", estimate.performance),
        disputed_rows=[{"row": row} for row in disputed],
        warnings=map(_cells, estimate.warnings),
    )


@frames_of.register
def _of_audit(audit: AuditState) -> Frames:
    columns: dict[str, Any] = {"row": int, "id": str, "chance": float, "label": str, "skipped": bool}
    items = pl.DataFrame([item.model_dump(include=set(columns)) for item in audit.items], columns)
    ratings = [
        {"row": item.row, "rater": rater, "label": label}
        for item in audit.items
        for rater, label in item.raters.items()
    ]
    estimate = _of_audit_estimate(audit.estimate) if audit.estimate else {}
    warnings = [*audit.warnings, *(audit.estimate.warnings if audit.estimate else [])]
    return {"items": items} | estimate | _frames(ratings=ratings, warnings=map(_cells, dict.fromkeys(warnings)))


@frames_of.register
def _of_comparison(comparison: Comparison) -> Frames:
    of_population = comparison.population_change if isinstance(comparison, SegmentComparison) else None
    return _frames(
        change=_keyed("class", comparison.change),
        mean_change=map(_cells, filter(None, [comparison.mean_change])),
        population_change=_keyed("class", of_population),
        warnings=map(_cells, comparison.warnings),
    )


@frames_of.register
def _of_series(series: SeriesFigures) -> Frames:
    segments = [
        {"period": period.period} | row
        for period in series.periods
        for row in _by_class_within("segment", period.segments)
    ]
    return {"periods": series.to_frame()} | _frames(
        segments=segments,
        trend=_keyed("class", series.trend),
        mean_trend=map(_cells, filter(None, [series.mean_trend])),
        rules=map(_cells, series.rules),
        alerts=map(_cells, series.alerts),
    )


def _frames(**tables: Iterable[Row]) -> Frames:
    listed = {name: list(rows) for name, rows in tables.items()}
    return {name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in listed.items() if rows}


def _cells(model: BaseModel) -> Row:
    """Its single values and intervals, and those of its parts."""
    fields = type(model).model_fields
    return {
        column: cell
        for name, field in fields.items()
        for column, cell in _columns(field.alias or name, getattr(model, name)).items()
    }


def _columns(name: str, value: Any) -> Row:
    """`recall_interval` gives `recall_low` and `recall_high`. A null gives none, and so is null in its frame."""
    if isinstance(value, BaseModel):
        return {f"{name}_{column}": cell for column, cell in _cells(value).items()}
    if isinstance(value, tuple):
        stem = name.removesuffix("interval")
        return {f"{stem}low": value[0], f"{stem}high": value[1]}
    return {} if value is None or isinstance(value, dict | list) else {name: value}


def _keyed(key: str, models: Mapping[str, BaseModel] | None) -> list[Row]:
    return [{key: name} | _cells(model) for name, model in (models or {}).items()]


def _by_key(key: str, model: BaseModel | None, only: Iterable[str] | None = None) -> list[Row]:
    """A row for each key of the model's own mappings, such as each class. Its single values are in every row."""
    if model is None:
        return []
    rows: dict[str, Row] = {}
    for field in only or type(model).model_fields:
        mapping = getattr(model, field)
        for name, value in mapping.items() if isinstance(mapping, Mapping) else ():
            rows.setdefault(name, {key: name}).update(_columns(field, value))
    shared = {} if only else _cells(model)
    return [row | shared for row in rows.values()]


def _by_class_within(key: str, parts: Mapping[str, BaseModel] | None) -> list[Row]:
    return [{key: name} | row for name, part in (parts or {}).items() for row in _by_key("class", part)]


def _quantiles(target: TargetDistribution | None, source: Distribution | None = None) -> list[Row]:
    if target is None:
        return []
    rows = []
    for level, value in target.quantiles.items():
        row = {"level": float(level), "target": value}
        row |= _columns("target_interval", (target.quantile_intervals or {}).get(level))
        rows.append(row | _columns("source", source.quantiles[level] if source else None))
    return rows


def _confusions(result: Result) -> list[Row]:
    return [
        {"true": true, "predicted": predicted, "rows": cell}
        for true, cells in zip(result.classes, result.confusion_matrix or [], strict=False)
        for predicted, cell in zip(result.classes, cells, strict=False)
    ]
