"""Fit and score an estimator that follows scikit-learn's conventions."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from reprior.artifact.wrapped import checked_scores
from reprior.core.errors import InvalidInputError, RepriorError
from reprior.io.dataset import take_rows


def fitted_clone(estimator: Any, rows: Any, labels: np.ndarray, weights: np.ndarray, seed: int, resample: bool) -> Any:
    """A clone of the estimator, fitted to the weighted rows.

    If it takes no weights, it gets rows that are drawn by them with `resample`, and otherwise every row once.
    """
    with users_code(estimator), sklearn.config_context(enable_metadata_routing=False):
        fitted = clone(estimator, safe=False)
        unseeded = [name for name, value in _parameters(fitted) if name.endswith("random_state") and value is None]
        if unseeded:
            fitted.set_params(**dict.fromkeys(unseeded, seed))
        are_weighted = np.ptp(weights) > 0
        keyword = _weight_keyword(fitted)
        if are_weighted and keyword:
            fitted.fit(rows, labels, **{keyword: weights.astype(float)})
        elif are_weighted and resample:
            drawn = _draw_by_weight(labels, weights, seed)
            fitted.fit(take_rows(rows, drawn), labels[drawn])
        else:
            fitted.fit(rows, labels)
    return fitted


def scores_of(estimator: Any, rows: Any) -> np.ndarray:
    """The estimator's probabilities if it has them, or else its margins, or else its labels as one-hot rows."""
    with users_code(estimator):
        if hasattr(estimator, "predict_proba"):
            values = np.asarray(estimator.predict_proba(rows))
        elif hasattr(estimator, "decision_function"):
            values = np.asarray(estimator.decision_function(rows))
        elif hasattr(estimator, "classes_"):
            values = np.equal.outer(np.ravel(estimator.predict(rows)), estimator.classes_)
        else:  # XGBoost's and LightGBM's own boosters.
            values = getattr(estimator, "inplace_predict", estimator.predict)(rows)
        return checked_scores(np.asarray(values, float))


def with_margin_for_each_class(estimator: Any) -> Any:
    """An SVC may be set to give a margin for each pair of classes, and three classes have three pairs."""
    names = [name for name, value in _parameters(estimator) if name.endswith("function_shape") and value == "ovo"]
    return copy.deepcopy(estimator).set_params(**dict.fromkeys(names, "ovr")) if names else estimator


def label_values(classes: list[str], estimator: Any) -> np.ndarray | None:
    """The classes as the user's `y` had them, which a `class_weight` may name. None for XGBoost."""
    parts = [estimator, *(value for _, value in _parameters(estimator))]
    if any(type(part).__module__.startswith("xgboost") for part in parts):
        return None
    if set(classes) == {"true", "false"}:
        return np.array(classes) == "true"
    return np.array(classes).astype(int if all(map(_is_integer, classes)) else object)


def _is_integer(name: str) -> bool:
    """Whether the name is how Python writes an integer of 64 bits."""
    return name.removeprefix("-").isdecimal() and str(int(name)) == name and len(name) < 19


def _parameters(estimator: Any) -> Iterable[tuple[str, Any]]:
    return estimator.get_params().items() if hasattr(estimator, "get_params") else ()


def _weight_keyword(estimator: Any) -> str | None:
    """The keyword by which `fit` takes weights, if it does. A pipeline passes them on to its last step."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return f"{name}__{keyword}" if keyword else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _draw_by_weight(labels: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
    drawn = np.random.default_rng(seed).choice(len(labels), len(labels), p=weights / weights.sum(dtype=float))
    # Every class keeps a row, so that the estimator keeps an output for it.
    _, first_of_each_class = np.unique(labels, return_index=True)
    return np.r_[drawn, first_of_each_class]


@contextmanager
def users_code(estimator: Any) -> Iterator[None]:
    try:
        yield
    except (RepriorError, MemoryError):
        raise
    except Exception as error:
        message = f"The {type(estimator).__name__} raised {type(error).__name__}: {str(error)[:500]}"
        raise InvalidInputError("classifier_failed", message) from error
