from itertools import permutations

import numpy as np
import pytest

from reprior.core.series import Rule
from reprior.series.history import History
from tests.series.made_up import ROWS, history, job

ABOVE = Rule(**{"class": "a", "above": 0.1})


def states(alerts):
    return sorted((alert.period, alert.state) for alert in alerts)


def test_alerts_depend_on_the_periods_and_not_on_their_order_of_arrival():
    periods = {str(number): job(share, 0.02) for number, share in enumerate([0.2, 0.3, 0.05, 0.2, 0.11], 1)}
    for order in permutations(periods):
        alerts = []
        for count, name in enumerate(order, 1):
            alerts = History({each: periods[each] for each in order[:count]}).review([ABOVE], alerts, name)
        assert states(alerts) == [("1", "cleared"), ("4", "firing")]
        assert sorted(alert.message[:5] for alert in alerts) == ["In 1,", "In 4,"]


def test_an_alert_goes_with_its_period_and_a_new_rule_leaves_the_past_alone():
    alerts = history([job(0.2, 0.02)]).review([ABOVE], [], "1")
    assert states(history([job(0.05, 0.02)]).review([ABOVE], alerts, "1")) == [("1", "withdrawn")]
    assert history([job(0.2, 0.02), job(0.05, 0.02)]).review([ABOVE], [], None) == []


def test_an_alert_that_has_fired_stands_though_more_rules_raise_the_bar():
    near = history([job(0.14, 0.02)])
    many = [ABOVE, *(Rule(**{"class": "b", "below": number / 1000}) for number in range(99))]
    alerts = near.review([ABOVE], [], None)
    assert near.review(many, [], None) == [] and states(near.review(many, alerts, None)) == [("1", "firing")]


@pytest.mark.parametrize(("segment", "expected"), [("*", ["east", "south"]), ("south", ["south"]), ("north", [])])
def test_a_rule_watches_its_segments(segment, expected):
    found = history([job(0.2, 0.02, segments={"north": 0.05, "east": 0.25, "south": 0.3})])
    alerts = found.review([ABOVE.model_copy(update={"segment": segment})], [], None)
    assert [alert.segment for alert in alerts] == expected
    assert all(repr(alert.segment) in alert.message for alert in alerts)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.002, 0.3])
def test_a_rate_that_stays_at_its_thresholds_seldom_raises_an_alert(rate):
    rng = np.random.default_rng(0)
    limits = [{"class": "a", side: rate} for side in ("above", "below")]
    rules = [Rule(**limit, segment=segment) for limit in limits for segment in (None, "*")]

    def period():
        shares = rng.binomial(ROWS // 2, rate, 2) / (ROWS // 2)
        return job(shares.mean(), 0.0001, segments=dict(zip("xy", shares, strict=True)))

    pool = [period() for _ in range(2400)]
    has_alert = [bool(history(pool[start::100]).review(rules, [], "1")) for start in range(100)]
    assert np.mean(has_alert) <= 0.05
