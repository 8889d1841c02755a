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
        return _named(given, options, settings)
    if hasattr(given, "SerializeToString"):
        return _from_graph(given.SerializeToString(), options, "graph")
    return _from_estimator(given, prefit or type(given).__name__ == "FrozenEstimator", options)


def _named(given: str | os.PathLike[str], options: ClassifierOptions, settings: Settings) -> OwnClassifier:
    if (path := Path(given)).is_file():
        settings.enforce("max_artifact_bytes", path.stat().st_size, "Bytes in the classifier")
        return _from_graph(path.read_bytes(), options, path.name)
    if path.suffix == ".onnx":
        raise InvalidInputError("no_such_file", f"{str(path)!r} is not a file.")
    return OwnClassifier(describe_hub(str(given), options, settings))


def _from_graph(data: bytes, options: ClassifierOptions, name: str) -> OwnClassifier:
    graph, description = import_graph(data, options, name)
    return OwnClassifier(description, graph)


def _from_estimator(estimator: Any, prefit: bool, options: ClassifierOptions) -> OwnClassifier:
    from sklearn.base import BaseEstimator, is_classifier
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    name = type(estimator).__name__
    is_network = hasattr(estimator, "named_parameters")
    can_score = any(hasattr(estimator, method) for method in ("predict_proba", "decision_function", "predict"))
    is_other = isinstance(estimator, BaseEstimator) and not (
        is_classifier(estimator) or hasattr(estimator, "predict_proba")
    )
    if isinstance(estimator, type) or is_other or not (is_network or can_score):
        raise InvalidInputError(
            "bad_classifier",
            f"`classifier` is a {name}. Give a classifier or a pipeline, a torch module, or an ONNX file.",
        )
    if not prefit and not (is_network or hasattr(estimator, "fit")):
        raise InvalidInputError(
            "bad_classifier", f"A {name} cannot be fitted again. To use it as it is, set prefit=True."
        )
    if prefit and isinstance(estimator, BaseEstimator):
        try:
            check_is_fitted(estimator)
        except NotFittedError as error:
            raise InvalidInputError(
                "bad_classifier", f"The {name} is not fitted. Fit it, or leave prefit out."
            ) from error
    if not prefit and options.classes:
        raise InvalidInputError(
            "invalid_options", "`classes` names the outputs of a fitted classifier. Set prefit=True."
        )
    own = [cell_text(value) for value in getattr(estimator, "classes_", ())] if prefit else []
    columns = getattr(estimator, "feature_names_in_", None) if prefit else None
    # LightGBM makes names up when it is fitted on an array.
    columns = None if columns is None or str(columns[0]) == "Column_0" else list(map(str, columns))
    fields = {"name": name, "classes": options.classes or own, "columns": columns, "is_fitted": prefit}
    return OwnClassifier(ClassifierDescription(**dict(options) | fields), estimator=estimator)
