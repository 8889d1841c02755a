import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
import xgboost
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import reprior
from tests.own_model.clinic import (
    NUMBERS,
    SOURCE,
    TARGET,
    TRAINING,
    assert_same_but_for_calibration,
    pipeline,
    reloaded,
    reviews,
)


def assert_saves(adapted, rows):
    live, saved = (model.predict(rows).probabilities for model in (adapted.model, reloaded(adapted.model)))
    assert np.quantile(np.abs(live - saved), 0.97) < 0.01
    assert live == pytest.approx(adapted.predictions[:, 2:4].to_numpy(), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "last",
    [
        LogisticRegression(class_weight={"sick": 3, "well": 1}),
        LinearSVC(),
        KNeighborsClassifier(15),
        RandomForestClassifier(10),
        xgboost.XGBClassifier(n_estimators=10),
        lightgbm.LGBMClassifier(n_estimators=10, verbose=-1),
    ],
    ids=lambda last: type(last).__name__,
)
def test_a_pipeline_is_cross_fitted_goes_through_the_rounds_and_is_saved(last):
    given = pipeline(last)
    adapted = reprior.adapt(SOURCE, TARGET[0], classifier=given, folds=2)
    assert adapted.result.target_prior["sick"] == pytest.approx(0.4, abs=0.07)
    assert len(adapted.result.rounds.tried) == 2
    assert not hasattr(given, "classes_")
    assert_saves(adapted, TARGET[0])


def test_a_fitted_pipeline_is_used_as_it_is_on_frames_files_and_records(tmp_path):
    fitted = pipeline().fit(*TRAINING)
    weights = fitted[-1].coef_.copy()
    SOURCE[0].assign(note="-", label=SOURCE[1]).to_csv(tmp_path / "source.csv", index=False)
    adapted = reprior.adapt(tmp_path / "source.csv", TARGET[0].iloc[:, ::-1], classifier=fitted, prefit=True)
    assert adapted.result.target_prior["sick"] == pytest.approx(0.4, abs=0.05)
    assert not adapted.result.warnings
    assert np.array_equal(weights, fitted[-1].coef_)
    for model in adapted.model, reloaded(adapted.model), pickle.loads(pickle.dumps(adapted.model)):
        ours = model.predict(TARGET[0].to_dict("records"), adapted.result.source_prior).probabilities
        assert_same_but_for_calibration(ours, fitted.predict_proba(TARGET[0]))
    later = reprior.adapt(reloaded(adapted.model), TRAINING[0])
    assert later.result.target_prior["sick"] == pytest.approx(0.15, abs=0.04)
    assert reprior.Stream(adapted.model).predict(TRAINING[0]).target_prior["sick"] == pytest.approx(0.15, abs=0.04)


class Picky(ClassifierMixin, BaseEstimator):
    def __init__(self, accepts=None):
        self.accepts = accepts

    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(self._numbers(X), y)
        self.classes_ = self.inner_.classes_
        return self

    def predict_proba(self, X):
        return self.inner_.predict_proba(self._numbers(X))

    def _numbers(self, X):
        assert self.accepts(X), X
        return X if sparse.issparse(X) else np.asarray(X[NUMBERS], float) - [37, 70]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "accepts"),
    [
        (lambda rows: rows.astype({"ward": "category"}), lambda X: X["ward"].dtype == "category" and X.shape[1] == 3),
        (pl.from_pandas, lambda X: isinstance(X, pl.DataFrame)),
        (
            lambda rows: sparse.hstack([rows[NUMBERS].to_numpy() - [37, 70], sparse.csr_matrix((len(rows), 40_000))]),
            lambda X: sparse.issparse(X) and X.shape[1] == 40_002,
        ),
    ],
    ids=["pandas", "polars", "sparse"],
)
def test_it_gets_the_rows_as_they_were_given(form, accepts):
    wrapped = reprior.LabelShiftClassifier(classifier=Picky(accepts), folds=2)
    wrapped.fit(form(SOURCE[0]), SOURCE[1], X_target=form(TARGET[0]))
    assert wrapped.target_prior_[0] == pytest.approx(0.4, abs=0.07)
    assert wrapped.score(form(TARGET[0]), TARGET[1]) > 0.85


def test_texts_stay_texts():
    texts, labels = reviews(30, 90, 0)
    later, _ = reviews(80, 20, 1)
    given = make_pipeline(TfidfVectorizer(), LogisticRegression())
    adapted = reprior.adapt(texts, later, labels=labels, classifier=given, folds=2)
    assert adapted.result.target_prior["positive"] == pytest.approx(0.8, abs=0.03)
    assert_saves(adapted, later)


@pytest.mark.slow
def test_a_torch_module_is_trained_afresh_or_used_as_it_is_on_tensors_of_any_shape():
    source, target = (((rows[NUMBERS].to_numpy() - [37, 70]) / [1, 10])[:, None, :] for rows in (SOURCE[0], TARGET[0]))
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(2, 2))
    module[1].weight.data = torch.tensor([[4.0, 1.5], [0, 0]])
    trained = reprior.adapt(source, target, labels=SOURCE[1], classifier=module, folds=2, method="posthoc", effort=0.5)
    fixed = reprior.adapt(source, target, labels=SOURCE[1], classifier=module, prefit=True)
    assert module[1].weight[0, 0] == 4
    assert module.training
    for adapted in trained, fixed:
        assert adapted.result.target_prior["sick"] == pytest.approx(0.4, abs=0.07)
    assert_saves(fixed, target)


def test_a_booster_takes_its_classes_from_the_caller_and_a_wrong_order_is_noticed():
    x, t = (rows[NUMBERS].to_numpy() for rows in (SOURCE[0], TARGET[0]))
    data = lightgbm.Dataset(TRAINING[0][NUMBERS].to_numpy(), TRAINING[1] == "sick")
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, data, 20)
    right = reprior.adapt((x, SOURCE[1]), t, classifier=booster, prefit=True, classes=["well", "sick"])
    assert right.result.target_prior["sick"] == pytest.approx(0.4, abs=0.07)
    assert_saves(right, t)
    with pytest.raises(reprior.InvalidInputError) as raised:
        reprior.adapt((x, SOURCE[1]), t, classifier=booster, prefit=True)
    assert raised.value.code == "scores_reversed"


def test_a_source_that_it_was_trained_on_is_noticed():
    noisy = [
        rows.assign(temperature=np.random.default_rng(0).normal(size=len(rows))) for rows in (SOURCE[0], TARGET[0])
    ]
    fitted = pipeline(RandomForestClassifier(50, random_state=0)).fit(noisy[0], SOURCE[1])
    with pytest.raises(reprior.InvalidInputError) as raised:
        reprior.adapt((noisy[0], SOURCE[1]), noisy[1], classifier=fitted, prefit=True)
    assert raised.value.code == "in_sample_scores"


def test_a_classifier_is_not_trained_on_a_copy_of_the_label():
    source, target = (rows[NUMBERS].assign(outcome=labels == "sick") for rows, labels in (SOURCE, TARGET))
    adapted = reprior.adapt((source, SOURCE[1]), target, classifier=LogisticRegression(), folds=2, method="posthoc")
    assert sorted(adapted.model.manifest.input.columns) == sorted(NUMBERS)


@pytest.mark.parametrize("how", ["no converter", "other predictions"])
def test_what_cannot_be_exported_still_predicts_and_saving_says_why_and_leaves_the_file(how, tmp_path):
    if how == "no converter":
        given = make_pipeline(FunctionTransformer(np.log), LogisticRegression())

        def form(rows):
            return rows[NUMBERS]
    else:  # XGBoost takes a sparse zero for a missing value, and its export does not.
        given = xgboost.XGBClassifier(n_estimators=10)

        def form(rows):
            return sparse.csr_matrix((rows[NUMBERS] - [38, 80]).clip(upper=0))

    adapted = reprior.adapt((form(SOURCE[0]), SOURCE[1]), form(TARGET[0]), classifier=given, folds=2, ratio=0)
    path = tmp_path / "model.zip"
    path.write_text("earlier")
    with pytest.raises(reprior.InvalidInputError, match="cannot be saved as ONNX") as raised:
        adapted.model.save(path)
    assert raised.value.code == "cannot_export"
    assert path.read_text() == "earlier"
    assert ("predicts otherwise" in raised.value.message) == (how == "other predictions")
    assert np.mean(adapted.model.predict(form(TARGET[0])).labels == TARGET[1]) > 0.8


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"classifier": LinearRegression()}, "bad_classifier"),
        ({"classifier": LogisticRegression}, "bad_classifier"),
        ({"classifier": pipeline(), "prefit": True}, "bad_classifier"),
        ({"classifier": LogisticRegression()}, "classifier_failed"),
        ({"classifier": pipeline(), "learner": "trees"}, "learner_mismatch"),
        ({"classifier": pipeline().fit(*TRAINING), "prefit": True, "method": "als"}, "method_mismatch"),
        ({"classifier": pipeline().fit(TRAINING[0], TRAINING[1] == "sick"), "prefit": True}, "class_mismatch"),
        ({"classifier": pipeline().fit(*TRAINING), "prefit": True, "by": "ward"}, "bad_segments"),
        ({"classifier": "someone/model"}, "classifier_not_allowed"),
        ({"prefit": True}, "invalid_options"),
    ],
)
def test_a_mistake_is_named(fields, code):
    with pytest.raises(reprior.InvalidInputError) as raised:
        reprior.adapt(SOURCE, TARGET[0], **fields)
    assert raised.value.code == code


def test_the_published_method_retrains_one_that_takes_no_weights():
    result = reprior.adapt(SOURCE, TARGET, classifier=pipeline(KNeighborsClassifier(25)), method="reweight").result
    assert result.evaluation.accuracy > result.evaluation.unadapted_accuracy + 0.01


@pytest.mark.slow
def test_estimate_gives_what_the_route_does_and_loads_no_torch(service):
    fitted = pipeline().fit(*TRAINING)
    source, target = (fitted.predict_proba(rows[0]) for rows in (SOURCE, TARGET))
    with reprior.Client(service.url) as client:
        expected = client.estimate(fitted.classes_, SOURCE[1], source, target)
    assert reprior.estimate(source, pd.Series(SOURCE[1]), target) == expected
    named = [pd.DataFrame(scores[:, ::-1], columns=["well", "sick"]) for scores in (source, target)]
    assert reprior.estimate(named[0], SOURCE[1], named[1]) == expected
    program = (
        "import sys, reprior; reprior.estimate([[1, 0], [0, 1]], [0, 1], [[1, 0]]); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
