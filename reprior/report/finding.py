"""What a result says, in plain words, and no more than it supports."""

from collections import Counter
from dataclasses import dataclass

from reprior.core.correction import DomainTrial
from reprior.core.errors import quoted
from reprior.core.ordered import LabelScale
from reprior.core.results import Advice, Priors, Result, Segment
from reprior.report.figures import amount, amount_span, count, number, percent, span

FEW_CLASSES = 20
# An interval is too wide to act on from this width: of a share, and of a mean in the source's standard deviations.
UNKNOWN_SHARE = 0.3
UNKNOWN_MEAN = 1
# A correction that rounds to 100% is called full.
FULL_STRENGTH = 0.995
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
    is_number = result.label_kind == "number"
    quality = _value_errors(result) if is_number else _accuracy(result)
    rest = [*_evidence(result), *_segments(result), quality, *(_cost(result) if result.costs else [])]
    if is_unknown(result):
        subject = "mean is" if is_number else "class proportions are"
        ranges = [*_mean_range(result), *([] if is_number else [_share_range(result)])]
        sentences = [*ranges, *_advice(result.advice), _verdict(result), *_doubt(result), *rest]
        return Finding(f"The target's {subject} unknown: the data allow too wide a range to act on.", sentences)
    shares = _doubt(result) if is_number else _proportions(result)
    return Finding(_verdict(result), [*_mean(result), *shares, *rest, *([] if is_number else _advice(result.advice))])


def is_unknown(result: Result) -> bool:
    """An interval is so wide that a point estimate would mislead."""
    source = result.source_distribution
    target = result.target_distribution
    if result.label_kind == "number":
        low, high = (target and target.mean_interval) or (0, 0)
        return source is not None and high - low > UNKNOWN_MEAN * source.standard_deviation
    return any(high - low > UNKNOWN_SHARE for low, high in (result.target_prior_interval or {}).values())


def next_step(result: Result) -> str | None:
    """The diagnosis's advice, unless it would call an unknown answer settled."""
    if result.diagnosis is None or (is_unknown(result) and result.diagnosis.verdict in ("no_shift", "label_shift")):
        return None
    return result.diagnosis.advice


def mean_name(scale: LabelScale | None) -> str:
    return "mean" if scale is None or scale.is_number or scale.grade_values else "mean rank, from 0,"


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
    return result.correction is not None and result.correction.basis != "assumed"


def is_corrected_in_part(result: Result) -> bool:
    return result.correction is not None and result.correction.strength < FULL_STRENGTH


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


def _verdict(result: Result) -> str:
    if is_given(result):
        return "The model is adapted to the proportions that were given."
    if result.diagnosis is None:
        return "The kind of shift was not checked."
    headline = HEADLINES[result.diagnosis.verdict]
    if result.label_scale:
        headline = ORDERED_HEADLINES.get(result.diagnosis.verdict, headline)
    return f"Taken as a whole, {headline[0].lower()}{headline[1:]}" if result.segments else headline


def _share_range(result: Result) -> str:
    intervals = result.target_prior_interval or {}
    # Of two classes both are equally unknown, and the one that was rare is the one that people ask about.
    name = max(
        intervals, key=lambda name: (round(intervals[name][1] - intervals[name][0], 2), -result.source_prior[name])
    )
    return (
        f"Class {quoted([name])} was {percent(result.source_prior[name])} of the source, and may be anywhere from "
        f"{span(intervals[name])} of the target."
    )


def _mean_range(result: Result) -> list[str]:
    source = result.source_distribution
    target = result.target_distribution
    if not (source and target and target.mean_interval):
        return []
    spread = source.standard_deviation
    return [
        f"The {mean_name(result.label_scale)} is {amount(source.mean, spread)} in the source, and may be anywhere from "
        f"{amount_span(target.mean_interval, spread)} in the target."
    ]


def _advice(advice: Advice | None) -> list[str]:
    if advice is None:
        return []
    return [
        f"An audit of about {count(advice.labels)} labels would narrow every share's interval to about "
        f"{100 * advice.width:.0f} points."
    ]


def _mean(result: Result) -> list[str]:
    source = result.source_distribution
    target = result.target_distribution
    if source is None or target is None:
        return []
    subject = mean_name(result.label_scale)
    spread = source.standard_deviation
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
    measured = result.evaluation
    errors = result.estimated_value_errors
    if measured and measured.value_errors:
        basis = f"Measured on {count(measured.rows)} labelled target rows"
        errors = measured.value_errors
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
    if result.correction and result.correction.basis == "assumed" and result.correction.strength == 0:
        doubt = "The estimate assumes that only the inputs changed, so it may be wrong."
    return [doubt, *sentences] if is_doubtful(result) else sentences


def _changes(result: Result) -> list[str]:
    source = result.source_prior
    target = result.target_prior
    intervals = result.target_prior_interval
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
    elif result.correction and allows_for_drift(result) and is_corrected_in_part(result):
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
