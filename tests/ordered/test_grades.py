import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from scipy.stats import wasserstein_distance

import reprior
from reprior.estimators.scores import Scores
from tests.estimators.simulation import holds, posterior
from tests.ordered.houses import GRADES, SOURCE, TARGET, graded

RANKS = np.arange(8.0)
QUICK = {"learner": "linear", "ratio": 0, "folds": 3}


def scores_of(prior, noise, seed, is_ordered):
    """Exact scores, from one column that is the rank plus noise. Also the target's true proportions."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(8, size=2000)
    truth = rng.choice(8, 1000, p=prior)
    source, target = (-((rng.normal(own, noise)[:, None] - RANKS) ** 2) / 2 / noise**2 for own in (labels, truth))
    scores = Scores(
        list("abcdefgh"), source, labels, np.ones(2000), target[None], positions=RANKS if is_ordered else None
    )
    return scores, np.bincount(truth, minlength=8) / 1000


def distance(prior, noise, is_ordered):
    draws = (scores_of(prior, noise, seed, is_ordered) for seed in range(8))
    return np.mean([wasserstein_distance(RANKS, RANKS, posterior(own).estimate, truth) for own, truth in draws])


@pytest.mark.slow
def test_the_order_helps_where_neighbours_look_alike():
    prior = softmax(0.4 * RANKS)
    assert distance(prior, 3, is_ordered=True) < 0.7 * distance(prior, 3, is_ordered=False)


@pytest.mark.parametrize("prior", [[0.3, 0.02, 0.2, 0.01, 0.3, 0.02, 0.1, 0.05], [0.5, 0.5, 0, 0, 0, 0, 0, 0]])
def test_clear_evidence_of_a_jagged_shift_is_not_smoothed_away(prior):
    scores, truth = scores_of(prior, 0.3, 0, is_ordered=True)
    fitted = posterior(scores, assume="auto")
    assert np.abs(fitted.estimate - truth).max() < 0.03
    assert holds(fitted.shares.interval, truth).all()


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"effort": 0.1, "folds": 2}, {"method": "als", "learner": "linear"}])
def test_a_job_gives_the_mean_rank_and_keeps_the_order_everywhere(options):
    adapted = reprior.adapt(graded(SOURCE), graded(TARGET), class_order=GRADES, **options)
    result = adapted.result
    truth = graded(TARGET)["label"].replace_strict(GRADES, range(5))
    estimated = result.target_distribution
    shares = [*result.target_prior.values()]
    assert result.classes == adapted.model.classes == GRADES
    assert estimated.mean == pytest.approx(np.arange(5) @ shares)
    assert estimated.mean_interval[0] < truth.mean() == result.evaluation.true_mean < estimated.mean_interval[1]
    assert result.evaluation.earth_movers_distance == pytest.approx(wasserstein_distance(range(5), truth, shares))
    assert estimated.quantile_intervals["0.5"][0] <= truth.median() <= estimated.quantile_intervals["0.5"][1]
    page = adapted.report().partition('id="proportions"')[2]
    assert sorted(GRADES, key=lambda name: page.index(f"<bdi>{name}")) == GRADES
    assert adapted.model.predict(TARGET).values is None
    assert reprior.Stream(adapted.model).predict(TARGET).classes == GRADES


def test_grades_that_are_numbers_keep_their_values():
    stars = dict(zip(GRADES, [1, 3, 4, 5, 10], strict=True))
    source, target = (graded(rows).with_columns(pl.col("label").replace_strict(stars)) for rows in (SOURCE, TARGET))
    result = reprior.adapt(source, target, label_kind="ordinal", **QUICK).result
    estimated = result.target_distribution
    assert result.source_distribution.mean == pytest.approx(source["label"].mean())
    assert estimated.mean == pytest.approx(np.dot([*stars.values()], [*result.target_prior.values()]))
    assert estimated.mean_interval[0] < target["label"].mean() < estimated.mean_interval[1]
    assert result.evaluation.true_mean == pytest.approx(target["label"].mean())


def test_a_grade_without_rows_keeps_its_rank():
    order = ["none", *GRADES]
    result = reprior.adapt(graded(SOURCE), target_prior=dict.fromkeys(GRADES, 0.2), class_order=order, **QUICK).result
    assert result.target_distribution.mean == pytest.approx(3)


def test_a_grade_that_only_the_target_has_counts_at_its_rank():
    target = graded(TARGET)
    adapted = reprior.adapt(graded(SOURCE).filter(pl.col("label") != "best"), target, class_order=GRADES, **QUICK)
    truth = target["label"].replace_strict(GRADES, range(5)).mean()
    audit = adapted.audit(200)
    estimate = audit.label({item.row: target["label"][item.row] for item in audit.items})
    low, high = estimate.target_distribution.mean_interval
    assert low < adapted.result.evaluation.true_mean == truth < high


def test_ranks_of_two_orders_are_not_compared():
    orders = [GRADES, ["none", *GRADES]]
    jobs = [reprior.adapt(graded(SOURCE[:300]), TARGET[:200], class_order=order, **QUICK) for order in orders]
    assert reprior.compare(*jobs).mean_change is None
