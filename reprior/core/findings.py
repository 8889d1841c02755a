"""What a diagnosis reports."""

from typing import Literal

from pydantic import BaseModel, Field

Verdict = Literal["no_shift", "label_shift", "other_shift", "inconclusive"]


class Difference(BaseModel):
    p_value: float
    effect_size: float


class MovedColumn(BaseModel):
    name: str
    shift: float = Field(description="Beyond what the new proportions explain, in the source's standard deviations.")
    p_value: float


class Conditioning(BaseModel):
    """The quantities in the ALS paper's bounds, for one training set. Lower is easier, but for the last."""

    weight_distance: float = Field(description="‖w − 1‖.")
    d: float
    d_infinity: float
    smallest_singular_value: float = Field(description="Of the confusion matrix.")


class Diagnosis(BaseModel):
    # Any text is read, so that a client outlives a new verdict.
    verdict: Verdict | str
    advice: str = Field(description="What to do next.")
    any_shift: Difference = Field(description="The target against the source.")
    remaining_in_scores: Difference = Field(description="The target against the source reweighted to the estimate.")
    remaining_in_inputs: Difference | None = Field(description="The same for the inputs. Null for a user's scores.")
    moved_columns: list[MovedColumn]
    unknown_share: float = Field(description="The share of target rows that look like no known class.")
    source: Conditioning | None = None
    intermediate: Conditioning | None = None


class Novelty(BaseModel):
    """Target rows of no known class."""

    share: float = Field(description="0 unless neither chance nor drift can explain them.")
    interval: tuple[float, float] = Field(description="95%. Under drift it is wide, and starts at 0.")
