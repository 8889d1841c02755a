"""When a rule fires: once its interval is wholly past the threshold, and again only after the estimate has come
back."""

import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import LabelKind
from reprior.core.series import Alert, Reading, Rule


def check_rules(rules: Sequence[Rule], classes: Sequence[str], label_kind: LabelKind = "class") -> None:
    if label_kind == "class" and any(rule.is_of_mean for rule in rules):
        raise InvalidInputError("invalid_options", "A rule on the mean needs a series of grades or of a number.")
    if unknown := [rule.class_name for rule in rules if rule.class_name not in (None, *classes)]:
        raise InvalidInputError(
            "unknown_class", f"The rules name {quoted(unknown)}, but the classes are {quoted(classes)}."
        )


def review_series(
    rules: Sequence[Rule], readings: Mapping[str, Reading], alerts: Sequence[Alert], changed: str | None
) -> list[Alert]:
    """The alerts with their present states, and then any new ones.

    Periods may come in any order, and be replaced. So each rule's runs of broken periods are found afresh, and a run
    fires once: when a period of it is `changed`, or with None, which is for new rules, if it goes on to the end.
    """
    runs = {rule: list(_runs(rule, readings)) for rule in rules}
    reviewed = [_settled(a, runs[a.rule]) if a.rule in runs else a for a in without_rules_gone(alerts, rules)]
    for rule, periods, goes_on in ((each, *run) for each in rules for run in runs[each]):
        is_known = any(a.rule == rule and a.period in periods and a.state != "withdrawn" for a in reviewed)
        if not is_known and (goes_on if changed is None else changed in periods):
            alert = _fired(rule, readings[periods[0]], f"In {periods[0]}", period=periods[0])
            reviewed.append(_settled(alert, runs[rule]))
    return reviewed


def review_step(rules: Sequence[Rule], reading: Reading, firing: Sequence[Alert], step: int) -> list[Alert]:
    """For a stream: the alerts that were firing, with their present states, and then any new ones."""
    reviewed = [a.model_copy(update={"state": "cleared"}) if _is_clear(a.rule, reading) else a for a in firing]
    quiet = [rule for rule in rules if rule not in [alert.rule for alert in firing]]
    return reviewed + [
        _fired(rule, reading, f"At step {step}", step=step) for rule in quiet if _is_broken(rule, reading)
    ]


def _figure(rule: Rule, reading: Reading) -> tuple[float, float, float]:
    """The share or the mean that a rule is about, and its interval's ends."""
    if rule.class_name is not None:
        return reading.target_prior.get(rule.class_name, 0), *reading.target_prior_interval.get(rule.class_name, (0, 1))
    own = reading.target_distribution
    return (own.mean, *own.mean_interval) if own and own.mean_interval else (math.nan,) * 3


def _is_broken(rule: Rule, reading: Reading) -> bool:
    if rule.verdict:
        return reading.verdict == rule.verdict
    (_, low, high) = _figure(rule, reading)
    (below, above) = rule.limits
    return (above is not None and low > above) or (below is not None and high < below)


def _is_clear(rule: Rule, reading: Reading) -> bool:
    """By the estimate, and not its interval, or a share that hovers near the threshold would fire again and again."""
    if rule.verdict:
        return reading.verdict != rule.verdict
    figure = _figure(rule, reading)[0]
    (below, above) = rule.limits
    return (above is not None and figure <= above) or (below is not None and figure >= below)


def _runs(rule: Rule, readings: Mapping[str, Reading]) -> Iterator[tuple[list[str], bool]]:
    """Each run's periods, and whether it goes on to the end."""
    run: list[str] = []
    for period in sorted(readings):
        if run and _is_clear(rule, readings[period]):
            yield run, False
            run = []
        elif run or _is_broken(rule, readings[period]):
            run.append(period)
    if run:
        yield run, True


def _settled(alert: Alert, runs: list[tuple[list[str], bool]]) -> Alert:
    states = ["firing" if goes_on else "cleared" for periods, goes_on in runs if alert.period in periods]
    return alert if alert.state == "withdrawn" else alert.model_copy(update={"state": next(iter(states), "withdrawn")})


def _fired(rule: Rule, reading: Reading, when: str, period: str | None = None, step: int | None = None) -> Alert:
    share = None
    interval = None
    finding = f"the verdict is {rule.verdict}"
    if not rule.verdict:
        (share, low, high) = _figure(rule, reading)
        (below, above) = rule.limits
        subject, style = ("the mean", ",.6g") if rule.is_of_mean else (quoted([rule.class_name]), ".2%")
        side = f"above {above:{style}}" if above is not None else f"below {below:{style}}"
        interval = (low, high)
        finding = f"{subject} is {side}: {share:{style}} (95% interval {low:{style}} to {high:{style}})"
    return Alert(
        id=uuid.uuid4().hex,
        rule=rule,
        state="firing",
        message=f"{when}, {finding}.",
        fired_at=datetime.now(UTC),
        period=period,
        step=step,
        share=share,
        interval=interval,
    )


def check_stream_rules(rules: Sequence[Rule], classes: Sequence[str]) -> None:
    check_rules(rules, classes)
    if any(rule.verdict not in (None, "other_shift") for rule in rules):
        raise InvalidInputError("invalid_options", "A stream has no verdict but other_shift. Use a rule on a class.")


def without_rules_gone(alerts: Sequence[Alert], rules: Sequence[Rule]) -> list[Alert]:
    return [
        a.model_copy(update={"state": "withdrawn"}) if a.state == "firing" and a.rule not in rules else a
        for a in alerts
    ]
