"""What a job reports of its correction's strength, and of the evidence for it."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

# A typical move of the scores on real shifts, and a drift too small to measure. They set the scale of the odds.
USUAL_MOVE, LEAST_DRIFT = 0.3, 0.05

Basis = Literal["assumed", "diagnosis", "backtest", "audit"]


class Correction(BaseModel):
    strength: float = Field(description="From 0, no correction, to 1, the full one that label shift calls for.")
    basis: Basis = Field(description="What chose the strength.")
    label_shift_prior: dict[str, float] = Field(description="The estimate if only the proportions changed.")
    unadapted_prior: dict[str, float] = Field(
        description="The mean of the unadapted probabilities: the estimate if only the inputs changed."
    )


class DomainTrial(BaseModel):
    """One source domain, treated as the target by models that did not learn from it."""

    rows: int
    true_prior: dict[str, float]
    estimated_prior: dict[str, float]
    distance: float = Field(description="The total variation between the two.")
    accuracy: float
    true_mean: float | None = Field(None, description="For grades and numbers, as is the next.")
    estimated_mean: float | None = None


class Backtest(BaseModel):
    """The figures are means over the domains."""

    domains: dict[str, DomainTrial]
    distance: float
    unadapted_distance: float = Field(description="For the mean of the unadapted probabilities.")
    coverage: float = Field(description="The share of the 95% intervals that held the truth.")


class Move(NamedTuple):
    """How far a target lies from its source, in standard deviations."""

    in_scores: float  # of the mean probabilities
    explained: float  # of the inputs' means, by new proportions
    drift: float  # of the inputs' means, beyond that


class CorrectionRule(BaseModel, frozen=True, allow_inf_nan=False):
    """How far to trust label shift where it does not quite hold. A backtest learns these, and its model keeps them.

    The defaults are for a source with no domains. docs/real-shifts.md says how they were fitted.
    """

    trust: float = Field(2, gt=0, le=1e6, description="Scales the odds that a shift is one of proportions.")
    least_strength: float = Field(0.45, ge=0, le=1)
    width: float = Field(1, ge=0, le=100, description="Scales what drift adds to an interval.")
    label_shift_held: bool = Field(False, description="Whether its narrow intervals held on the source's domains.")
    accuracy_gap: float = Field(0.03, ge=-1, le=1, description="How far the model overrates its accuracy under drift.")
    mean_errors: list[float] = Field(
        [], description="For grades and numbers: by how much each domain's mean was missed."
    )

    def strength(self, move: Move) -> float:
        """Higher the further the scores moved, and the more of the inputs' move new proportions explain."""
        odds = self.trust * (move.in_scores / USUAL_MOVE * move.explained / (move.drift + LEAST_DRIFT)) ** 2
        return self.least_strength + (1 - self.least_strength) * odds / (1 + odds)
