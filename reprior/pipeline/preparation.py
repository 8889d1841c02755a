"""Turn a job's datasets into what its method works on."""

from collections.abc import MutableMapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from reprior.assessment.ordered import labels_beyond
from reprior.core.errors import Notice
from reprior.features.tensors import Tensors
from reprior.features.units import columns_to_leave_out, refuse_other_scales, without_columns
from reprior.inference.repeats import groups_of_copies
from reprior.inference.residuals import ClassMoments
from reprior.io.cells.categories import in_reading_order
from reprior.io.dataset import Dataset
from reprior.io.joining import joined_groups
from reprior.learners.base import stacked
from reprior.learners.devices import choose_device
from reprior.learners.planning import Plan, make_plan
from reprior.learners.regression.planning import with_regression
from reprior.learners.views.plain import View, squashed
from reprior.methods.training_run import TrainingRun
from reprior.numerics.gram import at_most
from reprior.pipeline.labelling import labelling_of
from reprior.pipeline.resolving import Job
from reprior.training.progress import ProgressMeter
from reprior.training.rows import Labeled
from reprior.training.trainer import Trainer

# Training's cost, in the units of a view's.
TRAINING_COST = 10
# Labelled target rows together weigh up to a third of the source, and each at most this many source rows.
MOST_TARGET_WEIGHT = 8
# Of each side, to compare the columns' scales on.
SCALE_ROWS = 20_000
# These tell what our own learners make of a column. A user's classifier reads it in its own way.
OF_OUR_FEATURES = (
    "constant_column",
    "empty_column",
    "date_column",
    "id_column",
    "many_categories",
    "new_missing_values",
    "missing_markers",
)


class Prepared(NamedTuple):
    run: TrainingRun
    warnings: list[Notice]
    columns_left_out: dict[str, str]


def prepare(job: Job, progress: ProgressMeter, checkpoints: MutableMapping[str, bytes]) -> Prepared:
    source = job.source
    target = job.target
    target_labeled = job.target_labeled
    options = job.options
    settings = job.settings
    classifier = job.classifier
    assert source is not None
    labelling = labelling_of(source, target_labeled)
    classes = labelling.classes
    by_appearance = labelling.by_appearance
    scale = labelling.scale
    codes = np.array([by_appearance.index(name) for name in classes])
    roles = {"source": source, "target_labeled": target_labeled, "target": target}
    datasets = {role: data for role, data in roles.items() if data is not None}
    device = choose_device(settings.device)
    if classifier:
        from reprior.wrapping.planning import plan_for  # It loads pandas, which other jobs do without.

        plan = plan_for(classifier, [*datasets.values()], by_appearance, options, device)
    else:
        plan = make_plan([*datasets.values()], by_appearance, options, settings, device)
    if scale:
        positions = tuple(scale.positions[classes.index(name)] for name in by_appearance)
        plan = with_regression(plan, positions, scale.is_number, options, device)
    tensors = {role: Tensors(plan.schema, data, plan.tokenizer) for role, data in datasets.items()}

    rows = _labeled(labelling.labels[: len(source)], 0)
    if left_out := _on_another_scale(tensors, rows, can_leave_out=classifier is None):
        plan = replace(plan, schema=without_columns(plan.schema, left_out))
        tensors = {role: Tensors(plan.schema, data, plan.tokenizer) for role, data in datasets.items()}
    if target_labeled is not None:
        extra = _labeled(labelling.labels[len(source) :], len(source))
        is_random = options.target_labeled_sampling == "random"
        weight = np.clip(len(rows) / (3 * len(extra)), 1, MOST_TARGET_WEIGHT)
        # Rows that someone chose to label are not typical of their class, so they only train.
        # But a class that the source lacks has no other rows to be measured on.
        are_typical = is_random | ~np.isin(extra.labels, rows.labels)
        rows = rows.extended(
            Labeled(extra.rows, extra.labels, extra.weights * weight, extra.estimation_weights * are_typical)
        )

    total = sum(len(part.dataset) for part in tensors.values())
    views = _compute_views(plan, list(tensors.values()), progress)
    target_rows = slice(total - len(target or ()), total)
    trainer = Trainer(views, target_rows, codes, options.seed, progress, checkpoints, labelling.values)
    groups = joined_groups([*datasets.values()])
    if groups is None:
        groups = _copies(views[plan.representation], target_rows.start)
    warnings = [notice for notice in _warnings(source, tensors) if not (classifier and notice.code in OF_OUR_FEATURES)]
    warnings += plan.warnings
    run = TrainingRun(classes, rows, plan, options, trainer, len(source), groups, job.one_population, scale=scale)
    if source.domains is not None:
        names = source.domains.gather(rows.rows[rows.rows < len(source)])
        listed = in_reading_order(names.unique())
        domains = names.replace_strict(listed, range(len(listed)), return_dtype=pl.Int64).to_numpy()
        run = replace(run, domain_names=listed, domains=domains)
    if scale and labelling.values is not None:
        given = labelling.values[rows.rows[rows.rows >= len(source)]]
        warnings += labels_beyond(given, scale, "labels in target_labeled")
    return Prepared(run, warnings, left_out)


def _on_another_scale(tensors: dict[str, Tensors], rows: Labeled, can_leave_out: bool) -> dict[str, str]:
    source = tensors["source"]
    if "target" not in tensors or source.schema.kind not in ("table", "array"):
        return {}
    sample = rows.take(at_most(np.arange(len(rows)), SCALE_ROWS))
    labels = np.unique(sample.labels, return_inverse=True)[1]
    features = squashed(source.plain_features[sample.rows]).astype(float)
    moments = ClassMoments.of_rows(features, labels, labels.max() + 1)
    target = squashed(at_most(tensors["target"].plain_features, SCALE_ROWS))
    if can_leave_out:
        return columns_to_leave_out(source.plain_schema, target, moments.means, moments.variances)
    reason = "Your classifier takes it, so it cannot be left out."
    refuse_other_scales(source.plain_schema, target, moments.means, moments.variances, reason)
    return {}


def _copies(features: np.ndarray, first_target_row: int) -> np.ndarray | None:
    """Groups of equal rows, so that no fold is scored on a row that it was trained on, and none counts twice."""
    labelled, target = np.split(features, [first_target_row])
    found = groups_of_copies(labelled, target), groups_of_copies(target, labelled)
    if all(groups is None for groups in found):
        return None
    first, second = (
        np.arange(len(x)) if own is None else own for x, own in zip((labelled, target), found, strict=True)
    )
    return np.r_[first, second + len(first)]


def _labeled(labels: np.ndarray, first_row: int) -> Labeled:
    rows = np.flatnonzero(labels >= 0)
    return Labeled(rows + first_row, labels[rows], np.ones(len(rows)), np.ones(len(rows)))


def _compute_views(plan: Plan, parts: list[Tensors], progress: ProgressMeter) -> dict[View, np.ndarray]:
    views = dict.fromkeys([*(learner.view for learner in [*plan.pool, plan.single]), plan.representation])
    cost = sum(view.cost for view in views)
    rows = sum(len(part.dataset) for part in parts)
    progress.begin(cost / (cost + TRAINING_COST), cost * rows)

    def compute(view: View, part: Tensors) -> np.ndarray:
        units = view.cost * len(part.dataset)
        values = view.compute(part, lambda done: progress.show("preparing", min(done, 1) * units))
        progress.advance("preparing", units)
        return values

    return {view: stacked([compute(view, part) for part in parts]) for view in views}


def _warnings(source: Dataset, tensors: dict[str, Tensors]) -> list[Notice]:
    def told(role: str, part: Tensors) -> list[Notice]:
        notices = part.dataset.warnings + part.warnings
        if role == "source":
            notices = source.summary.warnings + [notice for notice in part.warnings if notice.code == "unreadable_text"]
        return [Notice(code=notice.code, message=f"In the {role}: {notice.message}") for notice in notices]

    return [notice for role, part in tensors.items() for notice in told(role, part)]
