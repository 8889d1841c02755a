"""What a user of QuaPy gets: five quantifiers over each of four scikit-learn classifiers, near their defaults."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from quapy.method.aggregative import EMQ, PACC, KDEyML
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from benchmarks.harness.metrics import distance, error_rate

CLASSIFIERS = {
    "logistic": LogisticRegression(max_iter=500),
    "forest": RandomForestClassifier(random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
    "mlp": MLPClassifier((256,), random_state=0),
}


def classifiers_for(rows: pd.DataFrame) -> list[str]:
    """Boosting would take minutes on pixels or words, and a network on words."""
    if "text" in rows:
        return ["logistic", "forest"]
    return [name for name in CLASSIFIERS if name != "boosting" or "picture" not in rows]


def flat_pixels(pictures: Iterable[Any]) -> np.ndarray:
    return np.stack([np.asarray(picture).ravel() for picture in pictures]) / np.float32(255)


def pipeline(classifier: str, rows: pd.DataFrame) -> Pipeline:
    """Numbers are imputed and scaled, a column `text` becomes TF-IDF, `picture` its pixels, and all others one-hot."""
    columns = [("numbers", make_pipeline(SimpleImputer(), StandardScaler()), list(rows.select_dtypes("number")))]
    if "text" in rows:
        columns.append(("text", TfidfVectorizer(sublinear_tf=True, max_features=2000), "text"))
    if "picture" in rows:
        columns.append(("picture", FunctionTransformer(flat_pixels), "picture"))
    encoder = ColumnTransformer(columns, remainder=OneHotEncoder(handle_unknown="ignore"), sparse_threshold=0)
    return make_pipeline(encoder, clone(CLASSIFIERS[classifier]))


def without_zeros(probabilities: np.ndarray) -> np.ndarray:
    """Calibration takes logarithms, and a forest's probability can be 0."""
    raised = probabilities.astype(float) + 1e-8
    return raised / raised.sum(axis=1, keepdims=True)


class Quantifiers:
    """Counting, EM, EM with calibration, PACC and KDEy, which share one classifier and its five-fold scores."""

    def __init__(self, classifier: str, source: pd.DataFrame) -> None:
        rows = source.drop(columns="label")
        self.name = classifier
        self.classes, labels = np.unique(source["label"], return_inverse=True)
        self.source_prior = np.bincount(labels) / len(labels)
        with warnings.catch_warnings(action="ignore"):
            self.classifier = pipeline(classifier, rows).fit(rows, labels)
            held_out = cross_val_predict(self.classifier, rows, labels, cv=5, method="predict_proba")
            self.quantifiers = self._fit_quantifiers(without_zeros(held_out), labels)

    def _fit_quantifiers(self, held_out: np.ndarray, labels: np.ndarray) -> dict[str, BaseEstimator]:
        fitted = {"classifier": self.classifier, "fit_classifier": False}
        quantifiers = {
            "EM": EMQ(**fitted),
            "EM-BCTS": EMQ.EMQ_BCTS(**fitted, on_calib_error="backup"),
            "PACC": PACC(**fitted),
            "KDEy": KDEyML(**fitted),
        }
        for quantifier in quantifiers.values():
            quantifier.train_prevalence = self.source_prior
            quantifier.aggregation_fit(held_out, labels)
        return quantifiers

    def score(self, target: pd.DataFrame) -> list[dict]:
        with warnings.catch_warnings(action="ignore"):
            answers = list(self._answers(without_zeros(self.classifier.predict_proba(target.drop(columns="label")))))
        return [
            {
                "by": f"{self.name} + {quantifier}",
                "distance": distance(dict(zip(self.classes, prior, strict=True)), target["label"]),
                "error": error_rate(self.classes[scores.argmax(axis=1)], target["label"]),
            }
            for quantifier, prior, scores in answers
        ]

    def _answers(self, scores: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each quantifier's name, its proportions, and the scores reweighted to those."""
        yield "counting", np.bincount(scores.argmax(axis=1), minlength=len(self.classes)) / len(scores), scores
        for name, quantifier in self.quantifiers.items():
            prior = quantifier.aggregate(scores)
            calibrated = quantifier.calibration_function(scores) if name == "EM-BCTS" else scores
            yield name, prior, calibrated * prior / quantifier.train_prevalence
