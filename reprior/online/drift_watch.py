"""Watch a stream's inputs for drift, and ask the model how far the filter's move can then be trusted."""

from dataclasses import replace

import numpy as np

from reprior.artifact.reference import Reference
from reprior.core.correction import DomainLessons
from reprior.diagnosis.profile import Profile
from reprior.estimators.scores import Scores
from reprior.inference.streams import Trust, trust_in_move
from reprior.online.state import State

# The features that are watched, the most telling first. Every request writes their means.
MOST_FEATURES = 128
# In rows: the present inputs are a mean over the first, and the drift a mean over the second.
RECENT_ROWS = 500
REMEMBERED_ROWS = 5000
# The model is asked once in this many rows. The strength then moves towards its answer, all the way in `RECENT_ROWS`.
REVIEW_ROWS = 250
# Drift is what is left after this many times what chance gives, since the stream looks again and again.
CAUTION = 4
# In standard deviations. A stream is there to follow, so it holds back only where a drift of about this size shows.
SHOWN_DRIFT = 0.1


class DriftWatch:
    def __init__(self, reference: Reference, scores: Scores, lessons: DomainLessons | None) -> None:
        # The representation's width is not known before any rows come, so the least that fits the profile stands in.
        arrays = reference.profile
        width = max(int(np.max(arrays.get("features", 0), initial=0)) + 1, *np.shape(arrays.get("whitening", [0])))
        profile = Profile.checked(arrays, len(scores.classes), width)
        moments = profile.moments(scores)
        kept = np.sort(np.argsort(-moments.relevance, kind="stable")[:MOST_FEATURES])
        self.features = profile.features[kept]
        self._moments = replace(moments, means=moments.means[:, kept], variances=moments.variances[:, kept])
        self._lessons = lessons
        self.start = {
            "open_totals": np.zeros(len(kept)),
            "recent_features": np.zeros(len(kept)),
            "recent_prior": scores.source_prior,
            "watched_rows": np.zeros(()),
            # Mean squares: of the inputs' move that the proportions explain, and of the drift.
            "moves": np.zeros(2),
            "strength": np.ones(()),
        }

    def step(self, state: State, likelihoods: np.ndarray) -> State:
        """Close a step, whose rows' `features` have been added to `open_totals`. `likelihoods` is (folds, rows, K)."""
        posteriors = likelihoods * state["estimate"]
        shares = (posteriors / (posteriors.sum(axis=2, keepdims=True) + 1e-300)).mean(axis=(0, 1))
        rows = likelihoods.shape[1]
        seen = state["watched_rows"] + rows

        def blended(old: np.ndarray, new: np.ndarray, memory: int) -> np.ndarray:
            return old + (new - old) * (rows / min(seen, memory + rows))

        features = blended(state["recent_features"], state["open_totals"] / rows, RECENT_ROWS)
        prior = blended(state["recent_prior"], shares, RECENT_ROWS)
        residual = self._moments.residual(features, min(seen, RECENT_ROWS + rows), prior)
        moves = np.array([self._moments.explained(prior), max(residual.square - CAUTION * residual.chance, 0)])
        changed = {
            "open_totals": self.start["open_totals"],
            "recent_features": features,
            "recent_prior": prior,
            "watched_rows": np.array(seen),
            "moves": blended(state["moves"], moves, REMEMBERED_ROWS),
        }
        if reviews := seen // REVIEW_ROWS - state["watched_rows"] // REVIEW_ROWS:
            pace = min(reviews * REVIEW_ROWS / RECENT_ROWS, 1)
            wanted = self.trust(changed).strength
            changed["strength"] = np.array(state["strength"] + pace * (wanted - state["strength"]))
        return changed

    def trust(self, state: State) -> Trust:
        moments = self._moments
        explained, drift = state["moves"]
        rows = float(state["watched_rows"].clip(1, REMEMBERED_ROWS))
        residual = moments.residual(state["recent_features"], rows, state["recent_prior"])
        # A drift of 0 says that nothing beyond chance was seen.
        residual = residual._replace(square=drift + residual.chance * (CAUTION if drift > residual.chance else 1))
        unit = np.sqrt(moments.relevance @ moments.separations**2 / len(moments.prior))
        move = np.sqrt(max(explained, moments.explained(state["recent_prior"])))
        trust = trust_in_move(move, unit, residual, self._lessons)
        shown = drift**2 / (drift**2 + SHOWN_DRIFT**4)
        strength = 1 - shown * (1 - trust.strength)
        return trust._replace(strength=float(strength * (self._lessons.trust if self._lessons else 1)))
