from functools import cache

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import expit

from reprior.assessment.from_scores import EstimateRequest, estimate_priors
from reprior.core.errors import InvalidInputError, TooLargeError
from reprior.core.settings import Settings
from reprior.estimators import ESTIMATORS

RNG = np.random.default_rng(0)
LABELS = np.repeat([0, 1], [1500, 500])
TARGET_LABELS = np.repeat([0, 1], [600, 1400])
# The logits of the second class.
SOURCE = 3 * (RNG.normal(size=2000) + 3 * LABELS - 1.5)
TARGET = 3 * (RNG.normal(size=2000) + 3 * TARGET_LABELS - 1.5)
SMALL = {
    "classes": ["cat", "dog"],
    "source_labels": ["cat", "dog"],
    "source_scores": [[0.9, 0.1], [0.2, 0.8]],
    "target_scores": [[0.2, 0.8]],
}
FORMS = {
    "probabilities": ({}, lambda z: np.c_[expit(-z), expit(z)]),
    "logits": ({"score_type": "logit"}, lambda z: np.c_[5 - z / 2, 5 + z / 2]),
    "one probability": ({"positive_class": "dog"}, expit),
    "one column": ({"positive_class": "dog"}, lambda z: expit(z)[:, None]),
    "the first class's probability": ({"positive_class": "cat"}, lambda z: expit(-z)),
    "one logit": ({"score_type": "logit", "positive_class": "cat"}, lambda z: -z),
    "labels": ({"score_type": "label"}, lambda z: np.where(z > 0, "dog", "cat")),
}


def answer(settings=None, **fields):
    return estimate_priors(EstimateRequest(**SMALL | fields), settings or Settings())


@cache
def shifted(form, classes=("cat", "dog"), **fields):
    form_fields, write = FORMS[form]
    scores = {"source_scores": write(SOURCE).tolist(), "target_scores": write(TARGET).tolist()}
    return answer(classes=classes, source_labels=[classes[k] for k in LABELS], **scores, **form_fields, **fields)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("form", ["probabilities", "labels"])
def test_the_shift_is_found(form, estimator):
    result = shifted(form, estimator=estimator, assume="label_shift")
    low, high = result.target_prior_interval["dog"]
    assert result.source_prior == {"cat": 0.75, "dog": 0.25}
    assert 0.64 < low < 0.7 < high < 0.76
    assert result.importance_weights["dog"] == pytest.approx(result.target_prior["dog"] / 0.25)
    assert result.target_counts["dog"] == pytest.approx(2000 * result.target_prior["dog"])
    assert result.warnings == []


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_by_default_every_estimator_allows_for_drift(estimator):
    result = shifted("probabilities", estimator=estimator)
    assumed = shifted("probabilities", estimator=estimator, assume="label_shift")
    low, high = result.target_prior_interval["dog"]
    assert low < 0.7 < high
    assert result.target_prior["dog"] == pytest.approx(0.7, abs=0.03)
    assert np.ptp(assumed.target_prior_interval["dog"]) < high - low < 0.25


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_scores_gives_the_same_answer(form):
    options = {"estimator": "bbse", "assume": "label_shift"} if form == "labels" else {}
    expected = shifted("probabilities", **options).target_prior
    assert shifted(form, **options).target_prior == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        ((7, 3), ["7", "3"]),
        ((0.0, 1.0), ["0", "1"]),
        ((False, True), ["false", "true"]),
        (("None", "NA"), ["None", "NA"]),
    ],
)
def test_the_classes_names_change_no_number(classes, names):
    expected = shifted("probabilities").target_prior
    # The cache would take the classes (0.0, 1.0) and (False, True) for the same.
    result = shifted.__wrapped__("probabilities", classes)
    assert result.target_prior == pytest.approx(dict(zip(names, expected.values(), strict=True)))


def test_integer_labels_match_classes_given_as_text():
    assert answer(classes=["0", "1"], source_labels=[0, 1.0]).source_prior == {"0": 0.5, "1": 0.5}


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"source_scores": [[0.9, 0.1], [0.2, 0.7, 0.1]]}, "shape_mismatch", "source_scores, data row 2"),
        ({"target_scores": [[0.5, 0.5], 0.3]}, "shape_mismatch", "target_scores, data row 2"),
        ({"target_scores": [[]]}, "shape_mismatch", "0 values"),
        ({"source_labels": ["cat"]}, "shape_mismatch", "one label for each row"),
        ({"source_labels": ["cat", "fox"]}, "unknown_class", "'fox'"),
        ({"source_labels": ["cat", "cat"]}, "one_class", "'cat'"),
        ({"classes": ["cat"]}, "one_class", "two or more"),
        ({"classes": ["cat", "dog", "fox"]}, "class_without_rows", "'fox'"),
        ({"classes": [1, "1"]}, "repeated_class", "'1'"),
        ({"target_scores": [[2.5, -1.0]]}, "not_probabilities", "score_type=logit"),
        (
            {"source_scores": [0.1, 10**400], "target_scores": [0.3], "positive_class": "dog"},
            "not_probabilities",
            "row 2",
        ),
        ({"source_scores": [[0.1, 0.9], [0, 10**300]]}, "not_probabilities", "row 2"),
        ({"target_scores": [[float("nan"), 1]]}, "invalid_request", "finite"),
        ({"target_scores": [[0.5, 0.5], [0, float("inf")]]}, "invalid_request", "row 2"),
        ({"source_scores": [0.1, 0.8], "target_scores": [0.3]}, "positive_class", "'cat', 'dog'"),
        ({"source_scores": [0.1, 0.8], "target_scores": [0.3], "positive_class": "fox"}, "unknown_class", "'fox'"),
        ({"source_scores": ["cat", "dog"]}, "not_scores", "score_type=label"),
        ({"score_type": "label"}, "shape_mismatch", "need 1 each"),
    ],
)
def test_bad_input_names_its_cause(fields, code, words):
    with pytest.raises(InvalidInputError, match=words) as raised:
        answer(**fields)
    assert raised.value.code == code


@pytest.mark.parametrize(
    "fields",
    [
        {"estimater": "bbse"},
        {"target_scores": []},
        {"target_scores": [[0, 10**400]]},
        {"source_labels": ["cat", None]},
        {"classes": ["cat", "\ud800"]},
    ],
)
def test_a_malformed_request_is_refused(fields):
    with pytest.raises(ValidationError):
        EstimateRequest(**SMALL | fields)


def test_the_size_limit_names_its_setting():
    assert answer(Settings(max_estimate_scores=6)).classes == ["cat", "dog"]
    with pytest.raises(TooLargeError, match="REPRIOR_MAX_ESTIMATE_SCORES"):
        answer(Settings(max_estimate_scores=5))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("size", [0, 1e-300, 1, 1e300])
def test_two_rows_give_a_prior_with_wide_intervals_and_a_warning(estimator, size):
    scores = [[size, -size], [-size, size]]
    result = answer(estimator=estimator, score_type="logit", source_scores=scores, target_scores=scores * 50)
    low, high = result.target_prior_interval["dog"]
    assert result.target_prior["dog"] == pytest.approx(0.5, abs=0.01)
    assert high - low > 0.5
    assert "rare_classes" in [warning.code for warning in result.warnings]
