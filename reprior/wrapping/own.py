"""Whatever was given as `classifier`, in one form."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reprior.artifact.foreign import import_graph
from reprior.core.classifiers import ClassifierDescription, ClassifierOptions
from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.io.table import cell_text
from reprior.wrapping.hub import describe_hub


@dataclass(frozen=True)
class OwnClassifier:
    """A hub's model has neither a graph nor an estimator."""

    description: ClassifierDescription
    graph: bytes | None = None
    estimator: Any = None


def own_classifier(given: Any, prefit: bool, options: ClassifierOptions, settings: Settings) -> OwnClassifier:
    if isinstance(given, str | os.PathLike):
        return _from_name(given, options, settings)
    if hasattr(given, "SerializeToString"):
        return _from_graph(given.SerializeToString(), options, "graph")
    return _from_estimator(given, prefit or type(given).__name__ == "FrozenEstimator", options)


def _from_name(given: str | os.PathLike[str], options: ClassifierOptions, settings: Settings) -> OwnClassifier:
    """The name is the path of an ONNX file, or else that of a hub's model."""
    path = Path(given)
    if path.is_file():
        settings.enforce("max_artifact_bytes", path.stat().st_size, "Bytes in the classifier")
        return _from_graph(path.read_bytes(), options, path.name)
    if path.suffix == ".onnx":
        raise InvalidInputError("no_such_file", f"{str(path)!r} is not a file.")
    return OwnClassifier(describe_hub(str(given), options, settings))


def _from_graph(data: bytes, options: ClassifierOptions, name: str) -> OwnClassifier:
    graph, description = import_graph(data, options, name)
    return OwnClassifier(description, graph)


def _from_estimator(estimator: Any, prefit: bool, options: ClassifierOptions) -> OwnClassifier:
    from reprior.wrapping.fitted_inputs import fitted_columns  # It loads pandas, which a graph does without.

    _require_usable(estimator, prefit)
    if options.classes and not prefit:
        message = "`classes` names the outputs of a fitted classifier. Set prefit=True."
        raise InvalidInputError("invalid_options", message)
    classes = []
    columns = None
    if prefit:
        classes = options.classes or [cell_text(value) for value in getattr(estimator, "classes_", ())]
        columns = fitted_columns(estimator)
    fields = {"name": type(estimator).__name__, "classes": classes, "columns": columns, "is_fitted": prefit}
    return OwnClassifier(ClassifierDescription(**dict(options) | fields), estimator=estimator)


def _require_usable(estimator: Any, prefit: bool) -> None:
    # scikit-learn is slow to import, and a graph or a hub's model does without it.
    from sklearn.base import BaseEstimator, is_classifier
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    name = type(estimator).__name__
    is_network = hasattr(estimator, "named_parameters")
    is_sklearn = isinstance(estimator, BaseEstimator)
    can_score = any(hasattr(estimator, method) for method in ("predict_proba", "decision_function", "predict"))
    does_not_classify = is_sklearn and not (is_classifier(estimator) or hasattr(estimator, "predict_proba"))
    if isinstance(estimator, type) or does_not_classify or not (is_network or can_score):
        message = f"`classifier` is a {name}. Give a classifier or a pipeline, a torch module, or an ONNX file."
        raise InvalidInputError("bad_classifier", message)
    # Keras's `fit` goes on from the weights that it has, which may know the held-out rows.
    starts_afresh = hasattr(estimator, "fit") and not hasattr(estimator, "get_weights")
    if not prefit and not (is_network or starts_afresh):
        message = f"A {name} cannot be fitted afresh. To use it as it is, set prefit=True."
        raise InvalidInputError("bad_classifier", message)
    if prefit and is_sklearn:
        try:
            check_is_fitted(estimator)
        except NotFittedError as error:
            message = f"The {name} is not fitted. Fit it, or leave prefit out."
            raise InvalidInputError("bad_classifier", message) from error
