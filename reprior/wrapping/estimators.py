"""Fit and score an estimator that follows scikit-learn's conventions."""

from collections.abc import Iterator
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
    """An estimator that takes no weights gets rows drawn by them, with `resample`, and otherwise all rows once."""
    with _users_code(estimator), sklearn.config_context(enable_metadata_routing=False):
        fresh = clone(estimator, safe=False)
        parameters = fresh.get_params() if hasattr(fresh, "get_params") else {}
        if unset := [name for name, value in parameters.items() if name.endswith("random_state") and value is None]:
            fresh.set_params(**dict.fromkeys(unset, seed))
        keyword = _weight_keyword(fresh)
        keywords = {}
        if keyword and np.ptp(weights):
            keywords[keyword] = weights.astype(float)
        elif resample and np.ptp(weights):
            drawn = np.random.default_rng(seed).choice(len(labels), len(labels), p=weights / weights.sum(dtype=float))
            # Every class keeps a row, so that the outputs stay the same.
            drawn = np.r_[drawn, np.unique(labels, return_index=True)[1]]
            rows = take_rows(rows, drawn)
            labels = labels[drawn]
        fresh.fit(rows, labels, **keywords)
    return fresh


def scores_of(estimator: Any, rows: Any) -> np.ndarray:
    """Probabilities where it has them, else margins, else its labels as votes."""
    with _users_code(estimator):
        if hasattr(estimator, "predict_proba"):
            values = np.asarray(estimator.predict_proba(rows))
        elif hasattr(estimator, "decision_function"):
            values = np.asarray(estimator.decision_function(rows))
        elif hasattr(estimator, "classes_"):
            values = np.equal.outer(np.ravel(estimator.predict(rows)), estimator.classes_)
        else:  # XGBoost's and LightGBM's own boosters.
            values = getattr(estimator, "inplace_predict", estimator.predict)(rows)
        return checked_scores(np.asarray(values, float))


def label_values(classes: list[str], estimator: Any) -> np.ndarray | None:
    """The classes as the user's `y` had them, for a `class_weight` that names them. XGBoost takes only positions."""
    parts = [estimator, *(estimator.get_params().values() if hasattr(estimator, "get_params") else ())]
    if any(type(part).__module__.startswith("xgboost") for part in parts):
        return None
    if set(classes) == {"true", "false"}:
        return np.array(classes) == "true"
    are_whole = all(
        name.removeprefix("-").isdecimal() and str(int(name)) == name and len(name) < 19 for name in classes
    )
    return np.array(classes).astype(int if are_whole else object)


def _weight_keyword(estimator: Any) -> str | None:
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return (inner := _weight_keyword(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


@contextmanager
def _users_code(estimator: Any) -> Iterator[None]:
    try:
        yield
    except (RepriorError, MemoryError):
        raise
    except Exception as error:
        message = f"The {type(estimator).__name__} raised {type(error).__name__}: {str(error)[:500]}"
        raise InvalidInputError("classifier_failed", message) from error
