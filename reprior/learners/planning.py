"""Choose the input schema and the learners for a source."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer

from reprior.artifact.wrapped import Wrapped
from reprior.core.catalogue import PIXEL_LEARNERS, VECTOR_LEARNERS, imported
from reprior.core.errors import Notice
from reprior.core.options import JobOptions, LearnerOptions
from reprior.core.settings import Settings
from reprior.features.choices import encoder_for, feature_columns, is_pictures
from reprior.features.columns import read_texts
from reprior.features.legibility import sample_of
from reprior.features.schema import ImageSchema, Schema, scores_schema, table_schema, vector_schema
from reprior.features.tensors import Tensors
from reprior.io.dataset import Dataset
from reprior.io.table import Table
from reprior.learners.base import Learner
from reprior.learners.models.confident_labels import ConfidentLabels
from reprior.learners.models.convolutional import Cnn
from reprior.learners.models.discriminant import Discriminant
from reprior.learners.models.fine_tuned import FineTuned
from reprior.learners.models.given import GivenLabels, GivenScores
from reprior.learners.models.linear import Linear
from reprior.learners.models.perceptrons import Mlp
from reprior.learners.models.ridge import KernelRidge, Ridge
from reprior.learners.models.sparse_linear import SparseLinear, SparseRows
from reprior.learners.models.trees import NO_LIGHTGBM, BoostedTrees, ExtraTrees, has_lightgbm
from reprior.learners.text_encoders import NO_ENCODER, legible_encoder
from reprior.learners.views.embeddings import Embedding, Tokens
from reprior.learners.views.encoders import picture_encoder, text_encoder
from reprior.learners.views.patches import PatchFeatures
from reprior.learners.views.plain import CentredPixels, Features, FlatPixels, Joined, Pixels, Squashed, View

ON_VECTORS: dict[str, type[Learner]] = imported(VECTOR_LEARNERS)
ON_PIXELS: dict[str, type[Learner]] = imported(PIXEL_LEARNERS)
# Pictures are shrunk to this for a learner that starts from scratch.
LONGEST_SIDE = {"resnet18": 128}
USUAL_LONGEST_SIDE = 64
FOLDED = Notice(
    code="columns_folded",
    message="This learner or method needs dense rows, so it saw the sparse columns summed into 256. "
    "The learners `auto` and `linear` see every column.",
)


class PlannedRound(NamedTuple):
    """Shares of the job's `ratio`, and of its students' usual steps."""

    ratio: float
    steps: float
    # After a trial the rounds go on only if it gained more than chance would. After another, if it gained at all.
    is_trial: bool = False


USUAL_ROUNDS = (PlannedRound(1, 0.3, is_trial=True), PlannedRound(1, 1))
PIXEL_ROUNDS = (PlannedRound(0.75, 0.5), PlannedRound(1, 0.7))


@dataclass(frozen=True)
class Plan:
    schema: Schema
    pool: list[Learner]
    # The one learner for a method that retrains with weights.
    single: Learner
    # For `auto`: who learns again from pseudo-labels, and in which rounds.
    students: list[Learner] = field(default_factory=list)
    rounds: tuple[PlannedRound, ...] = USUAL_ROUNDS
    folds: int = 5
    tokenizer: Tokenizer | None = None
    # For a user's own classifier: its name, what the diagnosis sees, and what makes these fits part of the model.
    classifier: str | None = None
    features: View | None = None
    wrap: Callable[[list[int]], Wrapped] | None = None
    warnings: list[Notice] = field(default_factory=list)

    def with_effort(self, effort: float) -> "Plan":
        """A learner that has two roles is still one."""
        changed = {id(learner): replace(learner, effort=effort) for learner in (*self.pool, self.single)}
        pool, students = ([changed[id(learner)] for learner in part] for part in (self.pool, self.students))
        return replace(self, pool=pool, single=changed[id(self.single)], students=students)

    @cached_property
    def representation(self) -> View:
        """The rows as vectors, for the diagnosis and for streams."""
        views = [learner.view for learner in self.pool if type(learner.view) is not Pixels]
        if self.features or views:
            return self.features or views[0]
        assert isinstance(self.schema, ImageSchema)
        return FlatPixels(self.schema)

    @property
    def is_embedding(self) -> bool:
        """Whether the representation is a frozen encoder's, and holds no column as it was uploaded."""
        view = self.representation
        return all(isinstance(part, Embedding) for part in (view.parts if isinstance(view, Joined) else [view]))


def make_plan(
    datasets: list[Dataset], classes: list[str], options: JobOptions, settings: Settings, device: torch.device
) -> Plan:
    """`datasets` begin with the source."""
    source = datasets[0]
    rows = sum(map(len, datasets))
    encoder = encoder_for(source.summary, options, settings)
    warnings = []
    if encoder and source.summary.columns and not options.learner.encoder:
        names = [column.name for column in feature_columns(source.summary, options) if column.type == "text"]
        tables = [data.content for data in datasets if isinstance(data.content, Table)]
        sample = [text for table in tables for name in names for text in sample_of(read_texts(table, name))]
        encoder = legible_encoder(settings.text_encoders, sample)
        warnings = [] if encoder else [NO_ENCODER]
        options = options if encoder else options.model_copy(update={"learner": LearnerOptions()})
    plan = _Planner(source, rows, classes, options, encoder, device, settings.mixed_precision).plan()
    return replace(plan, warnings=plan.warnings + warnings)


@dataclass(frozen=True)
class _Planner:
    source: Dataset
    job_rows: int
    classes: list[str]
    options: JobOptions
    encoder: str | None
    device: torch.device
    mixed_precision: bool

    def plan(self) -> Plan:
        content = self.source.content
        summary = self.source.summary
        if isinstance(content, Table):
            return self._scores(content) if self.source.kind == "scores" else self._table(content)
        if not is_pictures(summary.shape):
            return self._vectors(vector_schema(content, self.job_rows))
        assert summary.shape is not None
        return self._photos(summary.shape) if self.encoder else self._pixels(summary.shape)

    def _make(self, kind: type[Learner], view: View, **more: Any) -> Learner:
        return kind(view, self.device, self.options.effort, mixed_precision=self.mixed_precision, **more)

    def _alone(self, schema: Schema, learner: Learner, folds: int = 5) -> Plan:
        return Plan(schema, [learner], learner, [learner], folds=folds)

    def _vectors(self, schema: Schema) -> Plan:
        width = schema.blank_row()["features"].shape[1]
        view = Squashed(width)
        name = self.options.learner.name
        needs_network = self.options.method in ("one-step", "diw", "dann")
        if schema.kind == "sparse" and name in ("auto", "linear") and not needs_network:
            return replace(self._alone(schema, self._make(SparseLinear, SparseRows())), features=view)
        warnings = [FOLDED] if schema.kind == "sparse" else []
        if name != "auto":
            return replace(self._alone(schema, self._make(ON_VECTORS[name], view)), warnings=warnings)
        kinds: list[type[Learner]] = [Linear, KernelRidge, Mlp, *self._for_columns(width)]
        pool = [self._make(kind, view) for kind in kinds]
        return Plan(schema, pool, pool[2], pool[2:3], warnings=warnings + ([] if has_lightgbm() else [NO_LIGHTGBM]))

    def _for_columns(self, width: int) -> list[type[Learner]]:
        """Learners whose cost or size grows with classes times columns are left out where that is large."""
        classes = len(self.classes)
        kinds: list[type[Learner]] = [Discriminant] if classes * width**2 <= 400_000 else []
        trees: list[type[Learner]] = [BoostedTrees, ExtraTrees] if has_lightgbm() else [ExtraTrees]
        return kinds + (trees if classes <= 100 and classes * width <= 20_000 else [])

    def _table(self, table: Table) -> Plan:
        columns = feature_columns(self.source.summary, self.options)
        schema = table_schema(table, columns, with_encoder=self.encoder is not None)
        if self.encoder is None:
            return self._vectors(schema)
        encoder = text_encoder(self.encoder, self.device)
        embeddings = [Embedding(encoder, Tokens(f"tokens_{i}", encoder.padding)) for i in range(len(schema.texts))]
        width = sum(feature.width for feature in schema.features)
        view = Joined((*embeddings, *([Squashed(width)] if width else [])))
        others = [self._make(kind, Squashed(width)) for kind in self._for_columns(width)] if width else []
        return self._heads(schema, view, embeddings, others, encoder.tokenizer)

    def _photos(self, shape: list[int]) -> Plan:
        assert self.encoder is not None
        encoder = picture_encoder(self.encoder, max(shape[:2]) <= 112, self.device)
        schema = ImageSchema(height=encoder.side, width=encoder.side, channels=3, bits=self.source.summary.bits or 8)
        embedding = Embedding(encoder, Pixels(schema))
        return self._heads(schema, embedding, [embedding], [], None)

    def _heads(
        self,
        schema: Schema,
        view: View,
        embeddings: list[Embedding],
        others: list[Learner],
        tokenizer: Tokenizer | None,
    ) -> Plan:
        pool = [self._make(Linear, view), self._make(KernelRidge, view), self._make(Mlp, view), *others]
        if not self.options.learner.finetune:
            return Plan(schema, pool, pool[0], pool[2:3], tokenizer=tokenizer)
        tuned = [self._make(FineTuned, part.raw, encoder=part.encoder) for part in embeddings]
        # One fine-tuned encoder sees one column, so it only stands alone where there is no other.
        single = tuned[0] if len(tuned) == 1 and not others else pool[0]
        return Plan(schema, [*pool, *tuned], single, pool[2:3], folds=3, tokenizer=tokenizer)

    def _pixels(self, shape: list[int]) -> Plan:
        name = self.options.learner.name
        shrink = min(1, LONGEST_SIDE.get(name, USUAL_LONGEST_SIDE) / max(shape[:2]))
        height, width = (max(round(side * shrink), 1) for side in shape[:2])
        schema = ImageSchema(
            height=height, width=width, channels=1 if shape[2] == 1 else 3, bits=self.source.summary.bits or 8
        )
        if name in ON_VECTORS:
            view = CentredPixels if name == "paper-mlp" and schema.channels == 3 else FlatPixels
            return self._alone(schema, self._make(ON_VECTORS[name], view(schema)), folds=3)
        pixels = Pixels(schema)
        network = self._make(ON_PIXELS.get(name, Cnn), pixels)
        pool = [network]
        if name == "auto":
            pool.append(self._make(Ridge, PatchFeatures(pixels, Tensors(schema, self.source), self.device)))
        return Plan(schema, pool, network, [network], rounds=PIXEL_ROUNDS, folds=3)

    def _scores(self, table: Table) -> Plan:
        schema = scores_schema(self.source, table)
        view = Features(schema.width)
        name = self.options.learner.name
        if name != "auto":
            return self._alone(schema, self._make(ON_VECTORS[name], view))
        columns = tuple(schema.outputs.index(name) for name in self.classes)
        if schema.confidence:
            given = self._make(ConfidentLabels, view, columns=columns, answer_width=schema.answer_width)
        elif schema.score_type == "label":
            given = self._make(GivenLabels, view)
        else:
            given = self._make(GivenScores, view, columns=columns)
        return Plan(schema, [given], self._make(Linear, view))
