"""`reprior.adapt` as a scikit-learn classifier."""

import io
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from reprior.api import adapt
from reprior.artifact.model import Prediction, load
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.reading import read_dataset
from reprior.online.options import MethodName


class LabelShiftClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for the class proportions of an unlabelled target.

    The parameters are a job's options, and `options` holds any others. The keys of `target_prior` and `costs` are
    values of y. After `fit`, `target_prior_` and `importance_weights_` are in the order of `classes_`, and
    `result_` and `model_` are as from `reprior.adapt`.
    """

    def __init__(
        self,
        method: MethodName = "auto",
        *,
        learner: LearnerName = "auto",
        prior_estimator: EstimatorName | None = None,
        effort: float = 1,
        target_prior: Mapping[Any, float] | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        random_state: int | None = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.learner = learner
        self.prior_estimator = prior_estimator
        self.effort = effort
        self.target_prior = target_prior
        self.costs = costs
        self.random_state = random_state
        self.options = options

    def fit(self, X: Any, y: Any, X_target: Any = None, groups: Any = None) -> Self:
        """With neither `X_target` nor `target_prior`, the classifier is for the proportions of y."""
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, first_rows, counts = np.unique(y, return_index=True, return_counts=True)
        options = dict(self.options or {})
        reading = {name: options.pop(name) for name in ReadOptions.model_fields.keys() & options.keys()}
        source = read_dataset((X, y, groups), ReadOptions(**{"label_type": "string", **reading}))
        # Reprior's classes are strings, and scikit-learn's are the values of y.
        self._names = [] if source.labels is None else source.labels.gather(first_rows).to_list()
        if len(set(self._names) - {None}) != len(self.classes_):
            raise InvalidInputError("bad_labels", f"Some of the classes {quoted(self.classes_)} are blank or alike.")
        prior = self.target_prior
        if prior is None and X_target is None:
            prior = dict(zip(self.classes_, counts / counts.sum(), strict=True))
        fields = {
            "method": self.method,
            "learner": self.learner,
            "effort": self.effort,
            "seed": self.random_state,
            "target_prior": self._by_name(prior),
        }
        return self._run(source, X_target, fields | options)

    def adapt(self, X_target: Any) -> Self:
        """Move a fitted classifier to another target's proportions, with no training."""
        check_is_fitted(self)
        return self._run(self.model_, X_target, {"by": (self.options or {}).get("by")})

    def predict(self, X: Any) -> np.ndarray:
        labels = self._predict(X).labels
        positions = {name: k for k, name in enumerate(self._names)}
        return self.classes_[[positions[label] for label in labels]]

    def predict_proba(self, X: Any) -> np.ndarray:
        prediction = self._predict(X)
        return prediction.probabilities[:, [prediction.classes.index(name) for name in self._names]]

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self)
        return self.model_.predict(X)

    def _run(self, source: Any, target: Any, fields: dict[str, Any]) -> Self:
        costs = self.costs and self._by_name({true: self._by_name(row) for true, row in self.costs.items()})
        fields = {"estimator": self.prior_estimator, "costs": costs} | fields
        adapted = adapt(source, target, **{name: value for name, value in fields.items() if value is not None})
        self.result_, self.model_ = adapted.result, adapted.model
        self.target_prior_ = np.array([self.result_.target_prior[name] for name in self._names])
        self.importance_weights_ = np.array([self.result_.importance_weights[name] for name in self._names])
        return self

    def _by_name(self, values: Mapping[Any, Any] | None) -> dict[str, Any] | None:
        names = dict(zip(self.classes_.tolist(), self._names, strict=True))
        return None if values is None else {names.get(key, str(key)): value for key, value in values.items()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """For parallel jobs and `copy.deepcopy`: a running model cannot be copied, but its artifact can."""
        state = dict(super().__getstate__())
        if "model_" in state:
            self.model_.save(file := io.BytesIO())
            state["model_"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self.model_ = load(io.BytesIO(state["model_"]))
