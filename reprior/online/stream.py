"""A stream in this process."""

import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from reprior.artifact.model import Model, Prediction
from reprior.core.answers import History
from reprior.core.errors import InvalidInputError
from reprior.core.files import write_whole
from reprior.core.keywords import options_from, takes_fields
from reprior.core.options import Costs
from reprior.core.series import Alert, Rule, Rules
from reprior.core.stream_options import StreamMethodName, StreamOptions
from reprior.online.history import history_of
from reprior.online.state import damaged, from_bytes, step_of, to_bytes
from reprior.online.stepping import Stepper
from reprior.series.alerts import check_stream_rules, review_step, withdraw_for_removed_rules


@dataclass(frozen=True)
class StreamPrediction(Prediction):
    step: int
    target_prior: dict[str, float]


class Stream:
    """A model that follows the class proportions of the rows that it predicts.

    One thread at a time may use it. `copy.copy` takes a snapshot, which later steps leave as it is.

    Examples
    --------
    >>> stream = reprior.Stream(model)
    >>> _ = stream.predict(X)
    >>> stream.step, round(stream.target_prior["sick"], 2)
    (1, 0.05)
    """

    @takes_fields(StreamOptions)
    def __init__(self, model: Model, method: StreamMethodName = "auto", **options: Any) -> None:
        """Start a stream. The other keywords are the options of the route that opens one.

        Parameters
        ----------
        model : Model
            It must have kept its reference.
        method : str
            `auto`, or a published method: `fix`, `fth`, `ftfwh`, `rogd`, `flh-ftl`, `uogd`, `atlas`, `atlas-ada` or
            `accous`.
        """
        self.model = model
        self.options = options_from(options | {"method": method}, StreamOptions)
        self._stepper = Stepper(model.manifest, model.reference, self.options)
        self._state = self._stepper.start
        self.rules: list[Rule] = []
        self.alerts: list[Alert] = []

    def set_rules(self, rules: Sequence[Mapping[str, Any]]) -> None:
        """Replace the rules, such as `[{"class": "fraud", "above": 0.03}]`.

        From the next step on, a rule that is broken adds to `alerts`.
        """
        checked = options_from({"rules": rules}, Rules).rules
        check_stream_rules(checked, self.model.classes)
        self.rules = checked
        self.alerts = withdraw_for_removed_rules(self.alerts, checked)

    @property
    def step(self) -> int:
        """How many steps have closed."""
        return step_of(self._state)

    @property
    def target_prior(self) -> dict[str, float]:
        """The proportions that the next predictions assume, by class."""
        return self.model.manifest.by_class(self._state["target_prior"])

    def predict(
        self,
        rows: Any,
        target_prior: Mapping[str, float] | None = None,
        costs: Costs | None = None,
        *,
        coverage: float | None = None,
        learn: bool = True,
    ) -> StreamPrediction:
        """Learn from the rows, and then predict them. A call that raises has learned nothing.

        Parameters
        ----------
        rows, target_prior, costs, coverage
            As for `Model.predict`.
        learn : bool
            With False, the stream only predicts.

        Returns
        -------
        StreamPrediction
            A `Prediction`, with the stream's `step` and `target_prior`.
        """
        scored = self.model.outputs(rows)
        state = self._stepper.learn(self._state, scored) if learn else self._state
        labels, probabilities, prior = self._stepper.predict(state, scored, target_prior, costs)
        sets, set_warnings = self._stepper.sets(scored, prior, coverage, state)
        if self.rules and step_of(state) > self.step:
            firing = [alert for alert in self.alerts if alert.state == "firing"]
            past = [alert for alert in self.alerts if alert.state != "firing"]
            self.alerts = past + review_step(self.rules, self._stepper.reading(state), firing, step_of(state))
        self._state = state
        warnings = scored.warnings + self._stepper.warnings_at(state) + set_warnings
        return StreamPrediction(self.model.classes, labels, probabilities, warnings, self.step, prior, sets=sets)

    def history(self) -> History:
        """The past proportions as `points`, and the `change_points` among them."""
        return history_of(self._state, self.model.classes)

    def freeze(self) -> Model:
        """An ordinary model that predicts as the stream does now."""
        return self.model.revised(self._state["target_prior"], self._state.get("head"), costs=self._stepper.costs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the options and the state, but not the model or the rules. A crash leaves the earlier file whole."""
        options = np.frombuffer(self.options.model_dump_json().encode(), np.uint8)
        write_whole(path, to_bytes(self._state | {"options": options, "model": _fingerprint(self.model)}))

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: Model) -> Self:
        """Open a file that `save` wrote, with the model that the stream had."""
        state = from_bytes(Path(path).read_bytes())
        try:
            options = StreamOptions.model_validate_json(state.pop("options").tobytes())
            fingerprint = state.pop("model")
        except (KeyError, ValidationError) as error:
            raise damaged() from error
        if not np.array_equal(fingerprint, _fingerprint(model)):
            raise InvalidInputError("wrong_model", "The stream was saved with another model. Load it with that one.")
        stream = cls(model, **dict(options))
        state = stream._stepper.completed(state)
        if state.keys() != stream._state.keys():
            raise damaged()
        stream._state = state
        return stream


def _fingerprint(model: Model) -> np.ndarray:
    prior = model.manifest.in_class_order(model.manifest.prior)
    return np.array(zlib.crc32(model.reference.logits.tobytes() + prior.tobytes()))
