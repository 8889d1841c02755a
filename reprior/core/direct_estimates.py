"""What an audit's labels say by themselves. A series adds these up over its periods."""

from pydantic import BaseModel, Field


class DirectEstimate(BaseModel):
    """It is right on average, with no pull towards a job or other segments. So a share may lie a little below 0."""

    value: float
    variance: float


# For a class that no label has shown.
UNSEEN = DirectEstimate(value=0, variance=0)


class DirectEstimates(BaseModel):
    shares: dict[str, DirectEstimate]
    mean: DirectEstimate | None = Field(None, description="For grades and numbers.")
    weight: float = Field(description="Of these rows, as a share of all.")
    is_weighted: bool = False
    effective_rows: float = Field(description="How many independent rows of equal weight they are worth.")
    judge_means: dict[str, float] = Field({}, description="The mean of each judge's numbers, and of each answer.")


class JudgeSlopes(BaseModel):
    """How much the label rises with each of `judge_means`, among the labelled rows."""

    shares: dict[str, dict[str, float]]
    mean: dict[str, float] | None = None
