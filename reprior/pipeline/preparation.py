"""Turn a job's datasets into what its method works on."""

from collections.abc import MutableMapping

import numpy as np
import polars as pl

from reprior.core.errors import Notice
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.features.tensors import Tensors
from reprior.io.cells.categories import in_reading_order
from reprior.io.dataset import Dataset
from reprior.io.joining import joined_groups
from reprior.learners.base import stacked
from reprior.learners.devices import choose_device
from reprior.learners.planning import Plan, make_plan
from reprior.learners.views.plain import View
from reprior.methods.training_run import TrainingRun
from reprior.training.progress import ProgressMeter
from reprior.training.rows import Labeled
from reprior.training.trainer import Trainer
from reprior.wrapping.own import OwnClassifier

# Training's cost, in the units of a view's.
TRAINING_COST = 10
# Labelled target rows together weigh up to a third of the source, and each at most this many source rows.
MOST_TARGET_WEIGHT = 8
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


def prepare(
    source: Dataset,
    target: Dataset | None,
    target_labeled: Dataset | None,
    options: JobOptions,
    settings: Settings,
    progress: ProgressMeter,
    checkpoints: MutableMapping[str, bytes],
    classifier: OwnClassifier | None = None,
) -> tuple[TrainingRun, list[Notice]]:
    assert source.labels is not None
    labels = [data.labels for data in (source, target_labeled) if data is not None and data.labels is not None]
    by_appearance = pl.concat(labels).drop_nulls().unique(maintain_order=True).to_list()
    classes = in_reading_order(by_appearance)
    codes = np.array([by_appearance.index(name) for name in classes])
    roles = {"source": source, "target_labeled": target_labeled, "target": target}
    datasets, device = {role: data for role, data in roles.items() if data is not None}, choose_device(settings.device)
    if classifier:
        from reprior.wrapping.planning import plan_for  # It loads pandas, which other jobs do without.

        plan = plan_for(classifier, [*datasets.values()], by_appearance, options, device)
    else:
        plan = make_plan([*datasets.values()], by_appearance, options, settings, device)
    tensors = {role: Tensors(plan.schema, data, plan.tokenizer) for role, data in datasets.items()}

    rows, counts = _labeled(source, classes, 0), None
    if target_labeled is not None:
        extra, is_random = _labeled(target_labeled, classes, len(source)), options.target_labeled_sampling == "random"
        weight = np.clip(len(rows) / (3 * len(extra)), 1, MOST_TARGET_WEIGHT)
        # Rows that someone chose to label are not typical of their class, so they only train.
        # But a class that the source lacks has no other rows to be measured on.
        are_typical = is_random | ~np.isin(extra.labels, rows.labels)
        rows = rows.extended(
            Labeled(extra.rows, extra.labels, extra.weights * weight, extra.estimation_weights * are_typical)
        )
        counts = np.bincount(extra.labels, minlength=len(classes)) if is_random else None

    total = sum(len(part.dataset) for part in tensors.values())
    views = _compute_views(plan, list(tensors.values()), progress)
    trainer = Trainer(views, slice(total - len(target or ()), total), codes, options.seed, progress, checkpoints)
    groups = joined_groups([part.dataset for part in tensors.values()])
    warnings = [notice for notice in _warnings(source, tensors) if not (classifier and notice.code in OF_OUR_FEATURES)]
    warnings += plan.warnings
    return TrainingRun(classes, rows, plan, options, trainer, len(source), groups, counts), warnings


def _labeled(dataset: Dataset, classes: list[str], first_row: int) -> Labeled:
    assert dataset.labels is not None
    codes = dataset.labels.replace_strict(classes, range(len(classes)), default=None, return_dtype=pl.Int64)
    rows = np.flatnonzero(codes.is_not_null().to_numpy())
    return Labeled(rows + first_row, codes.drop_nulls().to_numpy(), np.ones(len(rows)), np.ones(len(rows)))


def _compute_views(plan: Plan, parts: list[Tensors], progress: ProgressMeter) -> dict[View, np.ndarray]:
    views = dict.fromkeys([*(learner.view for learner in [*plan.pool, plan.single]), plan.representation])
    cost, rows = sum(view.cost for view in views), sum(len(part.dataset) for part in parts)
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
