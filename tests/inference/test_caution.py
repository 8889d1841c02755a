"""A weak model makes a small drift look like a huge shift, which the estimate must not act on."""

import numpy as np
import pytest
from scipy.special import expit, logit

import reprior
from reprior.estimators.scores import Scores
from reprior.inference.decision import expected_misses
from reprior.inference.evidence import Columns, Evidence
from reprior.inference.infer import infer
from reprior.inference.lessons import CHOICES, FACTORS, DomainSupport, lessons_from
from reprior.inference.residuals import ClassMoments
from reprior.inference.rows import Rows
from tests.estimators.simulation import holds, posterior, simulate

ROWS = 1500
RARE = 0.06
WEAK = np.array([0.5, 0.4, 0.4, 0.3])
# Some columns move the way that the rare class's lie, and others do not.
DRIFT = np.array([0.55, 0, 0.5, 0])


def inferred(gap, share, offset, seed):
    """The posterior from a true model's scores, for a target with this `share` of the rare class."""
    rng = np.random.default_rng(seed)
    labels, target_labels = ((np.arange(ROWS) < own * ROWS).astype(int) for own in (RARE, share))
    source = np.outer(labels, gap) + rng.standard_normal((ROWS, len(gap)))
    target = np.outer(target_labels, gap) + offset + rng.standard_normal((ROWS, len(gap)))

    def logits(x):
        return np.c_[np.zeros(ROWS), (x - gap / 2) @ gap + logit(RARE)]

    scores = Scores(["usual", "rare"], logits(source), labels, np.ones(ROWS), logits(target)[None]).calibrated()
    columns = Columns(ClassMoments.of_rows(source, labels, 2), target)
    return infer(Evidence.of(scores, "auto", columns)), target_labels


def test_drift_under_a_weak_model_does_not_hand_the_target_to_a_rare_class():
    for seed in range(4):
        result, labels = inferred(WEAK, RARE, DRIFT, seed)
        scores = result.evidence.scores
        predicted = (scores.target[0] + scores.log_weights(result.model_prior)).argmax(axis=1)
        assert result.under_label_shift.estimate[1] > 0.5
        assert result.estimate[1] < 0.3
        assert np.mean(predicted != labels) < RARE + 0.05
        # The large shift is still possible, and the interval says so.
        assert result.shares.interval[1, 1] > 0.5


@pytest.mark.parametrize(("gap", "offset"), [(WEAK, 0), (4 * WEAK, DRIFT / 2)], ids=["no drift", "strong model"])
def test_a_rare_class_that_really_takes_over_is_followed(gap, offset):
    estimates = [inferred(gap, 0.7, offset, seed)[0].estimate[1] for seed in range(4)]
    assert np.median(estimates) == pytest.approx(0.7, abs=0.12)


def test_a_good_labellers_bare_answers_follow_a_large_shift():
    def answered(share, rows):
        """85% of each class get the right answer."""
        labels = np.arange(rows) < share * rows
        return labels ^ (np.arange(rows) % 20 < 3), labels

    source, labels = answered(0.05, 2000)
    target, _ = answered(0.4, 5000)
    result = reprior.estimate(source, labels, target, score_type="label")
    low, high = result.target_prior_interval["true"]
    assert result.target_prior["true"] == pytest.approx(0.4, abs=0.05)
    assert low < 0.4 < high


def test_the_expected_miss_of_two_classes_is_that_of_their_draws():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1.5, 500)
    rows = Rows.of_target(np.c_[np.zeros(500), log_odds], None)
    # The second class's log odds rise by 1, give or take 0.8.
    source, shifted = expit([1, -1]), np.full((1, 2), 0.5)
    (miss,) = expected_misses(rows, source, shifted, np.diag([0, 0.8**2])[None])
    drawn = expit(log_odds + rng.normal(1, 0.8, (4000, 1))).mean(axis=1)
    assert miss == pytest.approx(np.abs(drawn - expit(log_odds + 1).mean()).mean(), rel=0.08)


def test_under_label_shift_a_class_near_zero_has_a_low_upper_end():
    bounds = [posterior(simulate([1000, 1000], [4, 1996], 1.5, seed)).shares.interval[0] for seed in range(10)]
    assert holds(bounds, 0.002).mean() >= 0.9
    assert np.median(bounds, axis=0)[1] < 0.025


@pytest.mark.parametrize("favoured", [0.02, 3])
def test_domains_can_only_raise_the_odds_of_a_large_shift(favoured):
    large_odds = FACTORS[:, list(CHOICES).index("large_odds")]
    lessons = lessons_from([DomainSupport(np.where(large_odds == favoured, 0, -30))])
    assert lessons.large_odds == pytest.approx(max(favoured, 1))
