"""An estimate straight from the scores of a user's own model, with no job."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, StrictBool, StrictInt

from reprior.assessment.priors import report_priors
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.options import EstimatorName
from reprior.core.read_options import ScoreType
from reprior.core.results import Priors
from reprior.core.settings import Settings
from reprior.diagnosis.leaks import in_sample_warnings
from reprior.estimators import estimate
from reprior.estimators.confusion import label_log_likelihoods
from reprior.estimators.scores import Scores
from reprior.estimators.uncertainty import intervals
from reprior.io.cells.categories import in_reading_order
from reprior.io.scores import as_logits, log_probabilities, one_hot

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Label = Annotated[str, Field(strict=True, min_length=1)] | StrictBool | StrictInt | Number
Rows = Annotated[list[list[Number] | Label], Field(min_length=1)]


class EstimateRequest(BaseModel, extra="forbid", frozen=True):
    classes: list[Label] = Field(description="The order of the scores' columns.")
    source_labels: list[Label] = Field(min_length=1)
    source_scores: Rows = Field(
        description="For rows that the model was not trained on. A row is a score for each class, "
        "one score for `positive_class`, or a predicted label."
    )
    target_scores: Rows = Field(description="From the same model, in the same form.")
    estimator: EstimatorName = "auto"
    score_type: ScoreType = "probability"
    positive_class: Label | None = Field(None, description="With two classes: the one that a single score speaks for.")


def estimate_priors(request: EstimateRequest, settings: Settings) -> Priors:
    classes = _classes(request, settings)
    rows = len(request.target_scores)
    settings.enforce("max_estimate_scores", (len(request.source_scores) + rows) * len(classes), "Rows times classes")
    labels = _labels(request, classes)
    source, target = (_read(request, name, classes) for name in ("source_scores", "target_scores"))
    if request.score_type == "label":
        # The confusion estimators count the model's own votes. The others need what each vote says of the classes.
        counts_votes = request.estimator in ("bbse", "bbse-soft", "rlls")
        logits = log_probabilities(np.eye(len(classes)), "") if counts_votes else label_log_likelihoods(source, labels)
        source, target = source @ logits, target @ logits
    scores = Scores(classes, source, labels, np.ones(len(labels)), target[None])
    found = estimate(scores, request.estimator)
    warnings = found.warnings + ([] if request.score_type == "label" else in_sample_warnings(scores))
    # The result lists the classes in reading order, whatever the order of the request's columns.
    listed = np.array([classes.index(name) for name in in_reading_order(classes)])
    values = scores.source_prior[listed], found.prior[listed], intervals(found.prior, found.standard_error)[listed]
    return report_priors(replace(scores, classes=in_reading_order(classes)), *values, warnings)


def _name(label: Any) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _one_hot(labels: list[Any], classes: list[str], what: str) -> np.ndarray:
    return one_hot(pl.Series([_name(label) for label in labels], dtype=pl.String), classes, what)


def _classes(request: EstimateRequest, settings: Settings) -> list[str]:
    classes = [_name(name) for name in request.classes]
    settings.enforce("max_classes", len(classes), "Classes")
    if repeated := [name for name, count in Counter(classes).items() if count > 1]:
        raise InvalidInputError("repeated_class", f"`classes` repeats {quoted(repeated)}. Name each class once.")
    if len(classes) < 2:
        raise InvalidInputError("one_class", "`classes` names only one class, or none. It needs two or more.")
    return classes


def _labels(request: EstimateRequest, classes: list[str]) -> np.ndarray:
    if len(request.source_labels) != len(request.source_scores):
        raise InvalidInputError(
            "shape_mismatch",
            f"source_labels has {len(request.source_labels)} rows and source_scores has {len(request.source_scores)}. "
            "Send one label for each row of scores.",
        )
    members = _one_hot(request.source_labels, classes, "source_labels")
    present = members.sum(axis=0) > 0
    if present.sum() == 1:
        raise InvalidInputError(
            "one_class",
            f"source_labels has only one class, {quoted([classes[present.argmax()]])}. It needs two or more.",
        )
    if absent := [name for name, seen in zip(classes, present, strict=True) if not seen]:
        raise InvalidInputError(
            "class_without_rows",
            f"source_labels has no row of {quoted(absent)}, so nothing shows how the model scores such rows. "
            "Add labelled rows of every class.",
        )
    return members.argmax(axis=1)


def _read(request: EstimateRequest, field: str, classes: list[str]) -> np.ndarray:
    """Logits, or for bare labels one-hot rows."""
    rows = [row if isinstance(row, list) else [row] for row in getattr(request, field)]
    first = request.source_scores[0]
    is_single = len(classes) == 2 and (not isinstance(first, list) or len(first) == 1)
    _check_rows(request, field, rows, 1 if is_single or request.score_type == "label" else len(classes))
    if request.score_type == "label":
        return _one_hot([row[0] for row in rows], classes, field)
    # As objects, since JSON's integers can be too large for a float.
    logits = as_logits(np.array(rows, object), request.score_type, field)
    return logits[:, ::-1] if is_single and _positive_column(request, classes) == 0 else logits


def _check_rows(request: EstimateRequest, field: str, rows: list[list[Any]], width: int) -> None:
    for number, row in enumerate(rows, 1):
        if request.score_type != "label" and row and isinstance(row[0], str | bool):
            raise InvalidInputError(
                "not_scores",
                f"{field}, data row {number}: {quoted(row)} is not a number. "
                "For predicted labels, send score_type=label.",
            )
        if len(row) != width:
            raise InvalidInputError(
                "shape_mismatch",
                f"{field}, data row {number} has {len(row)} values, but with {len(request.classes)} classes "
                f"and score_type={request.score_type} these rows need {width} each.",
            )


def _positive_column(request: EstimateRequest, classes: list[str]) -> int:
    if request.positive_class is None:
        raise InvalidInputError(
            "positive_class", f"Say in positive_class which of {quoted(classes)} a high score stands for."
        )
    return int(_one_hot([request.positive_class], classes, "positive_class").argmax())
