"""What a result says, in plain words, and no more than it supports."""

from collections import Counter
from dataclasses import dataclass

from reprior.core.correction import DomainTrial
from reprior.core.errors import quoted
from reprior.core.results import Priors, Result, Segment
from reprior.report.figures import amount, amount_span, count, number, percent, span

FEW_CLASSES = 20
HEADLINES = {
    "no_shift": "No shift was found between the source and the target.",
    "label_shift": "The class proportions have shifted.",
    "other_shift": "The target differs by more than its class proportions.",
    "inconclusive": "These data do not settle whether only the class proportions changed.",
}
ORDERED_HEADLINES = {
    "label_shift": "The label's distribution has shifted.",
    "other_shift": "The target differs by more than its label's distribution.",
    "inconclusive": "These data do not settle whether only the label's distribution changed.",
}
VERDICTS = {
    "no_shift": "no shift",
    "label_shift": "label shift",
    "other_shift": "another kind of shift",
    "inconclusive": "inconclusive",
}


@dataclass(frozen=True)
class Finding:
    headline: str
    sentences: list[str]


def finding_of(result: Result) -> Finding:
    if is_given(result):
        headline = "The model is adapted to the proportions that were given."
    elif result.diagnosis:
        headline = HEADLINES[result.diagnosis.verdict]
        if result.label_scale:
            headline = ORDERED_HEADLINES.get(result.diagnosis.verdict, headline)
        if result.segments:
            headline = f"Taken as a whole, {headline[0].lower()}{headline[1:]}"
    else:
        headline = "The kind of shift was not checked."
    cost = _cost(result) if result.costs else []
    is_number = result.label_kind == "number"
    shares, quality = (
        (_doubt(result), _value_errors(result)) if is_number else (_proportions(result), _accuracy(result))
    )
    return Finding(headline, [*_mean(result), *shares, *_evidence(result), *_segments(result), quality, *cost])


def is_given(priors: Priors) -> bool:
    """The job had `target_prior` in place of a target."""
    return priors.target_counts is None


def is_estimated(priors: Priors) -> bool:
    """Otherwise `target_prior` was given, or repeats the source's."""
    return not is_given(priors) and all(warning.code != "not_estimated" for warning in priors.warnings)


def is_doubtful(result: Result) -> bool:
    """The diagnosis speaks against label shift, and the figures make no allowance for that."""
    return result.diagnosis is not None and result.diagnosis.verdict == "other_shift" and not allows_for_drift(result)


def allows_for_drift(result: Result | Segment) -> bool:
    correction = result.correction
    return correction is not None and (
        correction.basis == "audit" or (correction.basis != "assumed" and correction.strength < 1)
    )


def most_changed(priors: Priors, most: int) -> list[str]:
    """A few classes keep their own order, as do grades and bins. Of many, the reader needs the largest changes."""
    if len(priors.classes) <= min(most, FEW_CLASSES):
        return priors.classes
    ranked = sorted(priors.classes, key=lambda name: -abs(priors.target_prior[name] - priors.source_prior[name]))
    is_ordered = getattr(priors, "target_distribution", None) is not None
    return [name for name in priors.classes if name in ranked[:most]] if is_ordered else ranked[:most]


def furthest_off(trial: DomainTrial) -> str:
    """Of two classes both are equally far off, and rounding must not choose between them."""
    return max(trial.true_prior, key=lambda name: round(abs(trial.true_prior[name] - trial.estimated_prior[name]), 9))


def _mean(result: Result) -> list[str]:
    source, target = result.source_distribution, result.target_distribution
    if source is None or target is None:
        return []
    subject, spread = "mean" if result.label_kind == "number" else "mean rank, from 0,", source.standard_deviation
    interval = f" (95% interval {amount_span(target.mean_interval, spread)})" if target.mean_interval else ""
    if not (interval or is_given(result) or result.label_kind == "number"):
        return []
    basis = "an estimated " if interval else "" if is_given(result) else "an uncorrected "
    return [
        f"The {subject} is {amount(source.mean, spread)} in the source, and {basis}{amount(target.mean, spread)} "
        f"in the target{interval}."
    ]


def _doubt(result: Result) -> list[str]:
    if transfer := result.transfer:
        return [
            f"The values are fitted to {count(transfer.labeled_rows)} labelled target rows, mostly by the model "
            f"{quoted([transfer.chosen])}. The interval takes those rows to be typical of the target."
        ]
    is_assumed = is_doubtful(result) and is_estimated(result)
    return ["The estimate assumes that only one kind of shift took place, so it may be wrong."] * is_assumed


def _value_errors(result: Result) -> str:
    measured, errors = result.evaluation, result.estimated_value_errors
    if measured and measured.value_errors:
        basis, errors = f"Measured on {count(measured.rows)} labelled target rows", measured.value_errors
    elif result.transfer:
        return f"With each of them left out in turn, the root mean squared error is {amount(result.transfer.error)}."
    elif errors is None or (result.diagnosis and result.diagnosis.verdict == "other_shift"):
        return "The values' error on this target cannot be known without labelling some of it."
    else:
        basis = "If only the label's distribution changed"
    return (
        f"{basis}, the root mean squared error is {amount(errors.unadapted)} before adaptation and "
        f"{amount(errors.adapted)} after."
    )


def _proportions(result: Result) -> list[str]:
    if is_given(result):
        return ["No target rows were seen, so those proportions were neither estimated nor checked."]
    if not is_estimated(result):
        return ["This method does not estimate the target's class proportions."]
    if result.diagnosis and result.diagnosis.verdict == "no_shift":
        return []
    sentences = _changes(result) or ["No class's share differs from the source's by more than its uncertainty."]
    doubt = "The estimated proportions and their intervals assume that nothing else changed, so they may be wrong."
    if result.correction and result.correction.strength == 0:
        doubt = "The estimate assumes that only the inputs changed, so it may be wrong."
    return [doubt, *sentences] if is_doubtful(result) else sentences


def _changes(result: Result) -> list[str]:
    source, target, intervals = result.source_prior, result.target_prior, result.target_prior_interval
    clear = [
        name for name in result.classes if not (intervals and intervals[name][0] <= source[name] <= intervals[name][1])
    ]
    sentences = []
    # With two classes, the fall only repeats the rise.
    for sign, word in ((1, "up"), (-1, "down"))[: len(result.classes) - 1]:
        if changes := {name: change for name in clear if (change := sign * (target[name] - source[name])) > 0}:
            name = max(changes, key=changes.__getitem__)
            interval = f" (95% interval {span(intervals[name])})" if intervals else ""
            sentences.append(
                f"Class {quoted([name])} is {word} from {percent(source[name])} of the source "
                f"to an estimated {percent(target[name])} of the target{interval}."
            )
    return sentences


def _evidence(result: Result) -> list[str]:
    sentences = []
    if result.correction and result.correction.basis == "audit":
        sentences.append("The proportions come from an audit's labels, and hold whatever has shifted.")
    elif result.correction and allows_for_drift(result):
        sentences.append(
            f"The correction for label shift was applied at {result.correction.strength:.0%} of its full strength, "
            "and the intervals allow for drift."
        )
    if backtest := result.backtest:
        sentences.append(
            f"With each of {count(len(backtest.domains))} source domains left out in turn, the estimated proportions "
            f"were off by {percent(backtest.distance)} of the rows on average, and by "
            f"{percent(backtest.unadapted_distance)} with no correction."
        )
    if sets := result.prediction_sets:
        sentences.append(
            f"Prediction sets for a coverage of {percent(sets.coverage)} hold {number(sets.mean_size)} classes on "
            f"average, and {percent(sets.empty_share)} are empty."
        )
    if result.novelty and result.novelty.share:
        sentences.append(
            f"About {percent(result.novelty.share)} of the rows belong to no known class (95% interval "
            f"{span(result.novelty.interval)}), and are counted among the classes that they are most like."
        )
    return sentences


def _segments(result: Result) -> list[str]:
    if not result.segments:
        return []
    verdicts = Counter(segment.diagnosis.verdict for segment in result.segments.values())
    parts = [
        f"{VERDICTS.get(verdict, verdict)} in {count(many)} of {count(len(result.segments))}"
        for verdict, many in verdicts.most_common()
    ]
    return [f"Segment by segment, the diagnosis is: {', '.join(parts)}."]


def _accuracy(result: Result) -> str:
    if truth := result.evaluation:
        return (
            f"Measured on {count(truth.rows)} labelled target rows, "
            f"accuracy is {percent(truth.unadapted_accuracy)} before adaptation and {percent(truth.accuracy)} after."
        )
    if is_doubtful(result) or not (estimate := result.estimated_accuracy):
        return "Accuracy on this target cannot be known without labelling some of it."
    condition = "Allowing for drift" if allows_for_drift(result) else "If only the proportions changed"
    interval = f" (95% interval {span(estimate.interval)})" if estimate.interval else ""
    return (
        f"{condition}, accuracy is an estimated "
        f"{percent(estimate.unadapted)} before adaptation and {percent(estimate.adapted)} after{interval}."
    )


def _cost(result: Result) -> list[str]:
    sentences = ["The labels minimise the given costs, which can lower accuracy."]
    if (performance := result.estimated_performance) and not is_doubtful(result):
        sentences.append(
            f"The expected cost of a row is {number(performance.unadapted_expected_cost)} before "
            f"and {number(performance.expected_cost)} after."
        )
    return sentences
