"""A stream's past, in bounded room: its priors, and the steps at which the proportions changed."""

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
# A change matters when it moves this much in all, or when a class grows or shrinks by this factor and this much.
LEAST_MOVE = 0.02
LEAST_FACTOR = 1.5
LEAST_SHARE = 0.001


def start(prior: np.ndarray) -> State:
    return {
        "times": np.zeros((1, 2), np.int64),
        "priors": prior[None],
        "change_times": np.empty((0, 2), np.int64),
        "change_priors": np.empty((0, 2, len(prior))),
        "cusum": np.zeros(()),
        "before": prior,
        "settled_at": np.zeros((), np.int64),
    }


def record(state: State, number: int, rows: int) -> State:
    times = np.concatenate([state["times"], [[number, rows_of(state) + rows]]])
    priors = np.concatenate([state["priors"], state["target_prior"][None]])
    if len(times) > _room(POINTS, priors.shape[1]):
        gone = least_missed(times[:, 0])
        times[gone:-1], priors[gone:-1] = times[gone + 1 :], priors[gone + 1 :]
        times = times[:-1]
        priors = priors[:-1]
    return {"times": times, "priors": priors}


def with_clock(state: State, now: float) -> State:
    """Note when the new points' steps closed. `clock` has a step and its time for each point that has one."""
    steps = state["times"][:, 0]
    known = state.get("clock", np.empty((0, 2)))
    new = steps[steps > known[-1, 0]] if len(known) else steps[-1:]
    return state | {"clock": np.r_[known[np.isin(known[:, 0], steps)], np.c_[new, np.full(len(new), now)]]}


def least_missed(steps: np.ndarray) -> int:
    """The position of the step whose loss leaves the smallest gap for its age. Never the first or the last."""
    return 1 + int(((steps[2:] - steps[:-2]) / (steps[-1] + 1 - steps[1:-1])).argmin())


def watch(state: State, surprise: float, number: int) -> State:
    """Page's CUSUM, of the filter against its posterior that never jumps. Gives the parts of the state that change."""
    cusum = max(0.0, float(state["cusum"]) + surprise)
    if cusum < ALARM:
        return {"cusum": np.array(cusum), "before": state["before"] if cusum else state["steady"][0, 0]}
    best = state["odds"].sum(axis=1).argmax()
    before = state["before"]
    after = state["estimate"]
    jump = state["last_jumps"][best]
    changed = {"cusum": np.zeros(()), "steady": state["posteriors"][:, [best]]}
    if not _matters(before, after):
        return changed
    changed |= {"before": after, "settled_at": np.array(number)}
    # Otherwise the filter has only thought again about where the last change led.
    if jump > state["settled_at"]:
        room = _room(CHANGES, 2 * len(after))
        changed["change_times"] = np.concatenate([state["change_times"], [[jump, number]]])[-room:]
        changed["change_priors"] = np.concatenate([state["change_priors"], [[before, after]]])[-room:]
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
            ChangePoint(step=step, detected_at=seen, before=named(before), after=named(after))
            for (step, seen), (before, after) in changes
        ],
    )


def _room(most: int, width: int) -> int:
    return min(most, max(CELLS // width, 20))


def _matters(before: np.ndarray, after: np.ndarray) -> bool:
    low = np.minimum(before, after)
    high = np.maximum(before, after)
    return bool(
        (high - low).sum() / 2 >= LEAST_MOVE or (high >= np.maximum(LEAST_FACTOR * low, low + LEAST_SHARE)).any()
    )
