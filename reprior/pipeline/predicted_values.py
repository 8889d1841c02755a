"""Where a job's predicted values come from, for a label that is a number.

A value is the mean over the bins under the model's prior, plus an offset: how far the regression lies from that mean
before any correction. So a new prior moves the value, and the bins' width does not blur it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from reprior.assessment.outputs import NumericOutputs
from reprior.core.decisions import predicted_values
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.training.ensemble import Classifier


@dataclass(frozen=True)
class ValueModel:
    # Its first member is the regression, and its probabilities assume the proportions that it was trained on.
    classifier: Classifier
    # From 0 to 1: the regression's share in the value, beside the other members' mean over the bins.
    regression_share: float
    outputs: NumericOutputs

    @classmethod
    def of(cls, run: TrainingRun, outcome: Outcome) -> Self:
        labels = run.values_of(run.source)
        assert run.scale is not None and labels is not None
        ensemble = outcome.ensemble
        positions = np.array(run.scale.positions)
        # The method either adjusted the ensemble, or trained a new regression.
        serves_ensemble = outcome.classifier.members is ensemble.members
        binned = softmax(ensemble.held_out.astype(float), axis=1) @ positions
        gaps = ensemble.members[0].held_out_values - binned
        share = 1.0
        if serves_ensemble and len(ensemble.members) > 1:
            share = _least_squares_share(gaps, labels - binned, run.source.estimation_weights)

        classifier = ensemble.unadapted
        offsets = share * _target_gaps(classifier, positions)
        unadapted = predicted_values(run.scale, softmax(classifier.target, axis=1), offsets)
        if not serves_ensemble:
            classifier = outcome.classifier
            offsets = share * _target_gaps(classifier, positions)
        return cls(classifier, share, NumericOutputs(labels, share * gaps, offsets, unadapted))


def _least_squares_share(gaps: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> float:
    """The share of the `gaps`, from 0 to 1, that best makes up for the `errors`."""
    slope = weights @ (gaps * errors) / (weights @ gaps**2 or 1)
    return float(np.clip(slope, 0, 1))


def _target_gaps(classifier: Classifier, positions: np.ndarray) -> np.ndarray:
    """For each target row, how far the regression lies from the classifier's mean over the bins."""
    return classifier.members[0].target.values.mean(axis=0) - softmax(classifier.target, axis=1) @ positions
