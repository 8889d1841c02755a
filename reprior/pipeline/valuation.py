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
from reprior.learners.regression.base import ValueLearner
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.training.ensemble import Classifier


@dataclass(frozen=True)
class Valuation:
    # Its first member is the regression, and its probabilities assume what that was trained on.
    classifier: Classifier
    # From 0 to 1: the regression's share in the value, beside the other members' mean over the bins.
    trust: float
    outputs: NumericOutputs

    @classmethod
    def of(cls, run: TrainingRun, outcome: Outcome) -> Self | None:
        scale = run.scale
        labels = run.values_of(run.source)
        if scale is None or labels is None or not scale.is_number:
            return None
        ensemble = outcome.ensemble
        positions = np.array(scale.positions)
        is_pooled = outcome.classifier.members is ensemble.members
        binned = softmax(ensemble.held_out.astype(float), axis=1) @ positions
        gaps = run.held_out_values(ensemble.members[0]) - binned
        weights = run.source.estimation_weights
        trust = 1.0
        if is_pooled and len(ensemble.members) > 1:
            trust = float(np.clip(weights @ (gaps * (labels - binned)) / (weights @ gaps**2 or 1), 0, 1))

        def offsets_of(classifier: Classifier) -> np.ndarray:
            member = classifier.members[0]
            learner = regression_of(classifier)
            x = run.trainer.views[learner.view][run.trainer.target]
            values = np.mean([learner.values(params, x) for params in member.fits], axis=0)
            return trust * (values - softmax(classifier.target, axis=1) @ positions)

        plain = offsets_of(ensemble.unadapted)
        unadapted = predicted_values(scale, softmax(ensemble.unadapted.target, axis=1), plain)
        classifier = ensemble.unadapted if is_pooled else outcome.classifier
        outputs = NumericOutputs(labels, trust * gaps, plain if is_pooled else offsets_of(classifier), unadapted)
        return cls(classifier, trust, outputs)


def regression_of(classifier: Classifier) -> ValueLearner:
    learner = classifier.members[0].learner
    assert isinstance(learner, ValueLearner)
    return learner
