"""The schema and the learners of a job that has a classifier of the user's own."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import torch

from reprior.artifact.wrapped import Wrapped, WrappedGraphs
from reprior.core.classifiers import ClassifierDescription
from reprior.core.options import JobOptions
from reprior.features.binding import bind_columns, match_classes, picture_schema
from reprior.features.choices import is_pictures
from reprior.features.columns import Feature
from reprior.features.feed import Feed
from reprior.features.own_cells import read_own_numbers
from reprior.features.schema import ImageSchema, Schema, TableSchema, table_schema, vector_schema
from reprior.io.cells.categories import in_reading_order
from reprior.io.columns import FEATURE_TYPES, Column, with_vector_entries
from reprior.io.dataset import Dataset
from reprior.io.table import Table, name_key
from reprior.learners.base import Learner
from reprior.learners.planning import Plan, PlannedRound
from reprior.learners.views.embeddings import Tokens
from reprior.learners.views.plain import Pixels, Squashed, View
from reprior.learners.views.thumbnails import Thumbnails
from reprior.numerics.gram import at_most
from reprior.wrapping.estimators import with_margin_for_each_class
from reprior.wrapping.learners import FLOORS, Clones, CrossFitted, Fitted, WrappedScores
from reprior.wrapping.live import LiveEstimators
from reprior.wrapping.networks import NetworkClassifier
from reprior.wrapping.own import OwnClassifier
from reprior.wrapping.pretrained import HubOutputs, TextClassifier, hub_classifier
from reprior.wrapping.row_forms import RowForm

# Our own features only serve the diagnosis here, so a text's words get fewer columns than for a learner.
WORD_BUCKETS = 256
# An export is checked on this many rows of each dataset.
SAMPLE_ROWS = 250


def plan_for(
    own: OwnClassifier, datasets: list[Dataset], classes: list[str], options: JobOptions, device: torch.device
) -> Plan:
    """The first of the `datasets` is the source."""
    source = datasets[0]
    description = own.description
    columns = bind_columns(description, source.summary, options.by)
    if description.is_fitted and not description.classes:  # A network or a booster, whose outputs are in sorted order.
        description = description.model_copy(update={"classes": in_reading_order(classes)})
    if description.hub:
        return _hub_plan(description, columns, classes, device)

    form = None if own.graph else RowForm.of(source, columns, own.estimator, description.is_fitted)
    schema = _schema(description, source, columns, form, sum(map(len, datasets)))
    plan = partial(Plan, schema, features=_representation(schema), classifier=description.name or "graph")

    def prefit_plan(wrapped: Wrapped) -> Plan:
        pool = _prefit_pool(WrappedScores(wrapped), description, classes, device)
        return plan(pool, single=pool[0], wrap=lambda fits: wrapped)

    if own.graph is not None and description.signature:
        feed = Feed(
            signature=description.signature,
            columns=columns,
            pixel_mean=description.pixel_mean,
            pixel_std=description.pixel_std,
        )
        return prefit_plan(WrappedGraphs.of(feed, {0: own.graph}))

    assert form is not None
    estimator = with_margin_for_each_class(own.estimator)
    samples = [dataset.take(at_most(np.arange(len(dataset)), SAMPLE_ROWS)) for dataset in datasets]
    sample = form.stacked([form.rows(dataset) for dataset in samples])
    if isinstance(estimator, torch.nn.Module):
        estimator = NetworkClassifier.of(estimator, sample, device, options.effort)
    live = partial(LiveEstimators, str(description.name), form, schema, sample=sample)
    if description.is_fitted:
        return prefit_plan(live({0: estimator}))

    # The calibration of `auto` undoes class weights anyway. The methods that retrain depend on them.
    clones = Clones(estimator, form, classes, resample=options.method != "auto")
    pool: list[Learner] = [CrossFitted(view=clones, device=device, floor=floor) for floor in FLOORS]
    return plan(
        pool,
        single=pool[0],
        students=pool,
        rounds=(PlannedRound(ratio=1, steps=1),),
        wrap=lambda fits: live({fit: clones.fits[fit] for fit in fits}),
    )


def _hub_plan(
    description: ClassifierDescription, columns: list[str] | None, classes: list[str], device: torch.device
) -> Plan:
    encoder = hub_classifier(description.hub, description.takes, tuple(description.outputs or ()), device)
    schema: Schema
    if isinstance(encoder, TextClassifier):
        schema = TableSchema(features=[], texts=columns or [], verbatim_texts=True)
        tokenizer = encoder.tokenizer
        view = HubOutputs(encoder, Tokens("tokens_0", padding=0))
    else:
        schema = encoder.schema
        tokenizer = None
        view = HubOutputs(encoder, Pixels(encoder.schema))
    pool = _prefit_pool(view, description, classes, device)
    return Plan(schema, pool, single=pool[0], tokenizer=tokenizer, classifier=description.name)


def _prefit_pool(
    view: View, description: ClassifierDescription, classes: list[str], device: torch.device
) -> list[Learner]:
    learner = partial(
        Fitted,
        columns=tuple(match_classes(description.classes, classes)),
        outputs=len(description.classes),
        score_type=description.score_type,
        is_whole_view=isinstance(view, WrappedScores),
    )
    return [learner(view, device, floor=floor) for floor in FLOORS]


def _schema(
    description: ClassifierDescription, source: Dataset, columns: list[str] | None, form: RowForm | None, rows: int
) -> Schema:
    if isinstance(source.content, Table) and columns:
        return _table_schema(source.content, _described_columns(source, form), columns)
    shape = source.summary.shape
    if description.signature and shape and is_pictures(shape):
        schema = picture_schema(description.signature.inputs[0], shape)
        assert schema is not None
        return schema
    return vector_schema(source.content, rows)


def _described_columns(source: Dataset, form: RowForm | None) -> Iterator[Column]:
    """Codes such as 01 count as numbers if the estimator gets numbers, so that a file is diagnosed as its frame is."""
    numbers = {reader.name for reader in form.readers if reader.dtype.kind in "iuf"} if form else set()
    typed = set(map(name_key, source.options.column_types))
    for column in with_vector_entries(source.summary.columns or ()):
        is_code = column.type == "category" and column.name in numbers and name_key(column.name) not in typed
        yield column.model_copy(update={"type": "number"}) if is_code and not column.first_word else column


def _table_schema(table: Table, columns: Iterable[Column], names: list[str]) -> TableSchema:
    """`names` are the columns that the classifier takes. Those that make no feature of ours are only passed on."""
    used = [column for column in columns if column.name in names and column.type in FEATURE_TYPES]
    schema = table_schema(table, used or [Column(name=name, type="text") for name in names], with_encoder=False)
    schema.features = [_for_classifier(feature, table) for feature in schema.features]
    schema.passed = [name for name in dict.fromkeys(names) if name not in schema.columns]
    return schema


def _for_classifier(feature: Feature, table: Table) -> Feature:
    if feature.type == "words":
        return feature.model_copy(update={"width": WORD_BUCKETS})
    if feature.type == "number" and table.find(feature.name):
        values, _ = read_own_numbers(table, [feature.name])
        values = values[~np.isnan(values)]
        if len(values) and not (values % 1).any():
            # A form proposes the centre, and the classifier may take only whole numbers, or only the codes it knows.
            nearest = values[np.abs(values - feature.center).argmin()]
            return feature.model_copy(update={"center": float(nearest)})
    return feature


def _representation(schema: Schema) -> View:
    if isinstance(schema, ImageSchema):
        return Thumbnails(schema)
    return Squashed(schema.blank_row()["features"].shape[1])
