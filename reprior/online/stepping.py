"""Advance a stream by one step: take rows and the current state, and return predictions and the next state."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from scipy.special import softmax

from reprior.artifact.manifest import Manifest
from reprior.artifact.reference import Reference
from reprior.artifact.sets import SETS_MAY_MISS, SetPredictor, Sets
from reprior.core.decisions import LEAST_PRIOR, cost_matrix, decide, log_weights, prior_vector
from reprior.core.errors import InvalidInputError, Notice, TooLargeError
from reprior.core.options import Costs
from reprior.core.ordered import not_for_numbers
from reprior.core.series import Reading
from reprior.core.stream_options import StreamMethodName, StreamOptions
from reprior.inference.figure import interval_around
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
# At this strength of its correction, or below, a stream is said to have drifted.
DRIFTED_STRENGTH = 0.9


class ScoredRows(Protocol):
    @property
    def logits(self) -> np.ndarray: ...
    @property
    def fold_logits(self) -> np.ndarray: ...
    @property
    def representation(self) -> np.ndarray: ...
    @property
    def empty_rows(self) -> list[int]: ...


class Stepper:
    def __init__(self, manifest: Manifest, reference: Reference, options: StreamOptions) -> None:
        if manifest.number_scale:
            raise not_for_numbers("A stream", "Follow it with a series of jobs from the model.")
        if manifest.read_options.weight_column:
            raise InvalidInputError(
                "method_mismatch",
                "A stream counts each row once, so it takes no model whose job had a weight_column. Follow it with a "
                "series of jobs from the model.",
            )
        self.classes = manifest.classes
        self.options = options
        self.costs = manifest.costs if options.costs is None else options.costs
        self._cost_matrix = cost_matrix(self.costs, self.classes)
        self._model_prior = manifest.in_class_order(manifest.prior)
        self._start_prior = self._model_prior
        if options.target_prior is not None:
            self._start_prior = prior_vector(options.target_prior, self.classes)
        self._source = Source(reference, self.classes)
        self._filter = Filter(self._source.prior, self._start_prior)
        self._method = METHODS[options.method](self._source, self._start_prior, options)
        is_watched = options.method == "auto" and bool(reference.profile)
        self._watch = DriftWatch(reference, self._source.scores, manifest.lessons) if is_watched else None
        self._errors = StreamErrors(self._source.scores, self._start_prior)
        self._manifest = manifest
        self._sets = SetPredictor(manifest, reference)
        # A head predicts from these columns of the representation. Only `accous` also learns from a step's own.
        self._head_width = 0 if reference.representation is None else reference.representation.shape[1]
        self._learned_width = self._head_width if options.method == "accous" else 0
        self._check_step_rows()
        self.warnings = _warnings(manifest, reference, options)
        self.start = self._start_state()

    def completed(self, state: State) -> State:
        """The state with the parts that a stored one may lack.

        Drift pulls the prior towards the `anchor`. A stream that was stored without a drift watch has seen nothing
        that speaks against where it stands, so that is its anchor.
        """
        if self._watch is None or "anchor" in state:
            return state
        was_watched = "strength" in state
        anchor = self._start_prior if was_watched else state["target_prior"]
        return self._watch.start | state | {"anchor": anchor}

    def learn(self, state: State, rows: ScoredRows) -> State:
        """Close as many steps as the rows fill. The rest of them wait in the state."""
        state = self.completed(state)
        logits = np.delete(rows.fold_logits, rows.empty_rows, axis=1)
        representation = np.delete(rows.representation, rows.empty_rows, axis=0)
        if not len(representation):
            return state
        inputs = representation[:, : self._learned_width]
        waiting = len(state["waiting_inputs"])
        if waiting:
            logits = np.concatenate([state["waiting_logits"], logits], axis=1)
            inputs = np.concatenate([state["waiting_inputs"], inputs])
        size = self.options.step_rows or len(inputs)
        closed = len(inputs) - len(inputs) % size
        # The rows that waited were watched when they came, so `watched` counts only this call's.
        watched = 0
        for start in range(0, closed, size):
            stop = start + size
            state = self._with_watched_rows(state, representation[watched : stop - waiting])
            watched = stop - waiting
            state = self._step(state, logits[:, start:stop], inputs[start:stop])
        state = self._with_watched_rows(state, representation[watched:])
        return state | {"waiting_logits": logits[:, closed:], "waiting_inputs": inputs[closed:]}

    def warnings_at(self, state: State) -> list[Notice]:
        if not _has_drifted(state):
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
        """Labels, probabilities, and the prior. This needs only what `prediction_state` keeps."""
        matrix = self._cost_matrix if costs is None else cost_matrix(costs, self.classes)
        prior = state["target_prior"] if target_prior is None else prior_vector(target_prior, self.classes)
        if "head" in state and target_prior is None:
            logits = head_inputs(rows.fold_logits, rows.representation[:, : self._head_width]) @ state["head"]
        else:
            logits = rows.logits + log_weights(prior, self._model_prior)
        probabilities = softmax(logits, axis=1)
        labels = [self.classes[k] for k in decide(probabilities, matrix).tolist()]
        return labels, probabilities, self._manifest.by_class(prior)

    def sets(
        self, rows: ScoredRows, prior: Mapping[str, float], coverage: float | None, state: State
    ) -> tuple[Sets | None, list[Notice]]:
        """Prediction sets for the `prior` that `predict` gave. The default coverage is the model's."""
        if coverage is None:
            coverage = self._manifest.coverage
        if coverage is None:
            return None, []
        logits = rows.fold_logits.mean(axis=0)
        shares = self._manifest.in_class_order(prior)
        members = self._sets.members(logits, shares, coverage)
        if _has_drifted(state):
            return self._sets.named(members | self._sets.likeliest(logits, shares, coverage)), [SETS_MAY_MISS]
        return self._sets.named(members), self._sets.warnings

    def reading(self, state: State) -> Reading:
        """What the rules are held against. It is the filter's estimate, whatever the method.

        Under drift it is the weakened prior, and the filter's interval is widened to hold that.
        """
        trust = self._watch.trust(self.completed(state)) if self._watch else None
        margins = self._errors.margins(state, trust)
        low = (state["estimate"] - margins).clip(0, 1)
        high = (state["estimate"] + margins).clip(0, 1)
        has_drifted = _has_drifted(state)
        shares = state["target_prior"] if has_drifted else state["estimate"]
        return Reading(
            target_prior=self._manifest.by_class(shares),
            target_prior_interval=self._manifest.by_class(interval_around(shares, low, high)),
            verdict="other_shift" if has_drifted else None,
        )

    def _check_step_rows(self) -> None:
        most = MOST_WAITING_CELLS // (len(self.classes) + self._learned_width)
        if self.options.step_rows and self.options.step_rows > most:
            message = f"With this model step_rows can be {most:,} at most. A larger step needs one request."
            raise TooLargeError("limit_exceeded", message)

    def _start_state(self) -> State:
        state = {
            "target_prior": self._start_prior,
            "waiting_logits": np.empty((0, 0, 0), np.float32),
            "waiting_inputs": np.empty((0, 0), np.float32),
        }
        return self.completed(self._filter.start() | self._method.start() | history.start(self._start_prior) | state)

    def _with_watched_rows(self, state: State, representation: np.ndarray) -> State:
        return state | self._watch.add_rows(state, representation) if self._watch else state

    def _step(self, state: State, fold_logits: np.ndarray, inputs: np.ndarray) -> State:
        number = step_of(state) + 1
        old_prior = state["target_prior"]
        max_move = self.options.max_move
        # The filter runs beside every method. It finds the change points, and is the prior of those that keep none.
        likelihoods = self._source.likelihoods(fold_logits)
        filtered, log_likelihood_ratio = self._filter.step(state, likelihoods, number)
        state = state | filtered
        state |= history.detect_change(state, log_likelihood_ratio, number)

        # A head follows q̂ and not the prior, so that is where `max_move` must hold it.
        estimate = _towards(old_prior, state["estimate"], max_move) if max_move and "head" in state else None
        state |= self._method.step(state, Step(number, self._source, fold_logits, inputs, estimate))
        prior = state.get("prior", state["estimate"])
        if self._watch:
            state |= self._watch.step(state, likelihoods)
            prior = _weakened(prior, state["anchor"], float(state["strength"]))
        state["target_prior"] = _towards(old_prior, prior, max_move)
        return state | history.record(state, number, len(inputs))


def _has_drifted(state: State) -> bool:
    return float(state.get("strength", 1)) <= DRIFTED_STRENGTH


def _weakened(prior: np.ndarray, anchor: np.ndarray, strength: float) -> np.ndarray:
    """The geometric mean of the prior and the anchor, in which the prior has the weight `strength`."""
    if strength >= 1:
        return prior
    return normalised(prior**strength * anchor.clip(LEAST_PRIOR) ** (1 - strength))


def _towards(old: np.ndarray, new: np.ndarray, max_move: float | None) -> np.ndarray:
    """Go from one prior to another, but no further than `max_move` in total variation."""
    if max_move is None:
        return new
    move = np.abs(new - old).sum() / 2
    return new if move <= max_move else old + (new - old) * (max_move / move)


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
