"""Watch a stream's inputs for drift, under which following the proportions does harm."""

from dataclasses import replace

import numpy as np

from reprior.artifact.reference import Reference
from reprior.core.correction import CorrectionRule, Move
from reprior.diagnosis.drift import ClassMoments
from reprior.diagnosis.profile import Profile
from reprior.estimators.scores import Scores
from reprior.online.state import State

# The features that are watched, the most telling first. Every request writes their means.
MOST_FEATURES = 128
# In rows: the present inputs are a mean over the first, and the verdict a mean over the second.
RECENT_ROWS, REMEMBERED_ROWS = 500, 5000
# Drift is what is left after this many times what chance gives, since the stream looks at every step.
CAUTION = 4
# In standard deviations. The correction is full up to the first, and left to the rule from the second.
HARMLESS_DRIFT, CLEAR_DRIFT = 0.1, 0.15
# For a model with no backtest. A stream follows every passing move, so it trusts them less than a job does.
WARY = CorrectionRule(trust=0.01, least_strength=0)


class DriftWatch:
    def __init__(self, reference: Reference, scores: Scores, learned: CorrectionRule | None) -> None:
        # The representation's width is not known before any rows come, so the least that fits the profile stands in.
        arrays = reference.profile
        width = max(int(np.max(arrays.get("features", 0), initial=0)) + 1, *np.shape(arrays.get("whitening", [0])))
        profile = Profile.checked(arrays, len(scores.classes), width)
        moments = ClassMoments.of_profile(profile, scores)
        kept = np.sort(np.argsort(-moments.relevance, kind="stable")[:MOST_FEATURES])
        self.features = profile.features[kept]
        self._moments = replace(
            moments, means=moments.means[:, kept], variances=moments.variances[:, kept], sizes=moments.sizes / CAUTION
        )
        self._rule = learned or WARY
        self.start = {
            "open_totals": np.zeros(len(kept)),
            "recent_features": np.zeros(len(kept)),
            "recent_prior": scores.source_prior,
            "watched_rows": np.zeros(()),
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
        found = self._moments.split_move(features, min(seen, RECENT_ROWS + rows) / CAUTION, prior)
        moves = blended(state["moves"], np.square(found), REMEMBERED_ROWS)
        explained, drift = np.sqrt(moves)
        weakest = self._rule.strength(Move(explained, explained, drift))
        strength = np.interp(drift, [HARMLESS_DRIFT, CLEAR_DRIFT], [1, weakest])
        return {
            "open_totals": self.start["open_totals"],
            "recent_features": features,
            "recent_prior": prior,
            "watched_rows": np.array(seen),
            "moves": moves,
            "strength": np.array(strength),
        }
