"""What a fitted estimator remembers of the frame that it was trained on: its columns, and their categories."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

# As scikit-learn, LightGBM, XGBoost and CatBoost call them.
NAME_ATTRIBUTES = ("feature_names_in_", "feature_name", "feature_names", "feature_names_")


def fitted_columns(estimator: Any) -> list[str] | None:
    """None if it was fitted on an array."""
    for attribute in NAME_ATTRIBUTES:
        value = getattr(estimator, attribute, None)
        value = value() if callable(value) else value
        if value is not None and len(value):
            names = [str(name) for name in value]
            # LightGBM and CatBoost make names up for an array.
            are_made_up = all(name in (f"Column_{i}", str(i)) for i, name in enumerate(names))
            return None if are_made_up else names
    return None


def encoded_categories(step: Any, columns: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """Columns with the values that an encoder or an imputer knows for them, if it gets their cells unchanged."""
    columns = list(getattr(step, "feature_names_in_", columns))
    if hasattr(step, "categories_"):
        if len(step.categories_) == len(columns):
            yield from zip(columns, map(list, step.categories_), strict=True)
    elif hasattr(step, "missing_values"):
        yield from ((name, [step.missing_values]) for name in columns)
    elif hasattr(step, "steps"):
        for _, part in step.steps:
            yield from encoded_categories(part, columns)
            if not (part == "passthrough" or hasattr(part, "missing_values")):
                break
    elif hasattr(step, "transformers_"):
        for _, part, picked in step.transformers_:
            are_positions = columns and isinstance(picked, list) and all(type(each) is int for each in picked)
            yield from encoded_categories(part, [columns[each] for each in picked] if are_positions else [])
    else:
        for part in _inner_estimators(step):
            yield from encoded_categories(part, columns)


def _inner_estimators(estimator: Any) -> list[Any]:
    """Those that get the same rows as it does: in a search, a calibration, a union or a vote."""
    parts = [getattr(estimator, name, None) for name in ("best_estimator_", "estimator_", "estimator", "_preprocessor")]
    parts += getattr(estimator, "calibrated_classifiers_", [])
    parts += getattr(estimator, "named_estimators_", {}).values()
    parts += [part for _, part in getattr(estimator, "transformer_list", ())]
    return [part for part in parts if part is not None]


def booster_categories(estimator: Any, frame: pd.DataFrame) -> dict[Any, pd.CategoricalDtype]:
    """The columns that LightGBM or XGBoost met as pandas' categories, and must meet as such again."""
    booster = getattr(estimator, "booster_", estimator)
    if hasattr(estimator, "get_booster"):
        booster = estimator.get_booster()
    if known := getattr(booster, "pandas_categorical", None):
        # LightGBM lists them in the columns' order, and does not say which columns they were.
        positions = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
        numbers = frame.select_dtypes(["number", "bool"])
        names = [name for i, name in enumerate(frame) if i in list(positions) or name not in numbers]
        return dict(zip(names, map(pd.CategoricalDtype, known), strict=True)) if len(names) == len(known) else {}
    kinds = getattr(booster, "feature_types", None) or []
    names = [name for name, kind in zip(frame, kinds, strict=False) if kind == "c"]
    if names and hasattr(booster, "get_categories"):  # XGBoost has kept them since version 3.1.
        kept = zip(frame, booster.get_categories(export_to_arrow=True).to_arrow(), strict=False)
        return {name: pd.CategoricalDtype(known.to_pylist()) for name, (_, known) in kept if known is not None}
    return {name: frame[name].astype("category").dtype for name in names}
