"""Advance a stream by one step: take rows and the current state, and return predictions and the next state."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from scipy.special import softmax

from reprior.artifact.manifest import Manifest
from reprior.artifact.reference import Reference
from reprior.artifact.sets import SETS_MAY_MISS, SetPredictor, Sets
from reprior.core.decisions import LEAST_PRIOR, cost_matrix, decide, log_weights, prior_vector
from reprior.core.errors import Notice, TooLargeError
from reprior.core.options import Costs
from reprior.core.ordered import not_for_numbers
from reprior.core.series import Reading
from reprior.core.stream_options import StreamMethodName, StreamOptions
from reprior.numerics.simplex import normalised
from reprior.online import history
from reprior.online.accous import Accous
from reprior.online.atlas import Atlas, AtlasAda, Uogd
from reprior.online.averages import FollowTheHistory, FollowTheLeadingHistory, FollowTheWindow
from reprior.online.drift_watch import DriftWatch
from reprior.online.filtering import Filter
from reprior.online.heads import head_inputs
from reprior.online.method import Auto, Method, Step
from reprior.online.rogd import Rogd
from reprior.online.source import Source
from reprior.online.state import State, step_of
from reprior.online.uncertainty import StreamErrors

METHODS: dict[StreamMethodName, type[Method]] = {
    "auto": Auto,
    "fix": Method,
    "fth": FollowTheHistory,
    "ftfwh": FollowTheWindow,
    "rogd": Rogd,
    "flh-ftl": FollowTheLeadingHistory,
    "uogd": Uogd,
    "atlas": Atlas,
    "atlas-ada": AtlasAda,
    "accous": Accous,
}
# The rows of an open step wait in the state, which every request writes.
MOST_WAITING_CELLS = 500_000


class ScoredRows(Protocol):
    @property
    def logits(self) -> np.ndarray: ...
    @property
    def fold_logits(self) -> np.ndarray: ...
    @property
    def representation(self) -> np.ndarray: ...


class Stepper:
    def __init__(self, manifest: Manifest, reference: Reference, options: StreamOptions) -> None:
        if manifest.number_scale:
            raise not_for_numbers("A stream", "Follow it with a series of jobs from the model.")
        self.classes = manifest.classes
        self.options = options
        self.costs = manifest.costs if options.costs is None else options.costs
        self._cost_matrix = cost_matrix(self.costs, self.classes)
        self._model_prior = np.array([manifest.prior[name] for name in self.classes])
        first = self._model_prior if options.target_prior is None else prior_vector(options.target_prior, self.classes)
        self._source = Source(reference, self.classes)
        self._filter = Filter(self._source.prior, first)
        self._method = METHODS[options.method](self._source, first, options)
        is_watched = options.method == "auto" and bool(reference.profile)
        self._watch = DriftWatch(reference, self._source.scores, manifest.lessons) if is_watched else None
        self._first, self._errors = first, StreamErrors(self._source.scores, first)
        self._coverage = manifest.coverage
        self._sets = SetPredictor(manifest, reference)
        self._width = 0 if reference.representation is None else reference.representation.shape[1]
        self._learned_width = self._width if options.method == "accous" else 0
        self.warnings = _warnings(manifest, reference, options)
        if (options.step_rows or 0) > (most := MOST_WAITING_CELLS // (len(self.classes) + self._learned_width)):
            raise TooLargeError(
                "limit_exceeded", f"With this model step_rows can be {most:,} at most. A larger step needs one request."
            )
        waiting = {"waiting_logits": np.empty((0, 0, 0), np.float32), "waiting_inputs": np.empty((0, 0), np.float32)}
        parts = self._filter.start() | self._method.start() | history.start(first) | waiting
        self.start = self.completed(parts | {"target_prior": first})

    def completed(self, state: State) -> State:
        """With the parts that a state of an earlier release lacks.

        Drift pulls the prior towards the `anchor`. A stream of release 1 was not watched, so nothing speaks against
        where it stands, and that is its anchor.
        """
        if self._watch is None or "anchor" in state:
            return state
        return self._watch.start | {"anchor": self._first if "strength" in state else state["target_prior"]} | state

    def learn(self, state: State, rows: ScoredRows) -> State:
        state = self.completed(state)
        logits = rows.fold_logits
        inputs = rows.representation[:, : self._learned_width]
        waiting = len(state["waiting_inputs"])
        if waiting:
            logits = np.concatenate([state["waiting_logits"], logits], axis=1)
            inputs = np.concatenate([state["waiting_inputs"], inputs])
        size = self.options.step_rows or len(inputs)
        closed = len(inputs) - len(inputs) % size
        for start in range(0, closed, size):
            state = self._watched(state, rows.representation[max(start - waiting, 0) : start + size - waiting])
            state = self._step(state, logits[:, start : start + size], inputs[start : start + size])
        state = self._watched(state, rows.representation[max(closed - waiting, 0) :])
        return state | {"waiting_logits": logits[:, closed:], "waiting_inputs": inputs[closed:]}

    def warnings_at(self, state: State) -> list[Notice]:
        if not self._has_drifted(state):
            return self.warnings
        message = (
            f"The inputs have drifted in a way that new proportions do not explain, so the stream corrects at only "
            f"{float(state['strength']):.0%} of full strength. `target_prior` leans to where it started. Run a job "
            "to see what moved."
        )
        return [*self.warnings, Notice(code="other_shift", message=message)]

    def predict(
        self,
        state: State,
        rows: ScoredRows,
        target_prior: Mapping[str, float] | None = None,
        costs: Costs | None = None,
    ) -> tuple[list[str], np.ndarray, dict[str, float]]:
        """Labels, probabilities, and the prior. Of the state it needs only the `outlook`."""
        matrix = self._cost_matrix if costs is None else cost_matrix(costs, self.classes)
        prior = state["target_prior"] if target_prior is None else prior_vector(target_prior, self.classes)
        if "head" in state and target_prior is None:
            logits = head_inputs(rows.fold_logits, rows.representation[:, : self._width]) @ state["head"]
        else:
            logits = rows.logits + log_weights(prior, self._model_prior)
        probabilities = softmax(logits, axis=1)
        labels = [self.classes[k] for k in decide(probabilities, matrix).tolist()]
        return labels, probabilities, dict(zip(self.classes, prior.tolist(), strict=True))

    def sets(
        self, rows: ScoredRows, prior: Mapping[str, float], coverage: float | None, state: State
    ) -> tuple[Sets | None, list[Notice]]:
        """For the `prior` that `predict` gave. The default coverage is the model's."""
        if (coverage := self._coverage if coverage is None else coverage) is None:
            return None, []
        members = self._sets.members(rows.fold_logits.mean(axis=0), self._sets.vector(prior), coverage)
        return self._sets.named(members), [SETS_MAY_MISS] if self._has_drifted(state) else self._sets.warnings

    def reading(self, state: State) -> Reading:
        """For rules. It is the filter's, whatever the method. Under drift the interval also holds the weakened
        prior."""
        trust = self._watch.trust(self.completed(state)) if self._watch else None
        bounds = self._errors.intervals(state, trust)
        has_drifted = self._has_drifted(state)
        shares = state["target_prior"] if has_drifted else state["estimate"]
        bounds = np.c_[np.minimum(bounds[:, 0], shares), np.maximum(bounds[:, 1], shares)]
        return Reading(
            target_prior=dict(zip(self.classes, shares.tolist(), strict=True)),
            target_prior_interval=dict(zip(self.classes, bounds.tolist(), strict=True)),
            verdict="other_shift" if has_drifted else None,
        )

    def _has_drifted(self, state: State) -> bool:
        return float(state.get("strength", 1)) <= 0.9

    def _watched(self, state: State, representation: np.ndarray) -> State:
        """Add rows to the open step's totals."""
        if self._watch is None:
            return state
        watched = representation.take(self._watch.features, axis=1, mode="clip")
        return state | {"open_totals": state["open_totals"] + watched.sum(axis=0, dtype=float)}

    def _step(self, state: State, fold_logits: np.ndarray, inputs: np.ndarray) -> State:
        number = step_of(state) + 1
        old = state["target_prior"]
        cap = self.options.max_move
        # The filter runs beside every method. It finds the change points, and is the prior of those that keep none.
        likelihoods = self._source.likelihoods(fold_logits)
        filtered, surprise = self._filter.step(state, likelihoods, number)
        state = state | filtered
        state |= history.watch(state, surprise, number)
        # A head follows q̂, so that is where its cap must hold.
        estimate = _towards(old, state["estimate"], cap) if cap and "head" in state else None
        state |= self._method.step(state, Step(number, self._source, fold_logits, inputs, estimate))
        prior = state.get("prior", state["estimate"])
        if self._watch:
            state |= self._watch.step(state, likelihoods)
            if (strength := float(state["strength"])) < 1:
                prior = normalised(prior**strength * state["anchor"].clip(LEAST_PRIOR) ** (1 - strength))
        state["target_prior"] = _towards(old, prior, cap)
        return state | history.record(state, number, len(inputs))


def _towards(old: np.ndarray, new: np.ndarray, cap: float | None) -> np.ndarray:
    if cap is None or (move := np.abs(new - old).sum() / 2) <= cap:
        return new
    return old + (new - old) * (cap / move)


def _warnings(manifest: Manifest, reference: Reference, options: StreamOptions) -> list[Notice]:
    warnings = []
    if manifest.by is not None and options.target_prior is None:
        message = (
            f"A stream has one prior for all rows, and ignores the model's segments by {manifest.by!r}. To follow "
            "each, open a stream for each, with the segment's prior as `target_prior`."
        )
        warnings.append(Notice(code="segments_ignored", message=message))
    if options.method == "accous" and reference.representation is None:
        message = (
            "The model keeps only scores of its source, so `accous` sees little of a shift in the inputs. Run its job "
            "again with `keep_inputs`."
        )
        warnings.append(Notice(code="no_source_inputs", message=message))
    return warnings
