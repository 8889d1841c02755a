"""When a rule fires, clears and is withdrawn.

It fires once its figure is surely past the threshold, and again only after the estimate has come back.
"""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import LabelKind
from reprior.core.series import Alert, Figures, Reading, Rule
from reprior.series.breaches import describe_breach, estimate_for, is_broken, is_clear, is_surely_broken
from reprior.series.order import in_period_order

EACH_SEGMENT = "*"
# With no change, this share of series raise a false alert in so many periods. It leaves a margin to the promised 5%.
FALSE_ALERTS = 0.03
PERIODS = 24

# A period's figures, under None, and those of its segments.
Parts = Mapping[str | None, Figures]


class _Watch(NamedTuple):
    rule: Rule
    segment: str | None


class _Run(NamedTuple):
    """The periods from one that breaks a rule until the rule is clear again."""

    periods: list[str]
    is_ongoing: bool


def check_rules(rules: Sequence[Rule], classes: Sequence[str], label_kind: LabelKind = "class") -> None:
    if label_kind in ("class", "tags") and any(rule.is_of_mean for rule in rules):
        raise InvalidInputError("invalid_options", "A rule on the mean needs a series of grades or of a number.")
    if unknown := [rule.class_name for rule in rules if rule.class_name not in (None, *classes)]:
        message = f"The rules name {quoted(unknown)}, but the classes are {quoted(classes)}."
        raise InvalidInputError("unknown_class", message)


def check_stream_rules(rules: Sequence[Rule], classes: Sequence[str]) -> None:
    check_rules(rules, classes)
    if any(rule.verdict not in (None, "other_shift") for rule in rules):
        raise InvalidInputError("invalid_options", "A stream has no verdict but other_shift. Use a rule on a class.")
    if any(rule.segment is not None for rule in rules):
        raise InvalidInputError("invalid_options", "A stream has no segments, so its rules take no `segment`.")


def withdraw_for_removed_rules(alerts: Sequence[Alert], rules: Sequence[Rule]) -> list[Alert]:
    """The same alerts, of which those that fire for a rule that is no longer there are withdrawn."""
    return [
        _in_state(alert, "withdrawn") if alert.state == "firing" and alert.rule not in rules else alert
        for alert in alerts
    ]


def review_series(
    rules: Sequence[Rule], periods: Mapping[str, Parts], alerts: Sequence[Alert], changed: str | None
) -> list[Alert]:
    """The alerts with their present states, and then any new ones. `periods` are in their order.

    Periods may come in any order, and be replaced. So the runs of broken periods are found afresh, and each has one
    alert, at its first period. A run that ended before the `changed` period gets no new one. For new rules `changed`
    is None, and only an ongoing run does.
    """
    reviewed = withdraw_for_removed_rules(alerts, rules)
    watches = {name: _watches(rules, parts) for name, parts in periods.items()}
    levels = {name: FALSE_ALERTS / PERIODS / max(len(watched), 1) for name, watched in watches.items()}
    live: dict[_Watch, list[int]] = {watch: [] for watched in watches.values() for watch in watched}
    for position, alert in enumerate(reviewed):
        if alert.state != "withdrawn" and alert.rule in rules:
            live.setdefault(_Watch(alert.rule, alert.segment), []).append(position)
    touched = _from_on(changed, periods)

    for watch, positions in live.items():
        alerted = {reviewed[position].period: position for position in reversed(positions)}
        for position in positions:
            reviewed[position] = _in_state(reviewed[position], "withdrawn")
        for run in _runs(watch, periods, levels, alerted):
            state = "firing" if run.is_ongoing else "cleared"
            first = run.periods[0]
            held = [alerted[period] for period in run.periods if period in alerted]
            if held:
                reviewed[min(held)] = _in_state(_moved(reviewed[min(held)], watch, first, periods[first]), state)
            elif run.is_ongoing or run.periods[-1] in touched:
                reviewed.append(_in_state(_alert_in_period(watch, first, periods[first]), state))
    return reviewed


def review_step(rules: Sequence[Rule], reading: Reading, firing: Sequence[Alert], step: int) -> list[Alert]:
    """For a stream: the alerts that were firing, with their present states, and then any new ones."""
    reviewed = [_in_state(alert, "cleared") if is_clear(alert.rule, reading) else alert for alert in firing]
    firing_rules = {alert.rule for alert in firing}
    for rule in rules:
        if rule not in firing_rules and is_broken(rule, reading):
            reviewed.append(_new_alert(rule, reading, f"At step {step}").model_copy(update={"step": step}))
    return reviewed


def _watches(rules: Sequence[Rule], parts: Parts) -> list[_Watch]:
    watches = []
    for rule in rules:
        if rule.segment == EACH_SEGMENT:
            watches += [_Watch(rule, segment) for segment in parts if segment is not None]
        else:
            watches.append(_Watch(rule, rule.segment))
    return watches


def _from_on(changed: str | None, periods: Mapping[str, Parts]) -> set[str]:
    """The periods that a change may have reached."""
    if changed is None:
        return set()
    names = list(periods) if changed in periods else in_period_order([*periods, changed])
    return set(names[names.index(changed) :])


def _runs(
    watch: _Watch, periods: Mapping[str, Parts], levels: Mapping[str, float], alerted: Mapping[str | None, int]
) -> Iterator[_Run]:
    """An alert that has fired stands as long as its period's interval is past the threshold."""
    run: list[str] = []
    for name, parts in periods.items():
        figures = parts.get(watch.segment)
        if figures is None:
            continue
        if run and is_clear(watch.rule, figures):
            yield _Run(run, is_ongoing=False)
            run = []
        elif run:
            run.append(name)
        elif is_broken(watch.rule, figures) and (
            name in alerted or is_surely_broken(watch.rule, figures, levels[name])
        ):
            run = [name]
    if run:
        yield _Run(run, is_ongoing=True)


def _moved(alert: Alert, watch: _Watch, period: str, parts: Parts) -> Alert:
    """If an earlier period has joined its run, the alert is about that one."""
    if alert.period == period:
        return alert
    fresh = _alert_in_period(watch, period, parts)
    return alert.model_copy(update=fresh.model_dump(include={"period", "message", "share", "interval"}))


def _in_state(alert: Alert, state: str) -> Alert:
    return alert.model_copy(update={"state": state})


def _alert_in_period(watch: _Watch, period: str, parts: Parts) -> Alert:
    where = "" if watch.segment is None else f", for {quoted([watch.segment])}"
    alert = _new_alert(watch.rule, parts[watch.segment], f"In {period}{where}")
    return alert.model_copy(update={"period": period, "segment": watch.segment})


def _new_alert(rule: Rule, reading: Reading, when: str) -> Alert:
    estimate = None if rule.verdict else estimate_for(rule, reading)
    finding = describe_breach(rule, estimate) if estimate else f"the verdict is {rule.verdict}"
    return Alert(
        id=uuid.uuid4().hex,
        rule=rule,
        state="firing",
        message=f"{when}, {finding}.",
        fired_at=datetime.now(UTC),
        share=estimate.value if estimate else None,
        interval=(estimate.low, estimate.high) if estimate else None,
    )
