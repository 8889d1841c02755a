import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.instances import read_instances
from reprior.features.schema import scores_schema
from reprior.io.reading import read_dataset
from tests.io.samples import refusal, saved, warned

LABELS = ["cat", "dog", "dog"]
P = np.array([[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]])
CAT, DOG = P.T


def table(**columns):
    return pd.DataFrame(columns | {"label": LABELS}).to_csv(index=False)


def probabilities(source, rows=None):
    schema = scores_schema(source, source.content)
    return softmax(schema.prepare(rows or source)[0], axis=1)[:, np.argsort(schema.outputs)]


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        (table(cat=CAT, dog=DOG), {}),
        (table(Dog=DOG, row=[7, 8, 9], Cat=CAT), {}),
        (table(p_cat=CAT, p_dog=DOG), {}),
        (table(a=CAT, b=DOG), {"score_columns": "a,b"}),
        (table(cat=["90%", "20%", "40%"]), {}),
        (table(score=DOG), {"positive_class": "dog"}),
        (table(score=CAT), {"positive_class": "cat"}),
        (pd.DataFrame({"dog": DOG, "label": LABELS}).to_csv(sep=";", decimal=","), {}),
        (table(cat=np.log(CAT) + 5, dog=np.log(DOG) + 5), {"score_type": "logit"}),
        (table(margin=np.log(DOG / CAT)), {"score_type": "logit", "positive_class": "dog"}),
        (saved(np.savez, x=P, y=LABELS), {}),
        (saved(np.savez, x=DOG, y=LABELS), {"positive_class": "dog"}),
    ],
    ids=range(12),
)
def test_each_form_gives_the_same_probabilities(read, content, fields):
    source = read(content, kind="scores", **fields)
    np.testing.assert_allclose(probabilities(source), P, atol=1e-6)
    assert warned(source) == {}


def test_predicted_labels_become_one_hot(read):
    source = read("guess,label\n1.0,1\n0,0\n1,0\n", kind="scores", score_type="label")
    assert scores_schema(source, source.content).prepare(source)[0].tolist() == [[0, 1, 0], [1, 0, 0], [0, 1, 0]]


def test_targets_and_instances_take_the_sources_columns(read):
    source = read(table(cat=CAT, dog=DOG), kind="scores")
    schema = scores_schema(source, source.content)
    instances = read_instances([[0.3, 0.7], {"dog": 0.7, "cat": 0.3}], schema, Settings())
    for rows in (instances, read("DOG,cat\n0.7,0.3\n0.7,0.3\n", source=source.options)):
        np.testing.assert_allclose(probabilities(source, rows), [[0.3, 0.7]] * 2, atol=1e-6)


def test_array_columns_are_the_classes_in_order():
    source = read_dataset((P, [1, 2, 2]), ReadOptions(kind="scores"))
    np.testing.assert_allclose(probabilities(source, read_dataset(P, source=source.options)), P, atol=1e-6)


def test_a_lone_array_column_is_not_taken_for_class_zero():
    assert refusal(read_dataset, (DOG[:, None], [0, 1, 1]), ReadOptions(kind="scores")).code == "positive_class"


def test_scores_that_run_backwards_are_named(read):
    rows = pd.DataFrame({"score": np.tile(DOG, 10), "label": LABELS * 10})
    assert "positive_class=dog" in warned(read(rows, kind="scores", positive_class="cat"))["scores_reversed"]


@pytest.mark.parametrize(
    ("content", "fields", "code", "cause"),
    [
        (table(score=DOG), {}, "positive_class", "'cat', 'dog'"),
        (table(a=CAT, b=DOG), {}, "score_columns", "'cat', 'dog'"),
        (table(dog=DOG, b=CAT), {"score_columns": "dog,b"}, "score_columns", "'cat'"),
        (
            table(points=[3, 9, 7], paid=CAT),
            {"score_type": "logit", "positive_class": "dog"},
            "score_columns",
            "single",
        ),
        (
            "cat,dog,label\n1,2,cat\n3,1,Cat\n0,1,dog\n",
            {"score_type": "logit", "label_type": "string"},
            "score_columns",
            "'Cat', 'cat'",
        ),
        (table(cat=[2, -1, 0], dog=DOG), {}, "not_probabilities", "score_type=logit"),
        (table(dog=[0.1, 80, 0.6]), {}, "not_probabilities", "data row 2"),
        (table(cat=[0.9, None, 0.4], dog=DOG), {}, "missing_score", "data row 2"),
        (table(guess=["cow", "cow", "hen"]), {"score_type": "label"}, "unknown_class", "'cow'"),
    ],
    ids=range(9),
)
def test_wrong_scores_are_explained(read, content, fields, code, cause):
    error = refusal(read, content, kind="scores", **fields)
    assert error.code == code
    assert cause in error.message
