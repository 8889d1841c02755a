"""An estimate straight from the scores of a user's own model, with no job."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, StrictBool, StrictInt

from reprior.assessment.priors import estimated_priors
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.keywords import options_from, refusing_unknown
from reprior.core.options import ASSUME_HELP, Assumption, EstimatorName
from reprior.core.read_options import ScoreType
from reprior.core.results import Priors
from reprior.core.score_frames import in_class_order
from reprior.core.settings import Settings
from reprior.diagnosis.leaks import in_sample_warnings
from reprior.estimators.confusion import label_log_likelihoods
from reprior.estimators.scores import Scores
from reprior.estimators.weak_classes import weak_class_warnings
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer
from reprior.inference.repeats import groups_of_copies
from reprior.io.answers import Answers
from reprior.io.cells.categories import in_reading_order
from reprior.io.score_columns import better_order
from reprior.io.score_floors import PROBABILITY_FLOOR
from reprior.io.scores import as_logits, find_log_floor, one_hot

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Label = Annotated[str, Field(strict=True, min_length=1)] | StrictBool | StrictInt | Number
# A log-probability may be −inf.
Score = Annotated[float, Field(strict=True)]
# Without `fail_fast`, a million wrong values would make a million errors.
Rows = Annotated[
    list[Annotated[list[Score], Field(fail_fast=True)] | Label | Score], Field(min_length=1, fail_fast=True)
]
COUNTING_ESTIMATORS = ("bbse", "bbse-soft", "rlls")


class EstimateRequest(BaseModel, extra="forbid", frozen=True):
    classes: list[Label] = Field(fail_fast=True, description="The order of the scores' columns.")
    source_labels: list[Label] = Field(min_length=1, fail_fast=True)
    source_scores: Rows = Field(
        description="For rows that the model was not trained on. A row is a score for each class, "
        "one score for `positive_class`, or a predicted label."
    )
    target_scores: Rows = Field(description="From the same model, in the same form.")
    estimator: EstimatorName = "auto"
    assume: Assumption = Field("auto", description=ASSUME_HELP)
    score_type: ScoreType = "probability"
    positive_class: Label | None = Field(None, description="With two classes: the one that a single score speaks for.")


@refusing_unknown("invalid_options")
def estimate(
    source_scores: Any,
    source_labels: Any,
    target_scores: Any,
    classes: Any = None,
    *,
    estimator: EstimatorName = "auto",
    assume: Assumption = "auto",
    score_type: ScoreType = "probability",
    positive_class: Any = None,
    settings: Settings | None = None,
) -> Priors:
    """Estimate a target's class proportions from your own model's scores. This needs no torch.

    Parameters
    ----------
    source_scores, target_scores : array-like of shape (rows, classes) or (rows,)
        The source's must be for rows that the model was not trained on, as from `cross_val_predict`.
    source_labels : array-like of shape (source rows,)
    classes : array-like of shape (classes,), optional
        The order of the scores' columns. The default is the labels in sorted order, as `predict_proba` has them.
    estimator, assume, score_type, positive_class, settings : optional
        As for `reprior.adapt`.

    Returns
    -------
    Priors
        Proportions, counts and importance weights, with their intervals: what `POST /v1/estimates` gives.

    Examples
    --------
    >>> scores, labels = [[0.99, 0.01], [0.01, 0.99]] * 50, ["no", "yes"] * 50
    >>> round(reprior.estimate(scores, labels, scores[:2] * 20 + scores[1:2] * 60).target_prior["yes"], 1)
    0.8
    """
    source_labels = _listed(source_labels)
    positive_class = _listed(positive_class)
    try:
        classes = sorted(set(source_labels)) if classes is None else _listed(classes)
    except TypeError as error:
        raise InvalidInputError("bad_labels", "source_labels must hold one label a row, all of one type.") from error
    source_scores, target_scores = (_listed(in_class_order(rows, classes)) for rows in (source_scores, target_scores))
    return estimate_priors(options_from(locals(), EstimateRequest), settings or Settings())


def estimate_priors(request: EstimateRequest, settings: Settings) -> Priors:
    classes = _classes(request, settings)
    rows = len(request.target_scores)
    settings.enforce("max_estimate_scores", (len(request.source_scores) + rows) * len(classes), "Rows times classes")
    labels = _labels(request, classes)
    source, target = (_read(request, name, classes) for name in ("source_scores", "target_scores"))
    # The result lists the classes in reading order, whatever the order of the request's columns.
    listed = np.array([classes.index(name) for name in in_reading_order(classes)])

    def scores_of(source: np.ndarray, target: np.ndarray) -> Scores:
        source = source[:, listed]
        target = target[:, listed]
        groups = groups_of_copies(source, target), groups_of_copies(target, source)
        return Scores(
            in_reading_order(classes), source, listed.argsort()[labels], np.ones(len(labels)), target[None], *groups
        )

    if request.score_type == "label":
        source, target, warnings = _read_answers(source, target, classes)
        meanings = label_log_likelihoods(source, labels, len(classes))
        votes = np.log(np.eye(source.shape[1], len(classes)) + PROBABILITY_FLOOR)
        scores = scores_of(source @ meanings, target @ meanings)
        # The confusion estimators count the model's own votes. All else needs what each vote says of the classes.
        given = scores_of(source @ votes, target @ votes) if request.estimator in COUNTING_ESTIMATORS else scores
    else:
        source, target = _as_logits(request, source, target, labels, classes)
        scores = given = scores_of(source, target)
        warnings = _order_warnings(source, labels, classes) + in_sample_warnings(scores)
    evidence = Evidence.of(scores.calibrated(), request.estimator, given=given)
    warnings = evidence.fit.warnings + weak_class_warnings(given) + warnings
    return estimated_priors(infer(evidence, request.assume), scores.source_prior, warnings)


def _read_answers(
    source: pl.Series, target: pl.Series, classes: list[str]
) -> tuple[np.ndarray, np.ndarray, list[Notice]]:
    """Both one-hot."""
    answers = Answers.learn(source, classes, "source_scores")
    own, _ = answers.read(source, classes, "target_scores")
    theirs, warnings = answers.read(target, classes, "target_scores")
    if not (answers.others or answers.source_has_rare):
        one_hot(target, classes, "target_scores")  # A model that gave only classes cannot have given anything else.
    return own, theirs, warnings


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


def _read(request: EstimateRequest, field: str, classes: list[str]) -> Any:
    """Numbers, or for bare labels their texts."""
    rows = [row if isinstance(row, list) else [row] for row in getattr(request, field)]
    first = request.source_scores[0]
    is_single = len(classes) == 2 and (not isinstance(first, list) or len(first) == 1)
    _check_rows(request, field, rows, 1 if is_single or request.score_type == "label" else len(classes))
    if request.score_type == "label":
        return pl.Series([_name(row[0]) for row in rows], dtype=pl.String)
    # As objects, since JSON's integers can be too large for a float.
    values = np.array(rows, object)
    # A logit of -inf is the log of a probability of 0.
    is_infinite = (values if request.score_type == "logit" else abs(values)) == np.inf
    if len(wrong := np.argwhere((values != values) | is_infinite)):
        raise InvalidInputError(
            "invalid_request", f"{field}, data row {wrong[0, 0] + 1}: Input should be a finite number."
        )
    return values


def _as_logits(
    request: EstimateRequest, source: np.ndarray, target: np.ndarray, labels: np.ndarray, classes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    is_flipped = source.shape[1] == 1 and _positive_column(request, classes) == 0
    floor = find_log_floor(source, request.score_type, 1 - labels if is_flipped else labels)
    order = -1 if is_flipped else 1
    return (
        as_logits(source, request.score_type, "source_scores", floor)[:, ::order],
        as_logits(target, request.score_type, "target_scores", floor)[:, ::order],
    )


def _order_warnings(logits: np.ndarray, labels: np.ndarray, classes: list[str]) -> list[Notice]:
    if (order := better_order(logits, labels)) is None:
        return []
    fitting = quoted((classes[k] for k in np.argsort(order)), 30)
    message = f"The scores fit the labels better if their columns are {fitting}. Check `classes` and positive_class."
    return [Notice(code="scores_reversed", message=message)]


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


def _listed(values: Any) -> Any:
    array = values.to_numpy() if hasattr(values, "to_numpy") else values
    array = array.tolist() if hasattr(array, "tolist") else array
    return [_listed(item) for item in array] if isinstance(array, list | tuple) else array
