import html
import re

import pytest

from reprior.core.errors import Notice
from reprior.core.options import JobOptions
from reprior.core.results import Advice, Result
from reprior.report import render_report
from reprior.report.figures import percent
from reprior.report.finding import finding_of
from reprior.report.plots import Axis
from tests.report.results import HOSTILE, diagnosis, full_result, many_classes

PARTS = [name for name, field in Result.model_fields.items() if "None" in str(field.annotation)]
BARE = {name: None for name in PARTS if name not in ("target_counts", "estimated_accuracy")}


def text_of(result, options=None):
    body = render_report(result, options).partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def words(result):
    finding = finding_of(result)
    return " ".join([finding.headline, *finding.sentences])


def test_the_finding_names_the_change_and_the_measured_accuracy():
    assert words(full_result(segments=None)) == (
        "The class proportions have shifted. "
        "Class 'dog' is up from 25.0% of the source to an estimated 80.0% of the target (95% interval 77.0% to 83.0%). "
        "Measured on 1,000 labelled target rows, accuracy is 80.0% before adaptation and 93.0% after."
    )


def test_a_change_within_its_interval_is_not_called_one():
    result = full_result(target=(0.7, 0.3), margin=0.1, diagnosis=diagnosis("inconclusive"))
    assert "is up" not in words(result) and "by more than its uncertainty" in words(result)


def test_an_answer_that_is_too_wide_to_act_on_leads_with_that_and_with_the_advice():
    result = full_result(target=(0.3, 0.7), margin=0.25, segments=None)
    result.advice = Advice(labels=240, width=0.1)
    finding = finding_of(result)
    assert "unknown" in finding.headline and "anywhere from 45.0% to 95.0%" in finding.sentences[0]
    assert "240 labels" in finding.sentences[1] and "70.0%" not in words(result)
    text = text_of(result)
    assert text.index("unknown") < text.index("240 labels") < text.index("70.0%")


def test_no_shift_names_no_class():
    assert "dog" not in words(full_result(diagnosis=diagnosis("no_shift")))


def test_another_shift_puts_the_estimates_in_doubt():
    result = full_result(diagnosis=diagnosis("other_shift"), evaluation=None)
    finding = words(result.model_copy(update={"costs": {"a": {"b": 5}}}))
    assert "may be wrong" in finding and "92.0%" not in finding and "0.25" not in finding
    assert "do not rely on the estimated figures" in text_of(result)


def test_given_proportions_are_not_called_estimates():
    text = text_of(full_result(**BARE, target_counts=None))
    assert "neither estimated nor checked" in text and "target, as given" in text
    assert "target, estimated" not in text and "is up" not in text


def test_a_method_that_does_not_estimate_shows_no_target_proportions():
    warnings = [Notice(code="not_estimated", message="")]
    text = text_of(full_result(target=(0.75, 0.25), warnings=warnings, estimated_accuracy=None, **BARE))
    assert "does not estimate" in text and "cannot be known" in text
    assert text.count("75.0%") == 1 and "Weight" not in text


def test_pseudo_labels_that_the_model_does_not_use_are_marked():
    result = full_result()
    assert "not kept" not in text_of(result)
    result.rounds.kept = 0
    assert "not kept" in text_of(result)


def test_costs_are_reported_only_where_there_are_some():
    assert "0.75 before and 0.25 after" in text_of(full_result(costs={"dog": {"cat": 5}}))
    assert "0.75 before" not in text_of(full_result())


@pytest.mark.parametrize("part", PARTS)
def test_any_part_may_be_missing_or_alone(part):
    others = {name: None for name in PARTS if name != part}
    for changes in {part: None}, others:
        text = text_of(full_result(**changes))
        assert "75.0%" in text and not re.search(r"\b(None|nan|inf)\b", text)


def test_the_confusion_matrix_is_by_true_class():
    text = text_of(full_result(confusion_matrix=[[90, 10], [0, 0]]))
    assert "Taken for Share cat dog 10.0%" in text


def test_a_confusion_matrix_of_26_classes_names_each_on_both_sides():
    result = many_classes(26)
    page = render_report(result)
    for side in "row", "column":
        assert re.findall(rf'<text class="{side}"[^>]*>(.*?)</text>', page) == result.classes


def test_users_text_stays_text():
    warnings = [Notice(code="x", message=HOSTILE)]
    page = render_report(full_result([HOSTILE, '"><b>'], warnings=warnings, by=HOSTILE), JobOptions(by=HOSTILE))
    assert "<img" not in page and '"><b>&' not in page and "&#34;&gt;&lt;b&gt;" in page


def test_a_thousand_classes_show_the_largest_changes_first():
    result = many_classes(1000, confusion_matrix=None)
    largest = max(result.classes, key=lambda name: abs(result.target_prior[name] - result.source_prior[name]))
    page = render_report(result)
    assert re.search(r'id="proportions".*?<bdi>(.*?)</bdi>', page, re.DOTALL)[1] == largest
    assert "The first 120 of 1,000 classes" in page and len(page) < 500_000


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0.0%"), (1e-7, "<0.01%"), (0.0004, "0.04%"), (0.99999, ">99.9%"), (1, "100.0%")]
)
def test_rounding_hides_no_rare_class(share, text):
    assert percent(share) == text


def test_axes_end_on_round_numbers():
    assert list(Axis.of_shares([0.83]).ticks.values()) == ["0%", "20%", "40%", "60%", "80%", "100%"]
    assert list(Axis.of_shares([0.03]).ticks.values()) == ["0%", "1%", "2%", "3%"]
    weights = Axis.of_weights([0.3, 3])
    assert [weights.at(weight) for weight in (0, 0.5, 1, 4)] == ["0.00%", "25.00%", "50.00%", "100.00%"]
