import copy

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from reprior import LabelShiftClassifier, target_scorer


def quick(**parameters):
    return LabelShiftClassifier("posthoc", learner="linear", effort=0.05, **parameters)


def draw(first, second, classes=(2, 10), seed=0):
    """As strings, 10 sorts before 2."""
    which = np.repeat([0, 1], [first, second])
    return np.random.default_rng(seed).normal(8 * which[:, None], size=(len(which), 2)), np.array(classes)[which]


@pytest.mark.parametrize("classes", [(2, 10), (False, True), (1.0, 2.0), ("NA", "b")])
def test_classes_come_back_as_they_were_given(classes):
    X, y = draw(90, 30, classes)
    X_target, truth = draw(20, 80, classes, seed=1)
    fitted = quick().fit(X, y, X_target)
    predicted = fitted.predict(X_target)
    assert predicted.dtype == y.dtype and (predicted == truth).all()
    assert (fitted.classes_[fitted.predict_proba(X_target).argmax(axis=1)] == truth).all()
    assert fitted.target_prior_ == pytest.approx([0.2, 0.8], abs=0.02)


def test_a_copy_adapts_to_a_later_target_and_leaves_the_first_alone():
    X, y = draw(90, 30)
    frame, later = (pd.DataFrame(rows, columns=["a", "b"]) for rows in (X, draw(50, 50, seed=1)[0]))
    fitted = quick().fit(frame, pd.Series(y))
    assert copy.deepcopy(fitted).adapt(later).target_prior_ == pytest.approx([0.5, 0.5], abs=0.02)
    assert fitted.importance_weights_ == pytest.approx([1, 1])


def test_a_prior_and_costs_are_keyed_by_values_of_y():
    X, y = draw(90, 30)
    fitted = quick(target_prior={2: 0.4, 10: 0.6}, costs={2: {10: 0}}).fit(X, y)
    assert fitted.target_prior_ == pytest.approx([0.4, 0.6]) and (fitted.predict(X) == 10).all()


def test_it_works_in_scikit_learns_tools():
    X, y = draw(90, 30)
    X_target, _ = draw(20, 80, seed=1)
    with pytest.raises(NotFittedError):
        clone(quick()).predict(X)
    assert cross_val_score(quick(), X, y, cv=2, scoring="roc_auc").tolist() == [1, 1]
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("adapt", quick().set_fit_request(X_target=True))]
        pipeline = Pipeline(steps, transform_input=["X_target"]).fit(X, y, X_target=X_target)
    assert pipeline[-1].target_prior_ == pytest.approx([0.2, 0.8], abs=0.02)


@pytest.mark.slow
def test_it_passes_scikit_learns_checks():
    results = check_estimator(quick(), on_fail=None)
    assert len(results) > 50
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


@pytest.mark.slow
def test_a_search_with_the_target_scorer_chooses_to_adapt():
    rng = np.random.default_rng(0)
    y = rng.random(1500) < 0.05
    y_target = rng.random(1000) < 0.6
    X, X_target = (rng.normal(1.2 * labels[:, None], size=(len(labels), 2)) for labels in (y, y_target))

    def chosen(scoring):
        search = GridSearchCV(quick(), {"method": ["none", "posthoc"]}, scoring=scoring, cv=2, refit=False)
        return search.fit(X, y, X_target=X_target).best_params_["method"]

    assert (chosen("accuracy"), chosen(target_scorer({False: 0.4, True: 0.6}))) == ("none", "posthoc")


@pytest.mark.parametrize("flat", [False, True])
def test_it_takes_an_array_of_scores(flat):
    X, y = draw(90, 30)
    X_target, truth = draw(20, 80, seed=1)
    chances = [expit(rows[:, 0] - 4) for rows in (X, X_target)]
    scores, target = (chance if flat else np.c_[1 - chance, chance] for chance in chances)
    fitted = LabelShiftClassifier(kind="scores", positive_class=10 if flat else None).fit(scores, y, target)
    assert fitted.target_prior_ == pytest.approx([0.2, 0.8], abs=0.02)
    assert (fitted.predict(target) == truth).all()
