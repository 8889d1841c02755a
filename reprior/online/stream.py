"""A stream in this process."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from reprior.artifact.model import Model, Prediction
from reprior.core.decisions import Costs
from reprior.core.errors import InvalidInputError, describe_validation
from reprior.online.history import History, history_of
from reprior.online.options import MethodName, StreamOptions
from reprior.online.state import damaged, from_bytes, step_of, to_bytes
from reprior.online.stepping import Stepper


@dataclass(frozen=True)
class StreamPrediction(Prediction):
    step: int
    target_prior: dict[str, float]


class Stream:
    """A model that adapts to the rows that it predicts. `options` are those of POST /v1/streams.

    One thread at a time may use it. `copy.copy` takes a snapshot, which later steps leave as it is.
    """

    def __init__(self, model: Model, method: MethodName = "auto", **options: Any) -> None:
        try:
            self.options = StreamOptions(method=method, **options)
        except ValidationError as error:
            raise InvalidInputError("invalid_options", describe_validation(error.errors())) from error
        self.model = model
        self._stepper = Stepper(model.manifest, model.reference, self.options)
        self._state = self._stepper.start

    @property
    def step(self) -> int:
        return step_of(self._state)

    @property
    def target_prior(self) -> dict[str, float]:
        return dict(zip(self.model.classes, self._state["target_prior"].tolist(), strict=True))

    def predict(
        self,
        rows: Any,
        target_prior: Mapping[str, float] | None = None,
        costs: Costs | None = None,
        *,
        learn: bool = True,
    ) -> StreamPrediction:
        """Learn from the rows, then predict them as `Model.predict` would. A call that raises has learned nothing."""
        scored = self.model.score(rows)
        state = self._stepper.learn(self._state, scored) if learn else self._state
        labels, probabilities, prior = self._stepper.predict(state, scored, target_prior, costs)
        self._state = state
        warnings = scored.warnings + self._stepper.warnings
        return StreamPrediction(self.model.classes, labels, probabilities, warnings, self.step, prior)

    def history(self) -> History:
        return history_of(self._state, self.model.classes)

    def freeze(self) -> Model:
        """An ordinary model that predicts as the stream does now."""
        return self.model.revised(self._state["target_prior"], self._state.get("head"), costs=self._stepper.costs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the options and the state, but not the model. A crash meanwhile leaves the earlier file whole."""
        options = np.frombuffer(self.options.model_dump_json().encode(), np.uint8)
        draft = Path(f"{path}.partial")
        draft.write_bytes(to_bytes(self._state | {"options": options, "model": _fingerprint(self.model)}))
        draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: Model) -> Self:
        state = from_bytes(Path(path).read_bytes())
        try:
            options, fingerprint = StreamOptions.model_validate_json(state.pop("options").tobytes()), state.pop("model")
        except (KeyError, ValidationError) as error:
            raise damaged() from error
        if not np.array_equal(fingerprint, _fingerprint(model)):
            raise InvalidInputError("wrong_model", "The stream was saved with another model. Load it with that one.")
        stream = cls(model, **dict(options))
        if state.keys() != stream._state.keys():
            raise damaged()
        stream._state = state
        return stream


def _fingerprint(model: Model) -> np.ndarray:
    prior = np.array([model.manifest.prior[name] for name in model.classes])
    return np.array(zlib.crc32(model.reference.logits.tobytes() + prior.tobytes()))
