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
from reprior.learners.devices import has_bfloat16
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
# For a learner that trains from scratch, pictures are shrunk until their longest side is this many pixels.
LONGEST_SIDE = {"resnet18": 128}
USUAL_LONGEST_SIDE = 64
# Photos up to this side count as small, and an encoder may see them at a lower resolution.
SMALL_PHOTO_SIDE = 112
# These methods need a network, and a network needs dense rows.
DENSE_METHODS = ("one-step", "diw", "dann")
FOLDED = Notice(
    code="columns_folded",
    message="This learner or method needs dense rows, so it saw the sparse columns summed into 256. "
    "The learners `auto` and `linear` see every column.",
)


class PlannedRound(NamedTuple):
    """One round of self-training on pseudo-labels."""

    ratio: float  # as a share of the job's `ratio`
    steps: float  # as a share of the students' usual steps
    # Self-training goes on after a trial only if its gain was significant, and after another round if it gained at all.
    is_trial: bool = False


USUAL_ROUNDS = (PlannedRound(1, 0.3, is_trial=True), PlannedRound(1, 1))
PIXEL_ROUNDS = (PlannedRound(0.75, 0.5), PlannedRound(1, 0.7))


@dataclass(frozen=True)
class Plan:
    """What a job trains."""

    schema: Schema
    # The learners whose logits are pooled.
    pool: list[Learner]
    # The one learner for a method that retrains with weights.
    single: Learner
    # The learners that `auto` trains again on pseudo-labels, and the rounds in which it does.
    students: list[Learner] = field(default_factory=list)
    rounds: tuple[PlannedRound, ...] = USUAL_ROUNDS
    folds: int = 5
    tokenizer: Tokenizer | None = None
    # The name of the user's own classifier, if the job has one.
    classifier: str | None = None
    # The representation, where it is not simply the first learner's view.
    features: View | None = None
    # This turns some fits of the user's own classifier, given by their numbers, into a part of the model.
    wrap: Callable[[list[int]], Wrapped] | None = None
    warnings: list[Notice] = field(default_factory=list)

    def with_effort(self, effort: float) -> "Plan":
        """The plan at another effort. A learner that has several roles is still one object."""
        changed = {id(learner): replace(learner, effort=effort) for learner in (*self.pool, self.single)}
        pool = [changed[id(learner)] for learner in self.pool]
        students = [changed[id(learner)] for learner in self.students]
        return replace(self, pool=pool, single=changed[id(self.single)], students=students)

    @cached_property
    def representation(self) -> View:
        """The rows as vectors, for the diagnosis and for streams."""
        if self.features:
            return self.features
        for learner in self.pool:
            if type(learner.view) is not Pixels:
                return learner.view
        assert isinstance(self.schema, ImageSchema)
        return FlatPixels(self.schema)

    @property
    def is_embedding(self) -> bool:
        """Whether the representation is a frozen encoder's, and holds no column as it was uploaded."""
        view = self.representation
        parts = view.parts if isinstance(view, Joined) else (view,)
        return all(isinstance(part, Embedding) for part in parts)


def make_plan(
    datasets: list[Dataset], classes: list[str], options: JobOptions, settings: Settings, device: torch.device
) -> Plan:
    """The first of the `datasets` is the source."""
    source = datasets[0]
    encoder = encoder_for(source.summary, options, settings)
    warnings = []
    if encoder and source.summary.columns and not options.learner.encoder:
        encoder = legible_encoder(settings.text_encoders, _sample_of_texts(datasets, options))
        if not encoder:
            warnings.append(NO_ENCODER)
            options = options.model_copy(update={"learner": LearnerOptions()})
    job_rows = sum(map(len, datasets))
    mixed_precision = has_bfloat16(device) if settings.mixed_precision is None else settings.mixed_precision
    plan = _Planner(source, job_rows, classes, options, encoder, device, mixed_precision).plan()
    return replace(plan, warnings=plan.warnings + warnings)


def _sample_of_texts(datasets: list[Dataset], options: JobOptions) -> list[str]:
    names = [column.name for column in feature_columns(datasets[0].summary, options) if column.type == "text"]
    tables = [dataset.content for dataset in datasets if isinstance(dataset.content, Table)]
    return [text for table in tables for name in names for text in sample_of(read_texts(table, name))]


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
        shape = self.source.summary.shape
        if isinstance(content, Table):
            return self._for_scores(content) if self.source.kind == "scores" else self._for_table(content)
        if not is_pictures(shape):
            return self._for_vectors(vector_schema(content, self.job_rows))
        assert shape is not None
        return self._for_photos(shape, self.encoder) if self.encoder else self._for_pixels(shape)

    def _for_vectors(self, schema: Schema) -> Plan:
        view = Squashed(schema.blank_row()["features"].shape[1])
        name = self.options.learner.name
        warnings = []
        if schema.kind == "sparse":
            if name in ("auto", "linear") and self.options.method not in DENSE_METHODS:
                return self._with_one_learner(schema, SparseLinear, SparseRows(), features=view)
            warnings.append(FOLDED)
        if name != "auto":
            return self._with_one_learner(schema, ON_VECTORS[name], view, warnings=warnings)
        if not has_lightgbm():
            warnings.append(NO_LIGHTGBM)
        mlp = self._learner(Mlp, view)
        pool = [self._learner(Linear, view), self._learner(KernelRidge, view), mlp, *self._column_learners(view)]
        return Plan(schema, pool, single=mlp, students=[mlp], warnings=warnings)

    def _for_table(self, table: Table) -> Plan:
        columns = feature_columns(self.source.summary, self.options)
        schema = table_schema(table, columns, with_encoder=self.encoder is not None)
        if self.encoder is None:
            return self._for_vectors(schema)
        encoder = text_encoder(self.encoder, self.device)
        embeddings = [Embedding(encoder, Tokens(f"tokens_{i}", encoder.padding)) for i in range(len(schema.texts))]
        other_columns = Squashed(sum(feature.width for feature in schema.features))
        if other_columns.width:
            view = Joined((*embeddings, other_columns))
            plan = self._for_embeddings(schema, view, embeddings, self._column_learners(other_columns))
        else:
            plan = self._for_embeddings(schema, Joined(tuple(embeddings)), embeddings, [])
        return replace(plan, tokenizer=encoder.tokenizer)

    def _for_photos(self, shape: list[int], encoder_name: str) -> Plan:
        encoder = picture_encoder(encoder_name, max(shape[:2]) <= SMALL_PHOTO_SIDE, self.device)
        schema = ImageSchema(height=encoder.side, width=encoder.side, channels=3, bits=self.source.summary.bits or 8)
        embedding = Embedding(encoder, Pixels(schema))
        return self._for_embeddings(schema, embedding, [embedding], [])

    def _for_embeddings(self, schema: Schema, view: View, embeddings: list[Embedding], others: list[Learner]) -> Plan:
        """`view` holds the `embeddings`. The `others` learn from a table's other columns alone."""
        linear = self._learner(Linear, view)
        mlp = self._learner(Mlp, view)
        pool = [linear, self._learner(KernelRidge, view), mlp, *others]
        if not self.options.learner.finetune:
            return Plan(schema, pool, single=linear, students=[mlp])
        tuned = [self._learner(FineTuned, embedding.raw, encoder=embedding.encoder) for embedding in embeddings]
        # A fine-tuned encoder sees only its own column, so it can stand alone only if there is no other.
        single = tuned[0] if len(tuned) == 1 and not others else linear
        return Plan(schema, [*pool, *tuned], single, students=[mlp], folds=3)

    def _for_pixels(self, shape: list[int]) -> Plan:
        name = self.options.learner.name
        height, width, channels = shape
        shrink = min(1, LONGEST_SIDE.get(name, USUAL_LONGEST_SIDE) / max(height, width))
        schema = ImageSchema(
            height=max(round(height * shrink), 1),
            width=max(round(width * shrink), 1),
            channels=1 if channels == 1 else 3,
            bits=self.source.summary.bits or 8,
        )
        if name in ON_VECTORS:
            view = CentredPixels(schema) if name == "paper-mlp" and schema.channels == 3 else FlatPixels(schema)
            return self._with_one_learner(schema, ON_VECTORS[name], view, folds=3)
        pixels = Pixels(schema)
        network = self._learner(ON_PIXELS.get(name, Cnn), pixels)
        pool = [network]
        if name == "auto":
            pool.append(self._learner(Ridge, PatchFeatures(pixels, Tensors(schema, self.source), self.device)))
        return Plan(schema, pool, single=network, students=[network], rounds=PIXEL_ROUNDS, folds=3)

    def _for_scores(self, table: Table) -> Plan:
        schema = scores_schema(self.source, table)
        view = Features(schema.width)
        if self.options.learner.name != "auto":
            return self._with_one_learner(schema, ON_VECTORS[self.options.learner.name], view)
        columns = tuple(schema.outputs.index(name) for name in self.classes)
        if schema.confidence:
            given = self._learner(ConfidentLabels, view, columns=columns, answer_width=schema.answer_width)
        elif schema.score_type == "label":
            given = self._learner(GivenLabels, view, is_weighted=self.source.weights is not None)
        else:
            given = self._learner(GivenScores, view, columns=columns)
        return Plan(schema, pool=[given], single=self._learner(Linear, view))

    def _column_learners(self, view: Features) -> list[Learner]:
        """The learners whose cost grows with classes times columns, as far as that stays small."""
        classes = len(self.classes)
        kinds: list[type[Learner]] = []
        if classes * view.width**2 <= 400_000:
            kinds.append(Discriminant)
        if classes <= 100 and classes * view.width <= 20_000:
            kinds += [BoostedTrees, ExtraTrees] if has_lightgbm() else [ExtraTrees]
        return [self._learner(kind, view) for kind in kinds]

    def _with_one_learner(self, schema: Schema, kind: type[Learner], view: View, **fields: Any) -> Plan:
        learner = self._learner(kind, view)
        return Plan(schema, pool=[learner], single=learner, students=[learner], **fields)

    def _learner(self, kind: type[Learner], view: View, **fields: Any) -> Learner:
        return kind(view, self.device, self.options.effort, mixed_precision=self.mixed_precision, **fields)
