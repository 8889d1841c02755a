"""Export a fitted estimator to ONNX, through skl2onnx and onnxmltools."""

import copy
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import onnx
import skl2onnx
from skl2onnx.common import data_types
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from skl2onnx.sklapi import CastTransformer
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from reprior.artifact.graph import OPSETS
from reprior.wrapping.row_forms import RowForm, first_step

# scikit-learn's default pattern matches words of two letters or more, in any script. skl2onnx would replace it by one
# that knows only ASCII, so it is given one that matches the same words.
USUAL_WORDS = r"(?u)\b\w\w+\b"
SAME_WORDS = r"[\pL\pN_]{2,}"
Conversion = Callable[[], onnx.ModelProto]


def conversions(estimator: Any, form: RowForm, sample: Any) -> Iterator[Conversion]:
    """Ways to export it, the lightest first. A tree's thresholds can need the earlier steps in double precision."""
    if hasattr(estimator, "to_onnx"):
        yield partial(estimator.to_onnx, sample)
        return
    if type(estimator).__name__ == "Booster":
        yield partial(_convert_booster, estimator, sample.shape[1])
        return
    if type(estimator).__name__ == "FrozenEstimator":
        estimator = estimator.estimator
    estimator = _with_text_for_missing(estimator)
    yield partial(_convert, estimator, form, data_types.FloatTensorType)
    if isinstance(estimator, Pipeline) and len(estimator) > 1:
        narrowed = Pipeline([*estimator.steps[:-1], ("to float32", CastTransformer()), estimator.steps[-1]])
        yield partial(_convert, narrowed, form, data_types.DoubleTensorType)
    yield partial(_convert, estimator, form, data_types.DoubleTensorType)


def _convert(estimator: Any, form: RowForm, number_type: type) -> onnx.ModelProto:
    options = {}
    for part in _parts(estimator):
        _register_converter(type(part))
        if hasattr(part, "get_booster"):
            _without_names(part.get_booster())
        if isinstance(part, CountVectorizer) and part.analyzer == "word" and part.token_pattern == USUAL_WORDS:
            options[id(part)] = {"tokenexp": SAME_WORDS}
    inputs = _inputs(estimator, form, number_type)
    with warnings.catch_warnings(action="ignore"):
        return skl2onnx.convert_sklearn(estimator, initial_types=inputs, target_opset=dict(OPSETS), options=options)


def _inputs(estimator: Any, form: RowForm, number_type: type) -> list[tuple[str, Any]]:
    """The graph's inputs: one for each column if the estimator picks columns by name, and otherwise one for all."""
    if form.kind == "texts":
        return [("text", data_types.StringTensorType([None, 1]))]
    if form.template is not None and form.kind != "array" and isinstance(first_step(estimator), ColumnTransformer):
        inputs = []
        for name, dtype in form.template.dtypes.items():
            tensor_type = number_type if dtype.kind in "iufb" else data_types.StringTensorType
            inputs.append((str(name), tensor_type([None, 1])))
        return inputs
    is_text = form.template is not None and all(dtype.kind == "O" for dtype in form.template.dtypes)
    tensor_type = data_types.StringTensorType if is_text else number_type
    width = len(form.columns) if form.columns else form.shape[0]
    return [("x", tensor_type([None, width]))]


def _convert_booster(booster: Any, width: int) -> onnx.ModelProto:
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    library = type(booster).__module__.partition(".")[0]
    if library == "xgboost":
        booster = _without_names(booster.copy())
    convert = getattr(onnxmltools, f"convert_{library}")
    return convert(booster, initial_types=[("x", FloatTensorType([None, width]))])


def _without_names(booster: Any) -> Any:
    """onnxmltools reads XGBoost's trees only if their features are numbered, and none of them is a truth value."""
    booster.feature_names = None
    booster.feature_types = None
    return booster


def _register_converter(kind: type) -> None:
    """skl2onnx has no converter for XGBoost or LightGBM, and its LinearSVC lacks an option that pipelines ask for."""
    if kind.__name__ == "XGBClassifier":
        from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost as convert
    elif kind.__name__ == "LGBMClassifier":
        from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm as convert
    elif kind.__name__ == "LinearSVC":
        from skl2onnx.operator_converters.linear_classifier import convert_sklearn_linear_classifier as convert
    else:
        return
    options = {"nocl": [True, False], "raw_scores": [True, False], "zipmap": [True, False, "columns"]}
    skl2onnx.update_registered_converter(
        kind, kind.__name__, calculate_linear_classifier_output_shapes, convert, options=options
    )


def _with_text_for_missing(estimator: Any) -> Any:
    """A tensor of text has no NaN, so a copy's imputers look for the text that stands for one."""
    estimator = copy.deepcopy(estimator)
    for part in _parts(estimator):
        imputes_text = isinstance(part, SimpleImputer) and part.statistics_.dtype == object
        if imputes_text and not isinstance(part.missing_values, str):
            part.missing_values = "nan"
    return estimator


def _parts(estimator: Any) -> Iterator[Any]:
    """The estimator, and every fitted estimator inside it."""
    yield estimator
    for attribute in ("steps", "transformers_", "transformer_list"):
        for _, part, *_ in getattr(estimator, attribute, ()):
            yield from _parts(part)
    if getattr(estimator, "best_estimator_", None):
        yield from _parts(estimator.best_estimator_)
    if type(estimator).__name__ in ("VotingClassifier", "StackingClassifier"):
        for part in estimator.estimators_:
            yield from _parts(part)
