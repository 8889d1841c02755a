"""Turn a job's datasets into what its method works on."""

from collections.abc import MutableMapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from reprior.assessment.ordered import labels_beyond
from reprior.core.errors import Notice
from reprior.estimators.row_weights import floored
from reprior.features.cases import case_columns
from reprior.features.schema import TableSchema
from reprior.features.tensors import Tensors
from reprior.inference.repeats import groups_of_copies
from reprior.io.cells.categories import in_reading_order
from reprior.io.dataset import Dataset
from reprior.io.joining import joined_groups
from reprior.learners.base import stacked
from reprior.learners.devices import choose_device
from reprior.learners.planning import Plan, make_plan
from reprior.learners.regression.planning import with_regression
from reprior.learners.views.plain import View
from reprior.methods.training_run import TrainingRun
from reprior.pipeline.label_encoding import EncodedLabels, encode_labels
from reprior.pipeline.left_out import with_all_columns, without_unlike_columns
from reprior.pipeline.resolving import Job
from reprior.pipeline.weighting import labelled_weights, require_weighted_classes
from reprior.training.progress import ProgressMeter
from reprior.training.rows import Labeled
from reprior.training.trainer import Trainer

# For the progress figure: how long training takes, in the units of a view's `cost`.
TRAINING_COST = 10
# Labelled target rows together weigh up to a third of the source, and each at most this many source rows.
MOST_TARGET_WEIGHT = 8
# These warnings say what the built-in learners make of a column. A user's classifier reads it in its own way.
FEATURE_WARNINGS = (
    "constant_column",
    "empty_column",
    "date_column",
    "id_column",
    "many_categories",
    "new_missing_values",
    "missing_markers",
    "values_respelled",
)


class Prepared(NamedTuple):
    run: TrainingRun
    warnings: list[Notice]
    columns_left_out: dict[str, str]


def prepare(job: Job, progress: ProgressMeter, checkpoints: MutableMapping[str, bytes]) -> Prepared:
    source = job.source
    assert source is not None
    encoded = encode_labels(source, job.target_labeled)
    roles = {"source": source, "target_labeled": job.target_labeled, "target": job.target}
    datasets = {role: data for role, data in roles.items() if data is not None}
    plan = _plan(job, list(datasets.values()), encoded)
    if isinstance(plan.schema, TableSchema):
        plan.schema.case_columns = case_columns(source, job.options.by)

    require_weighted_classes(source, encoded.labels[: len(source)], encoded.classes)
    rows = _labeled(source, encoded.labels[: len(source)], 0)
    read_features = with_all_columns if job.classifier else without_unlike_columns
    schema, tensors, left_out = read_features(plan.schema, plan.tokenizer, datasets, rows)
    plan = replace(plan, schema=schema)
    if job.target_labeled is not None:
        extra = _labeled(job.target_labeled, encoded.labels[len(source) :], len(source))
        rows = _with_target_labeled(rows, extra, is_random=job.options.target_labeled_sampling == "random")

    views = _compute_views(plan, list(tensors.values()), progress)
    total = sum(map(len, datasets.values()))
    target = slice(total - len(job.target or ()), total)
    trainer = Trainer(views, target, encoded.codes, job.options.seed, progress, checkpoints, encoded.values)
    groups = joined_groups(list(datasets.values()))
    if groups is None:
        groups = _groups_of_copies(views[plan.representation], target.start)
    run = TrainingRun(
        encoded.classes,
        rows,
        plan,
        job.options,
        trainer,
        len(source),
        groups,
        job.one_population,
        scale=encoded.scale,
        target_weights=None if job.target is None else floored(job.target.weights),
        is_weighted=job.is_weighted,
    )
    if source.domains is not None:
        run = _with_domains(run, source.domains)

    warnings = _reading_warnings(tensors, job.classifier is not None) + plan.warnings
    if encoded.scale and encoded.values is not None:
        warnings += labels_beyond(encoded.values[rows.rows[~run.is_source]], encoded.scale, "labels in target_labeled")
    return Prepared(run, warnings, left_out)


def _plan(job: Job, datasets: list[Dataset], encoded: EncodedLabels) -> Plan:
    device = choose_device(job.settings.device)
    if job.classifier:
        from reprior.wrapping.planning import plan_for  # It loads pandas, which other jobs do without.

        plan = plan_for(job.classifier, datasets, encoded.by_appearance, job.options, device)
    else:
        plan = make_plan(datasets, encoded.by_appearance, job.options, job.settings, device)
    if encoded.scale is None:
        return plan
    positions = tuple(encoded.scale.positions[encoded.classes.index(name)] for name in encoded.by_appearance)
    return with_regression(plan, positions, encoded.scale.is_number, job.options, device)


def _labeled(dataset: Dataset, labels: np.ndarray, first_row: int) -> Labeled:
    rows = np.flatnonzero(labels >= 0)
    weights = labelled_weights(dataset, rows)
    return Labeled(rows + first_row, labels[rows], weights, weights)


def _with_target_labeled(source: Labeled, extra: Labeled, is_random: bool) -> Labeled:
    weight = np.clip(len(source) / (3 * len(extra)), 1, MOST_TARGET_WEIGHT)
    # Rows that someone chose to label are not typical of their class, so they only train.
    # But a class that the source lacks has no other rows to be measured on.
    is_typical = is_random | ~np.isin(extra.labels, source.labels)
    return source.extended(
        replace(extra, weights=extra.weights * weight, estimation_weights=extra.weights * is_typical)
    )


def _with_domains(run: TrainingRun, domains: pl.Series) -> TrainingRun:
    of_rows = domains.gather(run.source.rows[run.is_source])
    names = in_reading_order(of_rows.unique())
    positions = of_rows.replace_strict(names, range(len(names)), return_dtype=pl.Int64).to_numpy()
    return replace(run, domain_names=names, domains=positions)


def _groups_of_copies(features: np.ndarray, first_target_row: int) -> np.ndarray | None:
    """Groups of equal rows, so that no fold is scored on a row that it was trained on, and none counts twice."""
    labelled, target = np.split(features, [first_target_row])
    labelled_groups = groups_of_copies(labelled, target)
    target_groups = groups_of_copies(target, labelled)
    if labelled_groups is None and target_groups is None:
        return None
    if labelled_groups is None:
        labelled_groups = np.arange(len(labelled))
    if target_groups is None:
        target_groups = np.arange(len(target))
    return np.r_[labelled_groups, target_groups + len(labelled)]


def _compute_views(plan: Plan, parts: list[Tensors], progress: ProgressMeter) -> dict[View, np.ndarray]:
    """Each form of the rows that the plan needs, computed once for all the job's rows."""
    views = dict.fromkeys([*(learner.view for learner in [*plan.pool, plan.single]), plan.representation])
    cost = sum(view.cost for view in views)
    rows = sum(len(part.dataset) for part in parts)
    progress.begin(until=cost / (cost + TRAINING_COST), units=cost * rows)

    def compute(view: View, part: Tensors) -> np.ndarray:
        units = view.cost * len(part.dataset)
        values = view.compute(part, lambda done: progress.show("preparing", min(done, 1) * units))
        progress.advance("preparing", units)
        return values

    return {view: stacked([compute(view, part) for part in parts]) for view in views}


def _reading_warnings(tensors: dict[str, Tensors], has_classifier: bool) -> list[Notice]:
    """What reading each dataset warned of, with the dataset's role put in front."""
    warnings = []
    for role, part in tensors.items():
        if role == "source":
            # The source's summary has already looked at its columns, so only its texts can add anything.
            unreadable = [notice for notice in part.warnings if notice.code == "unreadable_text"]
            notices = part.dataset.summary.warnings + unreadable
        else:
            notices = part.dataset.warnings + part.warnings
        warnings += [Notice(code=notice.code, message=f"In the {role}: {notice.message}") for notice in notices]
    return [notice for notice in warnings if not (has_classifier and notice.code in FEATURE_WARNINGS)]
