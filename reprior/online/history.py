"""A stream's past, in bounded space: its priors, and the steps at which the proportions changed."""

from datetime import UTC, datetime

import numpy as np

from reprior.core.answers import ChangePoint, History, Point
from reprior.online.state import State, rows_of

# The most points and change points that are kept, and the most numbers in either. Every request writes them.
POINTS = 500
CHANGES = 100
CELLS = 10_000
# The rows must be this many times likelier with a jump than without. Long streams with no shift reached 80.
ALARM = np.log(300)
# A change matters when its total variation reaches this.
LEAST_MOVE = 0.02
# It also does when one class grows or shrinks by both this factor and this share.
LEAST_FACTOR = 1.5
LEAST_SHARE = 0.001


def start(prior: np.ndarray) -> State:
    return {
        "times": np.zeros((1, 2), np.int64),  # each point's step, and the rows until then
        "priors": prior[None],
        "change_times": np.empty((0, 2), np.int64),  # the step of each change, and the one at which it was detected
        "change_priors": np.empty((0, 2, len(prior))),  # before and after
        "cusum": np.zeros(()),
        "before": prior,  # the prior before the change that the CUSUM is gathering evidence for
        "settled_at": np.zeros((), np.int64),  # the step of the last alarm that mattered
    }


def record(state: State, number: int, rows: int) -> State:
    """Add a point for a step that has closed. Gives the parts of the state that change."""
    times = np.concatenate([state["times"], [[number, rows_of(state) + rows]]])
    priors = np.concatenate([state["priors"], state["target_prior"][None]])
    if len(times) > _capacity(POINTS, priors.shape[1]):
        dropped = step_to_drop(times[:, 0])
        times = np.delete(times, dropped, axis=0)
        priors = np.delete(priors, dropped, axis=0)
    return {"times": times, "priors": priors}


def with_clock(state: State, now: float) -> State:
    """Note when the new points' steps closed. `clock` has a step and its time for each point that has one."""
    steps = state["times"][:, 0]
    clock = state.get("clock", np.empty((0, 2)))
    new_steps = steps[steps > clock[-1, 0]] if len(clock) else steps[-1:]
    kept = clock[np.isin(clock[:, 0], steps)]
    added = np.c_[new_steps, np.full(len(new_steps), now)]
    return state | {"clock": np.r_[kept, added]}


def step_to_drop(steps: np.ndarray) -> int:
    """The position of the step whose loss leaves the smallest gap for its age. It is never the first or the last."""
    gaps = steps[2:] - steps[:-2]
    ages = steps[-1] + 1 - steps[1:-1]
    return 1 + int((gaps / ages).argmin())


def detect_change(state: State, log_likelihood_ratio: float, number: int) -> State:
    """Page's CUSUM, of the filter against its posterior that never jumps. Gives the parts of the state that change."""
    cusum = max(0.0, float(state["cusum"]) + log_likelihood_ratio)
    if cusum == 0:
        return {"cusum": np.zeros(()), "before": state["steady"][0, 0]}
    if cusum < ALARM:
        return {"cusum": np.array(cusum)}
    best = state["odds"].sum(axis=1).argmax()
    before = state["before"]
    after = state["estimate"]
    jump = state["last_jumps"][best]
    changed = {"cusum": np.zeros(()), "steady": state["posteriors"][:, [best]]}
    if not _matters(before, after):
        return changed
    changed |= {"before": after, "settled_at": np.array(number)}
    # An earlier jump is no new change. The filter has then only revised where the last one led.
    if jump > state["settled_at"]:
        most = _capacity(CHANGES, 2 * len(after))
        changed["change_times"] = np.concatenate([state["change_times"], [[jump, number]]])[-most:]
        changed["change_priors"] = np.concatenate([state["change_priors"], [[before, after]]])[-most:]
    return changed


def history_of(state: State, classes: list[str]) -> History:
    def named(prior: np.ndarray) -> dict[str, float]:
        return dict(zip(classes, prior.tolist(), strict=True))

    points = zip(state["times"].tolist(), state["priors"], strict=True)
    changes = zip(state["change_times"].tolist(), state["change_priors"], strict=True)
    clock = {int(step): datetime.fromtimestamp(time, UTC) for step, time in state.get("clock", ())}
    return History(
        classes=classes,
        times=[clock.get(step) for step in state["times"][:, 0].tolist()] if clock else None,
        points=[Point(step=step, rows=rows, target_prior=named(prior)) for (step, rows), prior in points],
        change_points=[
            ChangePoint(step=step, detected_at=detected_at, before=named(before), after=named(after))
            for (step, detected_at), (before, after) in changes
        ],
    )


def _capacity(most: int, width: int) -> int:
    """How many entries are kept, where each holds `width` numbers."""
    return min(most, max(CELLS // width, 20))


def _matters(before: np.ndarray, after: np.ndarray) -> bool:
    low = np.minimum(before, after)
    high = np.maximum(before, after)
    total_variation = (high - low).sum() / 2
    has_class_moved = (high >= LEAST_FACTOR * low) & (high >= low + LEAST_SHARE)
    return bool(total_variation >= LEAST_MOVE or has_class_moved.any())
