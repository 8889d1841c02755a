"""An estimate straight from the scores of a user's own model, with no job."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, StrictBool, StrictInt

from reprior.assessment.class_order import refuse_other_order
from reprior.assessment.priors import estimated_priors
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.keywords import options_from, takes_fields
from reprior.core.options import ASSUME_HELP, TRUST_SCORES_HELP, Assumption, EstimatorName
from reprior.core.read_options import ScoreType
from reprior.core.results import Priors
from reprior.core.score_frames import in_class_order
from reprior.core.settings import Settings
from reprior.diagnosis.leaks import refuse_in_sample
from reprior.estimators.confusion import label_log_likelihoods
from reprior.estimators.scores import Scores
from reprior.estimators.weak_classes import weak_class_warnings
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer
from reprior.inference.repeats import groups_of_copies
from reprior.io.answers import Answers
from reprior.io.cells.categories import in_reading_order
from reprior.io.estimate_inputs import labels_in, scores_in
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
    trust_scores: bool = Field(False, description=TRUST_SCORES_HELP)


@takes_fields()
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
    trust_scores: bool = False,
    settings: Settings | None = None,
) -> Priors:
    """Estimate a target's class proportions from your own model's scores. This needs no torch.

    Parameters
    ----------
    source_scores, target_scores : array-like of shape (rows, classes) or (rows,)
        The source's must be for rows that the model was not trained on, as from `cross_val_predict`. Each may also
        be a table, as `reprior.adapt` takes it: with one column, or a column for each class.
    source_labels : array-like of shape (source rows,)
        Or a table with one column, or with a column `label`.
    classes : array-like of shape (classes,), optional
        The order of the scores' columns. The default is the labels in sorted order, as `predict_proba` has them.
    estimator, assume, score_type, positive_class, trust_scores, settings : optional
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
    settings = settings or Settings()
    source_labels = _as_lists(labels_in(source_labels, settings))
    try:
        classes = sorted(set(source_labels)) if classes is None else _as_lists(classes)
    except TypeError as error:
        raise InvalidInputError("bad_labels", "source_labels must hold one label a row, all of one type.") from error
    fields = {
        "classes": classes,
        "source_labels": source_labels,
        "source_scores": _as_lists(in_class_order(scores_in(source_scores, settings), classes)),
        "target_scores": _as_lists(in_class_order(scores_in(target_scores, settings), classes)),
        "estimator": estimator,
        "assume": assume,
        "score_type": score_type,
        "positive_class": _as_lists(positive_class),
        "trust_scores": trust_scores,
    }
    return estimate_priors(options_from(fields, EstimateRequest), settings)


def estimate_priors(request: EstimateRequest, settings: Settings) -> Priors:
    classes = _classes(request, settings)
    rows = len(request.source_scores) + len(request.target_scores)
    settings.enforce("max_estimate_scores", rows * len(classes), "Rows times classes")
    labels = _labels(request, classes)
    if request.score_type == "label":
        source, target, warnings = _read_predicted_labels(request, classes)
        log_likelihoods = label_log_likelihoods(source, labels, len(classes))
        scores = _scores(source @ log_likelihoods, target @ log_likelihoods, labels, classes)
        given = scores
        # The confusion estimators count the model's own votes. All else needs what each vote says of the classes.
        if request.estimator in COUNTING_ESTIMATORS:
            votes = np.log(np.eye(source.shape[1], len(classes)) + PROBABILITY_FLOOR)
            given = _scores(source @ votes, target @ votes, labels, classes)
    else:
        source, target = _read_logits(request, labels, classes)
        scores = _scores(source, target, labels, classes)
        given = scores
        warnings = []
        if not request.trust_scores:
            field = "the order of `classes`" if request.positive_class is None else "positive_class"
            refuse_other_order(source, labels, classes, field)
            refuse_in_sample(scores)
    evidence = Evidence.of(scores.calibrated(), request.estimator, given=given)
    warnings = evidence.fit.warnings + weak_class_warnings(given) + warnings
    return estimated_priors(infer(evidence, request.assume), scores.source_prior, warnings)


def _scores(source: np.ndarray, target: np.ndarray, labels: np.ndarray, classes: list[str]) -> Scores:
    """A result lists the classes in reading order, whatever the order of the request's columns."""
    listed = in_reading_order(classes)
    columns = np.array([classes.index(name) for name in listed])
    source = source[:, columns]
    target = target[:, columns]
    groups = groups_of_copies(source, target)
    target_groups = groups_of_copies(target, source)
    return Scores(listed, source, columns.argsort()[labels], np.ones(len(labels)), target[None], groups, target_groups)


def _name(label: Any) -> str:
    """A label as a file would spell it: `true` for True, and `3` for 3.0."""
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
    is_of_class = _one_hot(request.source_labels, classes, "source_labels")
    present = is_of_class.sum(axis=0) > 0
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
    return is_of_class.argmax(axis=1)


def _read_predicted_labels(request: EstimateRequest, classes: list[str]) -> tuple[np.ndarray, np.ndarray, list[Notice]]:
    """The source's and the target's, both one-hot. Answers that are no class may have columns of their own."""
    source = pl.Series([_name(row[0]) for row in _rows(request, "source_scores", 1)], dtype=pl.String)
    target = pl.Series([_name(row[0]) for row in _rows(request, "target_scores", 1)], dtype=pl.String)
    answers = Answers.learn(source, classes, "source_scores")
    source_votes, _ = answers.read(source, classes, "target_scores")
    target_votes, warnings = answers.read(target, classes, "target_scores")
    if not (answers.others or answers.source_has_rare):
        one_hot(target, classes, "target_scores")  # A model that gave only classes cannot have given anything else.
    return source_votes, target_votes, warnings


def _read_logits(request: EstimateRequest, labels: np.ndarray, classes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    first = request.source_scores[0]
    is_single = len(classes) == 2 and (not isinstance(first, list) or len(first) == 1)
    width = 1 if is_single else len(classes)
    source = _numbers(request, "source_scores", width)
    target = _numbers(request, "target_scores", width)
    # `as_logits` takes a single score to speak for the second class.
    is_flipped = is_single and _positive_column(request, classes) == 0
    floor = find_log_floor(source, request.score_type, 1 - labels if is_flipped else labels)
    source = as_logits(source, request.score_type, "source_scores", floor)
    target = as_logits(target, request.score_type, "target_scores", floor)
    return (source[:, ::-1], target[:, ::-1]) if is_flipped else (source, target)


def _numbers(request: EstimateRequest, field: str, width: int) -> np.ndarray:
    # They stay objects, since JSON's integers can be too large for a float.
    values = np.array(_rows(request, field, width), object)
    is_nan = values != values
    # A logit of -inf is allowed: it is the log of a probability of 0.
    is_infinite = (values if request.score_type == "logit" else abs(values)) == np.inf
    wrong_rows = np.flatnonzero((is_nan | is_infinite).any(axis=1))
    if len(wrong_rows):
        raise InvalidInputError(
            "invalid_request", f"{field}, data row {wrong_rows[0] + 1}: Input should be a finite number."
        )
    return values


def _rows(request: EstimateRequest, field: str, width: int) -> list[list[Any]]:
    """The field's rows, each as a list of `width` values."""
    rows = [row if isinstance(row, list) else [row] for row in getattr(request, field)]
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
    return rows


def _positive_column(request: EstimateRequest, classes: list[str]) -> int:
    if request.positive_class is None:
        raise InvalidInputError(
            "positive_class", f"Say in positive_class which of {quoted(classes)} a high score stands for."
        )
    return int(_one_hot([request.positive_class], classes, "positive_class").argmax())


def _as_lists(values: Any) -> Any:
    """Frames, arrays and their scalars as plain lists and values, which is what the request takes."""
    array = values.to_numpy() if hasattr(values, "to_numpy") else values
    array = array.tolist() if hasattr(array, "tolist") else array
    return [_as_lists(item) for item in array] if isinstance(array, list | tuple) else array
