"""reference.safetensors: what a model keeps of its source, to estimate again on a new target or on a stream."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import safetensors.numpy

from reprior.core.errors import InvalidInputError

PROFILE = "profile."


@dataclass(frozen=True)
class Reference:
    """Source rows, each scored by the fold that left it out. A large source is thinned."""

    logits: np.ndarray  # (n, K): calibrated for the source's prior, as the graph's `fold_logits` are
    labels: np.ndarray  # (n,): positions in the manifest's classes. Every class has a row
    weights: np.ndarray  # (n,): how many source rows each stands for
    groups: np.ndarray | None = None  # (n,)
    # (n, d): the graph's `representation`. It is kept for a frozen encoder, or with `keep_inputs`.
    representation: np.ndarray | None = None
    # The diagnosis's summary of the inputs, class by class.
    profile: dict[str, np.ndarray] = field(default_factory=dict)
    numbers: np.ndarray | None = None  # (n, 2), for a number: the label, and the graph's `offsets`

    def to_bytes(self) -> bytes:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        arrays |= {PROFILE + name: value for name, value in self.profile.items()}
        return safetensors.numpy.save({name: np.require(value, requirements="C") for name, value in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes, classes: int, has_numbers: bool = False) -> Self:
        try:
            arrays = safetensors.numpy.load(data)
            profile = {name.removeprefix(PROFILE): value for name, value in arrays.items() if name.startswith(PROFILE)}
            rows = {name: value for name, value in arrays.items() if not name.startswith(PROFILE)}
            reference = cls(**rows, profile=profile)
            is_finite = all(np.isfinite(value).all() for value in arrays.values())
            is_whole = is_finite and reference._fits(classes, has_numbers)
        except (safetensors.SafetensorError, TypeError, ValueError, KeyError) as error:
            raise _damaged() from error
        if not is_whole:
            raise _damaged()
        return reference

    def _fits(self, classes: int, has_numbers: bool) -> bool:
        rows = len(self.labels)
        if has_numbers and self.numbers is None:
            return False
        return (
            self.logits.shape == (rows, classes)
            and self.labels.shape == self.weights.shape == (rows,)
            and self.labels.dtype == np.int64
            and np.array_equal(np.unique(self.labels), np.arange(classes))
            and self.weights.min() > 0
            and (self.groups is None or self.groups.shape == (rows,))
            and (self.representation is None or self.representation.shape[:-1] == (rows,))
            and (self.numbers is None or self.numbers.shape == (rows, 2))
        )


def _damaged() -> InvalidInputError:
    return InvalidInputError("bad_artifact", "reference.safetensors is damaged. Download the artifact again.")
