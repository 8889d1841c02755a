"""`reprior.adapt` as a scikit-learn classifier."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Number
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from reprior.api import adapt
from reprior.artifact.model import Prediction
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.frames import collected
from reprior.core.keywords import fields_of, options_from, picked, plain_default, takes_fields
from reprior.core.options import EstimatorName, JobOptions, LearnerName, MethodName
from reprior.core.read_options import LABEL_FIELDS, ReadOptions
from reprior.io.formats.arrays import flattened
from reprior.io.reading import read_dataset
from reprior.io.table import cell_text

# The first two have names in scikit-learn's style, and `y` settles how labels are read.
SET_ELSEWHERE = ("estimator", "seed", *LABEL_FIELDS)


class LabelShiftClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for the class proportions of an unlabelled target.

    Parameters
    ----------
    classifier : estimator or torch module, optional
        Your own, in place of `learner`. It is cloned and cross-fitted, or with `prefit` used as it is. To keep a fitted
        one through `clone`, wrap it in scikit-learn's `FrozenEstimator`.
    prior_estimator : str, optional
        The `estimator` of `reprior.adapt`.
    random_state : int, optional
        Its `seed`. None is 0.
    target_prior, costs, positive_class : optional
        As there, but classes are values of `y`, whatever their type.
    options : dict, optional
        Any keywords of `reprior.adapt` that say how to read or adapt. They override the parameters of the same name.
        All other parameters are as for `reprior.adapt`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    target_prior_, importance_weights_ : ndarray of shape (classes,)
        In the order of `classes_`.
    result_ : Result
    model_ : Model

    Examples
    --------
    >>> classifier = reprior.LabelShiftClassifier(learner="linear").fit(X, y, X_target=X_target)
    >>> classifier.classes_.tolist(), classifier.target_prior_.round(1).tolist()
    (['sick', 'well'], [0.4, 0.6])
    """

    @takes_fields(JobOptions, ReadOptions, without=SET_ELSEWHERE)
    def __init__(
        self,
        method: MethodName = "auto",
        *,
        classifier: Any = None,
        prefit: bool = False,
        learner: LearnerName = "auto",
        prior_estimator: EstimatorName | None = None,
        random_state: int | None = 0,
        options: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        self.method = method
        self.classifier = classifier
        self.prefit = prefit
        self.learner = learner
        self.prior_estimator = prior_estimator
        self.random_state = random_state
        self.options = options
        # scikit-learn wants every parameter as an attribute, exactly as it was given.
        for name, field in fields_of([JobOptions, ReadOptions], without={*SET_ELSEWHERE, *vars(self)}).items():
            setattr(self, name, fields.get(name, plain_default(field)))

    def fit(self, X: Any, y: Any, X_target: Any = None, groups: Any = None) -> Self:
        """Learn from the source, and adapt to the target.

        Parameters
        ----------
        X : array-like of shape (rows, features), or pictures, or texts
        y : array-like of shape (rows,)
        X_target : array-like, optional
            Unlabelled rows. With neither these nor `target_prior`, the classifier is for the proportions of `y`.
        groups : array-like of shape (rows,), optional
            Rows with the same value are not independent, and are held out together.

        Returns
        -------
        self
        """
        X = self._checked(X, reset=True)
        if y is None:
            raise InvalidInputError(
                "no_labels", "LabelShiftClassifier requires y to be passed, but the target y is None."
            )
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, first_rows, counts = np.unique(y, return_index=True, return_counts=True)
        fields = self._fields()
        if "positive_class" in fields:
            fields["positive_class"] = cell_text(fields["positive_class"])
        reading = options_from({"label_type": "string"} | fields, ReadOptions)
        source = read_dataset((X if self.classifier is None else flattened(X), y, groups), reading)
        if self.classifier is not None:
            if getattr(X, "ndim", 0) > 2:
                source.given = np.asarray(X)
            fields |= {"classifier": self.classifier, "prefit": self.prefit}
        # Reprior's classes are strings, and scikit-learn's are the values of y.
        self._names = [] if source.labels is None else source.labels.gather(first_rows).to_list()
        if len(set(self._names) - {None}) != len(self.classes_):
            raise InvalidInputError("bad_labels", f"Some of the classes {quoted(self.classes_)} are blank or alike.")
        if X_target is None:
            fields.setdefault("target_prior", dict(zip(self.classes_, counts / counts.sum(), strict=True)))
        job_fields = {name: value for name, value in fields.items() if name not in ReadOptions.model_fields}
        return self._run(source, X_target, job_fields)

    def adapt(self, X_target: Any) -> Self:
        """Move a fitted classifier to the proportions of other unlabelled rows, with no training, and return it."""
        check_is_fitted(self)
        return self._run(self.model_, X_target, picked(self._fields(), ("estimator", "assume", "costs", "by")))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, of shape (rows,). With `costs`, it is the one with the least expected cost."""
        labels = self._predict(X).labels
        positions = {name: k for k, name in enumerate(self._names)}
        return self.classes_[[positions[label] for label in labels]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities under the target's proportions, of shape (rows, classes), in the order of `classes_`."""
        prediction = self._predict(X)
        return prediction.probabilities[:, [prediction.classes.index(name) for name in self._names]]

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self)
        return self.model_.predict(self._checked(X, reset=False))

    def _checked(self, X: Any, reset: bool) -> Any:
        """Rows of numbers get scikit-learn's own checks. Frames, texts and pictures are for Reprior's readers."""
        X = collected(X)
        are_scores = self._fields().get("kind") == "scores"
        is_frame = hasattr(X, "columns")
        if not is_frame and (issparse(X) or _holds_numbers(X, are_scores)):
            return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan")
        return validate_data(self, X, skip_check_array=True) if reset else X

    def _fields(self) -> dict[str, Any]:
        """The parameters, under the names that `reprior.adapt` has for them."""
        given = self.get_params(deep=False) | {"estimator": self.prior_estimator, "seed": self.random_state}
        return picked(given, [*JobOptions.model_fields, *ReadOptions.model_fields]) | dict(self.options or {})

    def _run(self, source: Any, target: Any, fields: dict[str, Any]) -> Self:
        costs = {true: self._by_name(row) for true, row in (fields.get("costs") or {}).items()}
        fields |= {"costs": self._by_name(costs) or None, "target_prior": self._by_name(fields.get("target_prior"))}
        adapted = adapt(source, target, **fields)
        self.result_ = adapted.result
        self.model_ = adapted.model
        self.target_prior_ = np.array([self.result_.target_prior[name] for name in self._names])
        self.importance_weights_ = np.array([self.result_.importance_weights[name] for name in self._names])
        return self

    def _by_name(self, values: Mapping[Any, Any] | None) -> dict[str, Any] | None:
        names = dict(zip(self.classes_.tolist(), self._names, strict=True))
        return None if values is None else {names.get(key, str(key)): value for key, value in values.items()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


def _holds_numbers(X: Any, are_scores: bool) -> bool:
    """Whether X is meant as a matrix. One column of scores may come flat."""
    if isinstance(X, str | os.PathLike):
        return False
    array = np.asarray(X, dtype=object if isinstance(X, list) else None)
    first = array.flat[0] if array.size else 0
    if array.ndim == 1:
        return isinstance(first, Number) and not are_scores
    return array.ndim == 2 and not isinstance(first, str)


def target_scorer(
    target_prior: Mapping[Any, float], metric: Callable[..., float] = accuracy_score
) -> Callable[..., float]:
    """A scorer for `GridSearchCV` and `cross_val_score` that says how a classifier would do on the target.

    Their validation rows have the source's proportions, on which not adapting at all scores best. This scorer weights
    each class's rows to its share of the target.

    Parameters
    ----------
    target_prior : dict of value of y to float
        The same for every candidate: known, or from one fit with the default options.
    metric : callable
        Takes true labels, predicted labels and `sample_weight`. Higher is better.

    Returns
    -------
    callable
        To pass as `scoring`.

    Examples
    --------
    >>> scorer = reprior.target_scorer({"sick": 0.4, "well": 0.6})
    >>> from sklearn.dummy import DummyClassifier
    >>> round(scorer(DummyClassifier().fit(X, y), X, y), 2)  # It always says "well", which is right for 95% of y.
    0.6
    """
    return partial(_score_on_target, dict(target_prior), metric)


def _score_on_target(prior: dict[Any, float], metric: Callable[..., float], classifier: Any, X: Any, y: Any) -> float:
    y = column_or_1d(y)
    classes, members, counts = np.unique(y, return_inverse=True, return_counts=True)
    if missing := [name for name in classes.tolist() if name not in prior]:
        raise InvalidInputError("bad_prior", f"target_prior must be keyed by values of y, and lacks {quoted(missing)}.")
    weights = np.array([prior[name] for name in classes.tolist()]) / counts
    return float(metric(y, classifier.predict(X), sample_weight=weights[members]))
