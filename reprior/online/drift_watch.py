"""Watch a stream's inputs for drift, and ask the model how far the filter's move can then be trusted."""

from dataclasses import replace

import numpy as np

from reprior.artifact.reference import Reference
from reprior.core.correction import DomainLessons
from reprior.diagnosis.profile import Profile
from reprior.estimators.scores import Scores
from reprior.inference.streams import Trust, trust_in_move
from reprior.online.state import State

# Only this many features are watched, those that tell the classes apart best. Every request writes their means.
MOST_FEATURES = 128
# The present inputs are a mean over this many rows.
RECENT_ROWS = 500
# The drift is a mean over this many.
REMEMBERED_ROWS = 5000
# The model is asked once in this many rows. The strength then moves towards its answer, all the way in `RECENT_ROWS`.
REVIEW_ROWS = 250
# Drift is what is left after this many times what chance gives, since the stream looks again and again.
CAUTION = 4
# A stream is there to follow, so it holds back only where a drift of about this many standard deviations shows.
SHOWN_DRIFT = 0.1


class DriftWatch:
    def __init__(self, reference: Reference, scores: Scores, lessons: DomainLessons | None) -> None:
        profile = Profile.checked(reference.profile, len(scores.classes), _least_width(reference.profile))
        moments = profile.moments(scores)
        by_relevance = np.argsort(-moments.relevance, kind="stable")
        kept = np.sort(by_relevance[:MOST_FEATURES])
        self._features = profile.features[kept]
        self._moments = replace(moments, means=moments.means[:, kept], variances=moments.variances[:, kept])
        self._lessons = lessons
        self.start = {
            "open_totals": np.zeros(len(kept)),
            "recent_features": np.zeros(len(kept)),
            "recent_prior": scores.source_prior,
            "watched_rows": np.zeros(()),
            # The mean squares of the inputs' move that the proportions explain, and of the drift.
            "moves": np.zeros(2),
            "strength": np.ones(()),
        }

    def add_rows(self, state: State, representation: np.ndarray) -> State:
        """Add rows to the totals of the open step. Gives the parts of the state that change."""
        watched = representation.take(self._features, axis=1, mode="clip")
        return {"open_totals": state["open_totals"] + watched.sum(axis=0, dtype=float)}

    def step(self, state: State, likelihoods: np.ndarray) -> State:
        """Close a step, whose rows have been added. `likelihoods` is (folds, rows, K)."""
        joint = likelihoods * state["estimate"]
        probabilities = joint / (joint.sum(axis=2, keepdims=True) + 1e-300)
        rows = likelihoods.shape[1]
        watched_rows = state["watched_rows"] + rows

        def running_mean(old: np.ndarray, new: np.ndarray, memory: int) -> np.ndarray:
            return old + (new - old) * (rows / min(watched_rows, memory + rows))

        features = running_mean(state["recent_features"], state["open_totals"] / rows, RECENT_ROWS)
        prior = running_mean(state["recent_prior"], probabilities.mean(axis=(0, 1)), RECENT_ROWS)
        residual = self._moments.residual(features, min(watched_rows, RECENT_ROWS + rows), prior)
        squared_drift = max(residual.square - CAUTION * residual.chance, 0)
        moves = np.array([self._moments.explained(prior), squared_drift])
        changed = {
            "open_totals": self.start["open_totals"],
            "recent_features": features,
            "recent_prior": prior,
            "watched_rows": np.array(watched_rows),
            "moves": running_mean(state["moves"], moves, REMEMBERED_ROWS),
        }
        reviews_due = watched_rows // REVIEW_ROWS - state["watched_rows"] // REVIEW_ROWS
        if reviews_due:
            rate = min(reviews_due * REVIEW_ROWS / RECENT_ROWS, 1)
            wanted = self.trust(changed).strength
            changed["strength"] = np.array(state["strength"] + rate * (wanted - state["strength"]))
        return changed

    def trust(self, state: State) -> Trust:
        moments = self._moments
        explained, squared_drift = state["moves"]
        rows = float(state["watched_rows"].clip(1, REMEMBERED_ROWS))
        residual = moments.residual(state["recent_features"], rows, state["recent_prior"])
        # Put back what `step` took off for chance. Where it saw next to nothing, only chance itself is assumed.
        taken_off = CAUTION if squared_drift > residual.chance else 1
        residual = residual._replace(square=squared_drift + residual.chance * taken_off)
        unit = np.sqrt(moments.relevance @ moments.separations**2 / len(moments.prior))
        move = np.sqrt(max(explained, moments.explained(state["recent_prior"])))
        trust = trust_in_move(move, unit, residual, self._lessons)

        # The model's doubt counts only as far as the drift shows.
        visibility = squared_drift**2 / (squared_drift**2 + SHOWN_DRIFT**4)
        strength = 1 - visibility * (1 - trust.strength)
        if self._lessons:
            strength *= self._lessons.trust
        return trust._replace(strength=float(strength))


def _least_width(profile: dict[str, np.ndarray]) -> int:
    """The least number of features that fits a profile's arrays. The true one is not known before any rows come."""
    last_feature = int(np.max(profile.get("features", 0), initial=0))
    return max(last_feature + 1, *np.shape(profile.get("whitening", [0])))
