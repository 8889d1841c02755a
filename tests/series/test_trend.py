import numpy as np
import pytest

from reprior.series.ramps import find_move
from tests.series.made_up import history, job


def trend_of(shares, margin=0.03):
    return history([job(share, margin) for share in shares]).trend["a"]


def test_a_climb_that_is_unclear_at_every_step_is_called_with_its_start():
    found = history([job(0.2 + 0.025 * max(month - 4, 0), 0.03) for month in range(1, 13)])
    assert {period.change["a"].direction for period in found.periods[1:]} == {"unclear"}
    up = found.trend["a"]
    assert (up.direction, up.since, up.difference) == ("up", "4", pytest.approx(0.2))
    assert found.trend["b"].interval == pytest.approx((-up.interval[1], -up.interval[0]))


@pytest.mark.parametrize(
    ("shares", "direction", "since", "difference"),
    [
        pytest.param([0.3] * 8, "unclear", "1", 0, id="level"),
        pytest.param([0.3] * 5 + [0.45] * 5, "up", "5", 0.15, id="step"),
        pytest.param([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.5, 0.4, 0.3], "down", "6", -0.3, id="turn"),
        pytest.param([0.3, 0.4] * 6 + [0.35], "unclear", "1", 0, id="ups and downs"),
        pytest.param([0.1] + [0.3] * 24, "unclear", "2", 0, id="long ago"),
    ],
)
def test_shapes(shares, direction, since, difference):
    trend = trend_of(shares)
    assert (trend.direction, trend.since, trend.difference) == (direction, since, pytest.approx(difference, abs=0.03))


def test_one_period_has_no_trend():
    assert history([job(0.3)]).trend is None and history([]).trend is None


@pytest.mark.parametrize("count", [2, 6, 24])
@pytest.mark.parametrize("correlation", [0, 0.6])
def test_chance_is_seldom_called_a_trend(count, correlation):
    places = np.arange(count)
    covariance = correlation ** np.abs(places[:, None] - places) + np.eye(count)
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(count), covariance, 400)
    moves = [find_move(values, np.ones(count), np.ones(count)) for values in draws]
    assert np.mean([abs(move.difference) > move.margin for move in moves]) < 0.075
