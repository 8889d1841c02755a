"""When a rule fires.

It fires once its interval is wholly past the threshold, and again only after the estimate has come back.
"""

import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import LabelKind
from reprior.core.series import Alert, Reading, Rule


class _Estimate(NamedTuple):
    """The share or the mean that a rule is about, and the ends of its interval."""

    value: float
    low: float
    high: float


class _Run(NamedTuple):
    """The periods from one that breaks a rule until the rule is clear again."""

    periods: list[str]
    is_ongoing: bool


def check_rules(rules: Sequence[Rule], classes: Sequence[str], label_kind: LabelKind = "class") -> None:
    if label_kind == "class" and any(rule.is_of_mean for rule in rules):
        raise InvalidInputError("invalid_options", "A rule on the mean needs a series of grades or of a number.")
    if unknown := [rule.class_name for rule in rules if rule.class_name not in (None, *classes)]:
        message = f"The rules name {quoted(unknown)}, but the classes are {quoted(classes)}."
        raise InvalidInputError("unknown_class", message)


def check_stream_rules(rules: Sequence[Rule], classes: Sequence[str]) -> None:
    check_rules(rules, classes)
    if any(rule.verdict not in (None, "other_shift") for rule in rules):
        raise InvalidInputError("invalid_options", "A stream has no verdict but other_shift. Use a rule on a class.")


def withdraw_for_removed_rules(alerts: Sequence[Alert], rules: Sequence[Rule]) -> list[Alert]:
    """The same alerts, of which those that fire for a rule that is no longer there are withdrawn."""
    return [
        _in_state(alert, "withdrawn") if alert.state == "firing" and alert.rule not in rules else alert
        for alert in alerts
    ]


def review_series(
    rules: Sequence[Rule], readings: Mapping[str, Reading], alerts: Sequence[Alert], changed: str | None
) -> list[Alert]:
    """The alerts with their present states, and then any new ones.

    Periods may come in any order, and be replaced. So each rule's runs of broken periods are found afresh. A run fires
    once, when one of its periods is the `changed` one. For new rules `changed` is None, and an ongoing run fires.
    """
    runs = {rule: list(_runs(rule, readings)) for rule in rules}
    reviewed = [
        _reviewed(alert, runs[alert.rule]) if alert.rule in runs else alert
        for alert in withdraw_for_removed_rules(alerts, rules)
    ]
    for rule in rules:
        alerted_periods = {alert.period for alert in reviewed if alert.rule == rule and alert.state != "withdrawn"}
        for run in runs[rule]:
            is_due = run.is_ongoing if changed is None else changed in run.periods
            if is_due and alerted_periods.isdisjoint(run.periods):
                first = run.periods[0]
                alert = _new_alert(rule, readings[first], f"In {first}", period=first)
                reviewed.append(_reviewed(alert, runs[rule]))
    return reviewed


def review_step(rules: Sequence[Rule], reading: Reading, firing: Sequence[Alert], step: int) -> list[Alert]:
    """For a stream: the alerts that were firing, with their present states, and then any new ones."""
    reviewed = [_in_state(alert, "cleared") if _is_clear(alert.rule, reading) else alert for alert in firing]
    firing_rules = {alert.rule for alert in firing}
    for rule in rules:
        if rule not in firing_rules and _is_broken(rule, reading):
            reviewed.append(_new_alert(rule, reading, f"At step {step}", step=step))
    return reviewed


def _estimate(rule: Rule, reading: Reading) -> _Estimate:
    if rule.class_name is not None:
        low, high = reading.target_prior_interval.get(rule.class_name, (0, 1))
        return _Estimate(reading.target_prior.get(rule.class_name, 0), low, high)
    distribution = reading.target_distribution
    if distribution is None or distribution.mean_interval is None:
        # A period with no mean neither breaks a rule nor clears it.
        return _Estimate(math.nan, math.nan, math.nan)
    return _Estimate(distribution.mean, *distribution.mean_interval)


def _is_broken(rule: Rule, reading: Reading) -> bool:
    if rule.verdict:
        return reading.verdict == rule.verdict
    estimate = _estimate(rule, reading)
    below, above = rule.limits
    return (above is not None and estimate.low > above) or (below is not None and estimate.high < below)


def _is_clear(rule: Rule, reading: Reading) -> bool:
    """This goes by the estimate. By its interval, a share that hovers near the threshold would fire again and again."""
    if rule.verdict:
        return reading.verdict != rule.verdict
    value = _estimate(rule, reading).value
    below, above = rule.limits
    return (above is not None and value <= above) or (below is not None and value >= below)


def _runs(rule: Rule, readings: Mapping[str, Reading]) -> Iterator[_Run]:
    periods: list[str] = []
    for period in sorted(readings):
        if periods and _is_clear(rule, readings[period]):
            yield _Run(periods, is_ongoing=False)
            periods = []
        elif periods or _is_broken(rule, readings[period]):
            periods.append(period)
    if periods:
        yield _Run(periods, is_ongoing=True)


def _reviewed(alert: Alert, runs: list[_Run]) -> Alert:
    """An alert has the state of the run that its period is in. Outside any run it is withdrawn, and stays so."""
    if alert.state == "withdrawn":
        return alert
    for run in runs:
        if alert.period in run.periods:
            return _in_state(alert, "firing" if run.is_ongoing else "cleared")
    return _in_state(alert, "withdrawn")


def _in_state(alert: Alert, state: str) -> Alert:
    return alert.model_copy(update={"state": state})


def _new_alert(rule: Rule, reading: Reading, when: str, period: str | None = None, step: int | None = None) -> Alert:
    estimate = None if rule.verdict else _estimate(rule, reading)
    finding = _describe_breach(rule, estimate) if estimate else f"the verdict is {rule.verdict}"
    return Alert(
        id=uuid.uuid4().hex,
        rule=rule,
        state="firing",
        message=f"{when}, {finding}.",
        fired_at=datetime.now(UTC),
        period=period,
        step=step,
        share=estimate.value if estimate else None,
        interval=(estimate.low, estimate.high) if estimate else None,
    )


def _describe_breach(rule: Rule, estimate: _Estimate) -> str:
    subject = "the mean" if rule.is_of_mean else quoted([rule.class_name])
    style = ",.6g" if rule.is_of_mean else ".2%"
    below, above = rule.limits
    side = f"below {below:{style}}" if above is None else f"above {above:{style}}"
    interval = f"{estimate.low:{style}} to {estimate.high:{style}}"
    return f"{subject} is {side}: {estimate.value:{style}} (95% interval {interval})"
