"""What a result says, in plain words, and no more than it supports."""

from collections import Counter
from dataclasses import dataclass

from reprior.core.correction import DomainTrial
from reprior.core.errors import quoted
from reprior.core.ordered import LabelScale
from reprior.core.results import Advice, Priors, Result, Segment
from reprior.report.figures import amount, amount_span, count, number, percent, span

FEW_CLASSES = 20
# A share's interval is too wide to act on beyond this width.
UNKNOWN_SHARE = 0.3
# So is a mean's beyond this many of the source's standard deviations.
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
    details = [*_weights(result), *_evidence(result), *_segments(result), quality, *_cost(result)]
    if is_unknown(result):
        subject = "mean is" if is_number else "class proportions are"
        ranges = _mean_range(result)
        if not is_number:
            ranges.append(_share_range(result))
        sentences = [*ranges, *_advice(result.advice), _verdict(result), *_caveats(result), *details]
        return Finding(f"The target's {subject} unknown: the data allow too wide a range to act on.", sentences)
    if is_number:
        return Finding(_verdict(result), [*_mean(result), *_caveats(result), *details])
    return Finding(_verdict(result), [*_mean(result), *_proportions(result), *details, *_advice(result.advice)])


def is_unknown(result: Result) -> bool:
    """An interval is so wide that a point estimate would mislead."""
    if result.label_kind != "number":
        return any(high - low > UNKNOWN_SHARE for low, high in (result.target_prior_interval or {}).values())
    source = result.source_distribution
    target = result.target_distribution
    if not (source and target and target.mean_interval):
        return False
    low, high = target.mean_interval
    return high - low > UNKNOWN_MEAN * source.standard_deviation


def next_step(result: Result) -> str | None:
    """The diagnosis's advice, unless it would call an unknown answer settled."""
    if result.diagnosis is None or (is_unknown(result) and result.diagnosis.verdict in ("no_shift", "label_shift")):
        return None
    return result.diagnosis.advice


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
    changes = {name: abs(priors.target_prior[name] - priors.source_prior[name]) for name in priors.classes}
    largest = sorted(changes, key=lambda name: -changes[name])[:most]
    is_ordered = getattr(priors, "target_distribution", None) is not None
    return [name for name in priors.classes if name in largest] if is_ordered else largest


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
    widths = {name: round(high - low, 2) for name, (low, high) in intervals.items()}
    # Of two classes both are equally unknown, and the one that was rare is the one that people ask about.
    name = max(widths, key=lambda name: (widths[name], -result.source_prior[name]))
    return (
        f"Class {quoted([name])} was {percent(result.source_prior[name])} of the source, and may be anywhere from "
        f"{span(intervals[name])} of the target."
    )


def _mean_name(scale: LabelScale | None) -> str:
    return "mean" if scale is None or scale.is_number or scale.grade_values else "mean rank, from 0,"


def _mean_range(result: Result) -> list[str]:
    source = result.source_distribution
    target = result.target_distribution
    if not (source and target and target.mean_interval):
        return []
    spread = source.standard_deviation
    return [
        f"The {_mean_name(result.label_scale)} is {amount(source.mean, spread)} in the source, and may be anywhere "
        f"from {amount_span(target.mean_interval, spread)} in the target."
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
    spread = source.standard_deviation
    mean = amount(target.mean, spread)
    if target.mean_interval:
        in_target = f"an estimated {mean} in the target (95% interval {amount_span(target.mean_interval, spread)})"
    elif is_given(result):
        in_target = f"{mean} in the target"
    elif result.label_kind == "number":
        in_target = f"an uncorrected {mean} in the target"
    else:
        return []
    return [f"The {_mean_name(result.label_scale)} is {amount(source.mean, spread)} in the source, and {in_target}."]


def _caveats(result: Result) -> list[str]:
    if transfer := result.transfer:
        return [
            f"The values are fitted to {count(transfer.labeled_rows)} labelled target rows, mostly by the model "
            f"{quoted([transfer.chosen])}. The interval takes those rows to be typical of the target."
        ]
    if is_doubtful(result) and is_estimated(result):
        return ["The estimate assumes that only one kind of shift took place, so it may be wrong."]
    return []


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
    if not is_doubtful(result):
        return sentences
    caveat = "The estimated proportions and their intervals assume that nothing else changed, so they may be wrong."
    if result.correction and result.correction.basis == "assumed" and result.correction.strength == 0:
        caveat = "The estimate assumes that only the inputs changed, so it may be wrong."
    return [caveat, *sentences]


def _changes(result: Result) -> list[str]:
    """The largest rise and the largest fall, among the classes whose intervals leave out the source's share."""
    changes = {
        name: result.target_prior[name] - result.source_prior[name]
        for name in result.classes
        if _has_clearly_changed(result, name)
    }
    if not changes:
        return []
    sentences = []
    risen = max(changes, key=lambda name: changes[name])
    if changes[risen] > 0:
        sentences.append(_class_change(result, risen, "up"))
    fallen = min(changes, key=lambda name: changes[name])
    # With two classes, the fall only repeats the rise.
    if changes[fallen] < 0 and len(result.classes) > 2:
        sentences.append(_class_change(result, fallen, "down"))
    return sentences


def _has_clearly_changed(result: Result, name: str) -> bool:
    if not result.target_prior_interval:
        return True
    low, high = result.target_prior_interval[name]
    return not low <= result.source_prior[name] <= high


def _class_change(result: Result, name: str, direction: str) -> str:
    interval = f" (95% interval {span(result.target_prior_interval[name])})" if result.target_prior_interval else ""
    return (
        f"Class {quoted([name])} is {direction} from {percent(result.source_prior[name])} of the source "
        f"to an estimated {percent(result.target_prior[name])} of the target{interval}."
    )


def _weights(result: Result) -> list[str]:
    sides = {"target": result.target_weighting, "source": result.source_weighting}
    return [
        f"The {side}'s figures are weighted by {quoted([weighting.column])}: its {count(weighting.rows)} rows are "
        f"worth about {count(weighting.effective_rows)} of equal weight."
        for side, weighting in sides.items()
        if weighting
    ]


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
        weighted = "weighted " if result.target_weighting else ""
        sentences.append(
            f"About {percent(result.novelty.share)} of the {weighted}rows belong to no known class (95% interval "
            f"{span(result.novelty.interval)}), and are counted among the classes that they are most like."
        )
    return sentences


def _segments(result: Result) -> list[str]:
    if not result.segments:
        return []
    verdicts = Counter(segment.diagnosis.verdict for segment in result.segments.values())
    parts = [
        f"{VERDICTS.get(verdict, verdict)} in {count(segments)} of {count(len(result.segments))}"
        for verdict, segments in verdicts.most_common()
    ]
    return [f"Segment by segment, the diagnosis is: {', '.join(parts)}."]


def _accuracy(result: Result) -> str:
    if truth := result.evaluation:
        return (
            f"Measured on {count(truth.rows)} labelled target rows, "
            f"accuracy is {percent(truth.unadapted_accuracy)} before adaptation and {percent(truth.accuracy)} after."
        )
    estimate = result.estimated_accuracy
    if estimate is None or is_doubtful(result):
        return "Accuracy on this target cannot be known without labelling some of it."
    condition = "Allowing for drift" if allows_for_drift(result) else "If only the proportions changed"
    interval = f" (95% interval {span(estimate.interval)})" if estimate.interval else ""
    return (
        f"{condition}, accuracy is an estimated "
        f"{percent(estimate.unadapted)} before adaptation and {percent(estimate.adapted)} after{interval}."
    )


def _cost(result: Result) -> list[str]:
    if not result.costs:
        return []
    sentences = ["The labels minimise the given costs, which can lower accuracy."]
    performance = result.estimated_performance
    if performance and not is_doubtful(result):
        sentences.append(
            f"The expected cost of a row is {number(performance.unadapted_expected_cost)} before "
            f"and {number(performance.expected_cost)} after."
        )
    return sentences
