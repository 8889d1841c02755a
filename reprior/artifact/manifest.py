"""manifest.json: all that is needed to prepare a model's input and to read its output."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from reprior.core.correction import CorrectionRule, DomainLessons
from reprior.core.decisions import cost_matrix
from reprior.core.options import Costs, Coverage
from reprior.core.ordered import LabelScale
from reprior.core.read_options import Kind, ReadOptions
from reprior.features.schema import Schema

# These versions are read, and a job writes the last.
FORMAT_VERSIONS = (1, 2)
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class TargetEstimate(BaseModel):
    """What the job found. Under a partial correction, `target_prior` is not the model's `prior`."""

    target_prior: dict[str, Share]
    standard_error: dict[str, Share]
    other_shift: bool
    set_coverages: list[Share] = Field(
        [], description="Under drift: how often sets would hold the true class, at each of a fixed row of thresholds."
    )


class Manifest(BaseModel):
    format_version: int = Field(1, description="A job writes version 2. Version 1 is still read.")
    classes: list[str] = Field(min_length=2, description="The order of the graph's output columns.")
    label_scale: LabelScale | None = Field(None, description="For grades and numbers.")
    value_offset: FiniteFloat = Field(0, description="What an audit added to a number's values. It is in the graph.")
    input: Schema
    source_kind: Kind | None = Field(None, description="Pictures may have come as an `array` or as `images`.")
    source_prior: dict[str, Share] = Field(description="The frequency of the source's labels.")
    prior: dict[str, Share] = Field(description="The proportions that the probabilities assume.")
    costs: Costs | None = Field(None, description="Labels minimise the expected cost under these.")
    by: str | None = Field(None, description="The column that chooses a row's prior among `segment_priors`.")
    segment_priors: dict[str, dict[str, Share]] = Field(
        {}, description="Each segment's proportions, to use in place of `prior`."
    )
    domain_lessons: DomainLessons | None = Field(None, description="What a backtest of the source's domains taught.")
    correction_rule: CorrectionRule | None = Field(None, description="The same, in the form that older artifacts hold.")
    estimate: TargetEstimate | None = Field(None, description="For prediction sets.")
    fingerprints: tuple[str | None, str | None] | None = Field(
        None, description="They tell a comparison that two jobs share a source, or a model."
    )
    coverage: Coverage | None = Field(None, description="If set, predictions come with sets.")
    classifier: str | None = Field(None, description="The name of the user's own classifier, if it has one inside.")
    has_named_groups: bool = Field(True, description="False if the reference's groups are only copies of a row.")
    has_reference: bool = Field(False, description="Streams, and jobs from this model, need the reference.")
    learners: list[str]
    options: dict[str, Any] = Field(description="The job's options.")
    read_options: ReadOptions = Field(description="How the source was read.")
    derives_from_single_rows: bool = Field(
        description="True when a part reflects single source rows, as the reference, a tree's leaf or a category can."
    )

    @property
    def lessons(self) -> DomainLessons | None:
        return self.correction_rule.lessons if self.correction_rule else self.domain_lessons

    @property
    def score_columns(self) -> list[str]:
        return self.input.columns if self.input.kind == "scores" else []

    @property
    def number_scale(self) -> LabelScale | None:
        return self.label_scale if self.label_scale and self.label_scale.is_number else None

    def in_class_order(self, values: Mapping[str, float]) -> np.ndarray:
        return np.array([values[name] for name in self.classes])

    def by_class(self, values: np.ndarray) -> dict[str, Any]:
        return dict(zip(self.classes, values.tolist(), strict=True))

    @model_validator(mode="after")
    def _parts_fit_the_classes(self) -> Self:
        priors = (self.prior, self.source_prior, *self.segment_priors.values())
        estimated = (self.estimate.target_prior, self.estimate.standard_error) if self.estimate else ()
        if any(sorted(prior) != sorted(self.classes) for prior in (*priors, *estimated)):
            raise ValueError("every prior must name the classes")
        if any(abs(sum(prior.values()) - 1) > 0.02 for prior in priors):
            raise ValueError("every prior must sum to 1")
        if self.label_scale and len(self.label_scale.positions) != len(self.classes):
            raise ValueError("label_scale must give each class a position")
        cost_matrix(self.costs, self.classes)  # This raises if the costs name other classes.
        return self
