"""The schema and the learners of a job that has a classifier of the user's own."""

from functools import partial
from typing import Any

import numpy as np
import torch

from reprior.artifact.wrapped import WrappedGraphs
from reprior.core.classifiers import ClassifierDescription
from reprior.core.options import JobOptions
from reprior.features.binding import bind_columns, match_classes, picture_schema
from reprior.features.choices import is_pictures
from reprior.features.feed import Feed
from reprior.features.schema import ImageSchema, Schema, TableSchema, table_schema, vector_schema
from reprior.io.cells.categories import in_reading_order
from reprior.io.columns import FEATURE_TYPES, Column, with_parts
from reprior.io.dataset import Dataset
from reprior.io.table import Table
from reprior.learners.base import Learner
from reprior.learners.planning import Plan, PlannedRound
from reprior.learners.views.embeddings import Embedding, Tokens
from reprior.learners.views.plain import Pixels, Squashed, View
from reprior.learners.views.thumbnails import Thumbnails
from reprior.numerics.gram import at_most
from reprior.wrapping.learners import FLOORS, Fitted, Refits, Refitted, WrappedScores
from reprior.wrapping.live import LiveEstimators
from reprior.wrapping.networks import NetworkClassifier
from reprior.wrapping.own import OwnClassifier
from reprior.wrapping.pretrained import TextClassifier, hub_classifier
from reprior.wrapping.row_forms import RowForm

# Our own features only serve the diagnosis here, so a text's words share fewer columns than a learner's.
WORD_BUCKETS = 256
# Of each dataset, for checking an export.
SAMPLE_ROWS = 250


def plan_for(
    own: OwnClassifier, datasets: list[Dataset], classes: list[str], options: JobOptions, device: torch.device
) -> Plan:
    """`datasets` begin with the source."""
    source = datasets[0]
    described = own.description
    columns = bind_columns(described, source.summary, options.by)
    if described.is_fitted and not described.classes:  # A network or a booster, whose outputs are in sorted order.
        described = described.model_copy(update={"classes": in_reading_order(classes)})
    if described.hub:
        return _hub_plan(described, columns, classes, device)
    schema = _schema(described, source, columns, sum(map(len, datasets)))
    features = (
        Thumbnails(schema) if isinstance(schema, ImageSchema) else Squashed(schema.blank_row()["features"].shape[1])
    )
    plan = partial(Plan, schema, features=features, classifier=described.name or "graph")
    if own.graph is not None and described.signature:
        feed = Feed(
            signature=described.signature,
            columns=columns,
            pixel_mean=described.pixel_mean,
            pixel_std=described.pixel_std,
        )
        graphs = WrappedGraphs(feed, {0: own.graph})
        pool = _fitted(WrappedScores(graphs), described, classes, device)
        return plan(pool, pool[0], wrap=lambda _: graphs)
    form = RowForm.of(source, columns, own.estimator)
    estimator = own.estimator
    if isinstance(estimator, torch.nn.Module):
        estimator = NetworkClassifier.of(estimator, device, options.effort)
    sample = form.stacked([form.rows(part.take(at_most(np.arange(len(part)), SAMPLE_ROWS))) for part in datasets])
    live = partial(LiveEstimators, str(described.name), form, schema, sample=sample)
    if described.is_fitted:
        pool = _fitted(WrappedScores(live({0: estimator})), described, classes, device)
        return plan(pool, pool[0], wrap=lambda _: live({0: estimator}))
    # `auto` calibrates its class weights away. For the methods that retrain, they are the whole point.
    refits = Refits(estimator, form, classes, resample=options.method != "auto")
    pool = [Refitted(view=refits, device=device, floor=floor) for floor in FLOORS]
    return plan(
        pool, pool[0], pool, (PlannedRound(1, 1),), wrap=lambda fits: live({fit: refits.fits[fit] for fit in fits})
    )


def _hub_plan(
    described: ClassifierDescription, columns: list[str] | None, classes: list[str], device: torch.device
) -> Plan:
    encoder = hub_classifier(described.hub, described.takes, tuple(described.outputs or ()), device)
    schema: Schema
    if isinstance(encoder, TextClassifier):
        schema = TableSchema(features=[], texts=columns or [])
        tokenizer = encoder.tokenizer
        view = Embedding(encoder, Tokens("tokens_0", encoder.padding))
    else:
        schema = encoder.schema
        tokenizer = None
        view = Embedding(encoder, Pixels(encoder.schema))
    pool = _fitted(view, described, classes, device)
    return Plan(schema, pool, pool[0], tokenizer=tokenizer, classifier=described.name)


def _fitted(view: View, described: ClassifierDescription, classes: list[str], device: torch.device) -> list[Learner]:
    fields: dict[str, Any] = {
        "columns": tuple(match_classes(described.classes, classes)),
        "outputs": len(described.classes),
        "score_type": described.score_type,
        "is_whole_view": isinstance(view, WrappedScores),
    }
    return [Fitted(view, device, floor=floor, **fields) for floor in FLOORS]


def _schema(described: ClassifierDescription, source: Dataset, columns: list[str] | None, rows: int) -> Schema:
    content = source.content
    summary = source.summary
    if isinstance(content, Table) and columns:
        used = [
            column
            for column in with_parts(summary.columns or ())
            if column.name in columns and column.type in FEATURE_TYPES
        ]
        schema = table_schema(content, used or [Column(name=name, type="text") for name in columns], with_encoder=False)
        schema.features = [
            f.model_copy(update={"width": WORD_BUCKETS}) if f.type == "words" else f for f in schema.features
        ]
        schema.passed = [name for name in dict.fromkeys(columns) if name not in schema.columns]
        return schema
    if described.signature and summary.shape and is_pictures(summary.shape):
        pictures = picture_schema(described.signature.inputs[0], summary.shape)
        assert pictures is not None
        return pictures
    return vector_schema(content, rows)
