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

    weight_distance: float = Field(description="‖w − 1‖: how far the importance weights are from 1.")
    d: float = Field(description="The weights' mean on the target.")
    d_infinity: float = Field(description="The largest weight.")
    smallest_singular_value: float = Field(
        description="Of the confusion matrix. It is near 0 if some classes cannot be told apart."
    )


class Diagnosis(BaseModel):
    """Whether new class proportions explain the target.

    The proportions have changed if the change is beyond chance at the 1% level, and large enough to matter: one class
    grew or shrank by a factor of 1.25 or by 3% of the rows, or many small changes add up to a Cohen's w of 0.1.

    The source is then weighted to the estimate, and compared with the target in four ways: by each input's mean, by the
    share of rows that lie far from every class's centre, by small neighbourhoods of target rows among the scores and
    the inputs, and by the rows' novelty. These tests allow for the noise of both samples, of the estimate and of
    groups. They share a 5% chance of a false alarm, also between segments, and an alarm needs a difference of 0.15
    standard deviations. They use up to 10,000 source rows and 5,000 target rows. For pictures and text, the inputs are
    the model's features.
    """

    # Any text is read, so that a client outlives a new verdict.
    verdict: Verdict | str = Field(
        description="It is `inconclusive` if one side has under 20 independent rows, or if no change shows but one "
        "could hide: a side has under 50 rows, a class has one row, or an interval is wider than ±25 points."
    )
    advice: str = Field(description="What to do next.")
    any_shift: Difference = Field(description="The target against the source.")
    remaining_in_scores: Difference = Field(description="The target against the source reweighted to the estimate.")
    remaining_in_inputs: Difference | None = Field(description="The same for the inputs. Null for a user's scores.")
    moved_columns: list[MovedColumn] = Field(
        description="The columns whose means moved most. One that moved by over 1.5 standard deviations misleads the "
        "model, so the others are then judged by proportions that were found without it."
    )
    unknown_share: float = Field(
        description="The share of target rows that lie where the source has too few. Both a new class and drift put "
        "them there, and the result's `novelty` tells the two apart."
    )
    source: Conditioning | None = Field(None, description="How hard the correction is from the source.")
    intermediate: Conditioning | None = Field(
        None, description="The same from the source with its pseudo-labelled rows."
    )


class Novelty(BaseModel):
    """The share of target rows that belong to no known class.

    A row's `novelty` is about 0 if it is typical, and rises the further it is from source rows and the nearer to other
    target rows. The source's own scores show how many high ones to expect. Drift makes rows strange too, so if the
    other rows have also drifted, or the strange ones do not stand apart, the interval reaches from 0 to all that could
    be new.
    """

    share: float = Field(description="0 unless neither chance nor drift can explain them.")
    interval: tuple[float, float] = Field(description="95%. Under drift it is wide, and starts at 0.")
