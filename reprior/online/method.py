"""What every stream method takes and gives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reprior.core.stream_options import StreamOptions
from reprior.online.heads import HeadSpace
from reprior.online.source import Source
from reprior.online.state import State

# The horizon, in steps, starts at the first of these unless one is given, and doubles up to the second.
FIRST_HORIZON = 2**7
LAST_HORIZON = 2**16


@dataclass(frozen=True)
class Step:
    number: int  # from 1
    source: Source
    fold_logits: np.ndarray  # (folds, rows, K)
    representation: np.ndarray  # (rows, d), with d = 0 where the method has no use for it
    given: np.ndarray | None = None  # (K,): replaces q̂

    @cached_property
    def estimate(self) -> np.ndarray:
        """(K,): q̂, the proportions by this step's rows alone."""
        return self.source.bbse(self.fold_logits) if self.given is None else self.given


@dataclass
class Method:
    """Its state has a `prior` to reweight the model's scores by, or a `head` that gives logits of its own."""

    source: Source
    start_prior: np.ndarray  # (K,): the prior before any step
    options: StreamOptions

    def start(self) -> State:
        return {"prior": self.start_prior}

    def step(self, state: State, step: Step) -> State:
        """The parts of the state that change. This class, with none, is the method `fix`."""
        return {}

    def horizon(self, number: int) -> int:
        """The horizon doubles whenever the stream outlives it, up to a point, since a step's cost grows with it."""
        horizon = self.options.horizon or FIRST_HORIZON
        while horizon < min(number, LAST_HORIZON):
            horizon *= 2
        return horizon


class Auto(Method):
    """It keeps no prior of its own, and so predicts with the filter's."""

    def start(self) -> State:
        return {}


class HeadMethod(Method):
    @cached_property
    def space(self) -> HeadSpace:
        # A class that starts at zero would be out of a head's reach for ever.
        return HeadSpace(self.source.reference, np.log((self.start_prior / self.source.prior).clip(0.01)))
