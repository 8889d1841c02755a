"""Export a fitted estimator to ONNX, through skl2onnx and its kin."""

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

# scikit-learn's words of two letters or more, in any script. skl2onnx's stand-in knows only ASCII.
USUAL_WORDS = r"(?u)\b\w\w+\b"
SAME_WORDS = r"[\pL\pN_]{2,}"
Conversion = Callable[[], onnx.ModelProto]


def conversions(estimator: Any, form: RowForm, sample: Any) -> Iterator[Conversion]:
    """Ways to export it, the lightest first. A tree's threshold can need the scaling before it in double precision."""
    if hasattr(estimator, "to_onnx"):
        yield partial(estimator.to_onnx, sample)
        return
    if type(estimator).__name__ == "Booster":
        yield partial(_convert_booster, estimator, sample.shape[1])
        return
    estimator = _with_text_for_missing(
        estimator.estimator if type(estimator).__name__ == "FrozenEstimator" else estimator
    )
    yield partial(_convert, estimator, form, data_types.FloatTensorType)
    if isinstance(estimator, Pipeline) and len(estimator) > 1:
        narrowed = Pipeline([*estimator.steps[:-1], ("to float32", CastTransformer()), estimator.steps[-1]])
        yield partial(_convert, narrowed, form, data_types.DoubleTensorType)
    yield partial(_convert, estimator, form, data_types.DoubleTensorType)


def _convert(estimator: Any, form: RowForm, number: type) -> onnx.ModelProto:
    options = {}
    for part in _parts(estimator):
        _register_converter(type(part))
        if isinstance(part, CountVectorizer) and part.analyzer == "word" and part.token_pattern == USUAL_WORDS:
            options[id(part)] = {"tokenexp": SAME_WORDS}
    if form.kind == "texts":
        inputs = [("text", data_types.StringTensorType([None, 1]))]
    elif form.template is not None and form.kind != "array" and isinstance(first_step(estimator), ColumnTransformer):
        types = {"O": data_types.StringTensorType, "i": number, "u": number, "f": number, "b": number}
        inputs = [
            (str(name), types.get(dtype.kind, types["O"])([None, 1])) for name, dtype in form.template.dtypes.items()
        ]
    else:
        is_text = form.template is not None and all(dtype.kind == "O" for dtype in form.template.dtypes)
        inputs = [
            (
                "x",
                (data_types.StringTensorType if is_text else number)([None, len(form.columns or ()) or form.shape[0]]),
            )
        ]
    with warnings.catch_warnings(action="ignore"):
        return skl2onnx.convert_sklearn(estimator, initial_types=inputs, target_opset=dict(OPSETS), options=options)


def _convert_booster(booster: Any, width: int) -> onnx.ModelProto:
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    convert = getattr(onnxmltools, f"convert_{type(booster).__module__.partition('.')[0]}")
    return convert(booster, initial_types=[("x", FloatTensorType([None, width]))])


def _register_converter(kind: type) -> None:
    """skl2onnx leaves XGBoost and LightGBM to onnxmltools, and lacks an option that it asks of a pipeline's
    LinearSVC."""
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
        if (
            isinstance(part, SimpleImputer)
            and part.statistics_.dtype == object
            and not isinstance(part.missing_values, str)
        ):
            part.missing_values = "nan"
    return estimator


def _parts(estimator: Any) -> Iterator[Any]:
    """It, and the fitted estimators inside it."""
    yield estimator
    named = [
        *getattr(estimator, "steps", ()),
        *getattr(estimator, "transformers_", ()),
        *getattr(estimator, "transformer_list", ()),
    ]
    for part in [*(entry[1] for entry in named), *filter(None, [getattr(estimator, "best_estimator_", None)])]:
        yield from _parts(part)
    if type(estimator).__name__ in ("VotingClassifier", "StackingClassifier"):
        for part in estimator.estimators_:
            yield from _parts(part)
