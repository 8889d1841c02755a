"""One job in this process."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from reprior.artifact.model import Model
from reprior.audit.audit import Audit, read_audit
from reprior.core.classifiers import ClassifierOptions
from reprior.core.domains import named_sources
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import options_from, refusing_unknown
from reprior.core.naming import Heading
from reprior.core.options import AnyEstimatorName, Assumption, Costs, JobOptions, LearnerName, MethodName
from reprior.core.ordered import LabelKind
from reprior.core.read_options import ColumnType, Kind, ReadOptions, ScoreType
from reprior.core.settings import Settings
from reprior.core.terminal import ProgressCallback
from reprior.io.dataset import Dataset
from reprior.io.formats.arrays import flattened
from reprior.io.joining import join_sources
from reprior.io.reading import read_dataset
from reprior.io.splitting import split_by_label
from reprior.io.table import cell_text
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.checks import check_one_dataset, check_one_source
from reprior.pipeline.running import run_job
from reprior.wrapping.own import own_classifier


@refusing_unknown("invalid_options")
def adapt(
    source: Any = None,
    target: Any = None,
    *,
    sources: Sequence[Any] | Mapping[str, Any] | None = None,
    dataset: Any = None,
    classifier: Any = None,
    prefit: bool = False,
    classes: Sequence[Any] | None = None,
    pixel_mean: Sequence[float] | None = None,
    pixel_std: Sequence[float] | None = None,
    labels: Any = None,
    target_labels: Any = None,
    target_labeled: Any = None,
    audit: Audit | str | os.PathLike[str] | None = None,
    metadata: Any = None,
    target_metadata: Any = None,
    name: str | None = None,
    progress: ProgressCallback | None = None,
    settings: Settings | None = None,
    method: MethodName = "auto",
    estimator: AnyEstimatorName | None = None,
    assume: Assumption | None = None,
    learner: LearnerName | Mapping[str, Any] = "auto",
    ratio: float | None = None,
    beta: float = 0.1,
    effort: float = 1,
    time_budget: float | None = None,
    folds: int | None = None,
    seed: int = 0,
    target_labeled_sampling: Literal["unknown", "random"] = "unknown",
    target_prior: Mapping[str, float] | None = None,
    costs: Costs | None = None,
    coverage: float | None = None,
    by: str | None = None,
    reference: bool = True,
    keep_inputs: bool = False,
    gamma: float | None = None,
    alpha: float | None = None,
    strength: float | None = None,
    kind: Kind | None = None,
    label_column: str | None = None,
    label_type: Literal["auto", "string"] = "auto",
    label_kind: LabelKind | None = None,
    class_order: Sequence[Any] | None = None,
    id_column: str | None = None,
    group_column: str | None = None,
    domain_column: str | None = None,
    ignore_columns: Sequence[str] | None = None,
    column_types: Mapping[str, ColumnType] | None = None,
    decimal: Literal[".", ","] | None = None,
    delimiter: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
    score_type: ScoreType | None = None,
    score_columns: Sequence[str] | None = None,
    positive_class: str | int | None = None,
    confidence_column: str | None = None,
    missing_labels: Sequence[Any] | str | int | None = None,
    first_index: int | None = None,
) -> Adaptation:
    """Estimate a target's class proportions, and adapt a classifier to them.

    Parameters
    ----------
    source : path, array, data frame, list of records, (rows, labels) tuple, or Model
        Labelled rows. An array is (rows, features), or (rows, height, width[, channels]) for pictures.
        A `Model` is estimated again for the new target, with no training.
    target : the same kinds of data, optional
        The rows to adapt to. Give either this or `target_prior`.
    sources : list, or dict by name, of the same kinds of data, optional
        In place of `source`: one for each site or period. Each holds its own labels, and is a domain.
    dataset : the same kinds of data, optional
        In place of `source` and `target`: its rows with a label are the source, and the others the target.
    classifier : estimator, torch module, path of an ONNX graph, or name of a hub's model, optional
        Your own, in place of `learner`. An estimator or a module is cloned and cross-fitted.
    prefit : bool
        Use the estimator or the module as it is. The source must then be rows that it was not trained on.
    classes : list, optional
        The labels that a fitted classifier's outputs stand for, in order. By default its own, or else sorted.
    pixel_mean, pixel_std : list of float, optional
        For a graph that takes (pixel / 255 − mean) / std.
    labels, target_labels : array-like of shape (rows,), optional
        For rows that do not hold their own labels. The target's only ever score the result.
    target_labeled : the same kinds of data, optional
        A few labelled target rows to learn from.
    audit : Audit, or the path of a saved one, optional
        An audit of this target. Its labels set the proportions and the calibration, and train the model.
    metadata, target_metadata : path or data frame, optional
        A table about an archive's pictures, with a row for each path.
    name : str, optional
        For the report, which also shows the files' names and the date.
    progress : callable, optional
        Called with the name of a stage and the share of the job that is done.
    settings : Settings, optional
        Limits and the device. The default comes from the REPRIOR_* variables.
    method : str
        `auto`, `als`, `reweight`, `posthoc`, `cbst` or `none`; for other shifts `covariate`, `one-step`, `diw`,
        `dann`, and for a number `mechanism`.
    estimator : str, optional
        Of the proportions: `auto`, `bbse`, `bbse-soft`, `rlls`, `mlls`, `kdey` or `matching`.
        With `covariate`, of the density ratio: `kmm`, `ulsif`, `rulsif` or `classifier`.
    assume : {"auto", "label_shift", "covariate_shift"}, optional
        Correct as far as the evidence goes, in full, or not at all. The default is `auto`.
    learner : str or dict
        A name such as `linear` or `trees`, or `{"name": "pretrained", "encoder": ..., "finetune": True}`.
    ratio, beta : float
        The share of the target to pseudo-label, and the penalty that keeps those rows' weights near 1.
    effort : float
        Scales training steps and trees, from 0.05 to 20.
    time_budget : float, optional
        Seconds. The job lowers `effort` to end in them, and `result.time_budget` has what it chose.
    folds, seed : int
        Of the cross-fit.
    target_labeled_sampling : {"unknown", "random"}
        With `random`, the class counts of `target_labeled` inform the proportions.
    target_prior : dict of class to float, optional
        Known proportions, in place of a target.
    costs : dict, optional
        `{true class: {predicted class: cost}}`. Labels then minimise the expected cost.
    coverage : float, optional
        Such as 0.9. Each row then also gets a set of classes, which holds its true class that often.
    by : str, optional
        A target column. Each of its values gets its own proportions.
    reference, keep_inputs : bool
        Whether the model keeps its source's held-out scores, and some prepared source rows. Streams and later
        estimates need the first, and streams that train a head the second.
    gamma, alpha, strength : float, optional
        For `covariate`, `rulsif` and `dann`: the power that flattens the weights, the target's share in the
        denominator, and the weight of the domain loss.
    kind : {"table", "array", "images", "scores"}, optional
        Found from the data, except for `scores`. This and all below say how to read the source, or with a `Model` the
        target.
    label_column, id_column, group_column : str, optional
        The columns with each row's class (default `label`), its name, and its group, such as a patient.
    domain_column : str, optional
        The column with each source row's site or period. With three or more, the job runs a backtest.
    label_type : {"auto", "string"}
        `string` keeps `3` and `3.0` apart.
    label_kind : {"class", "ordinal", "number"}, optional
        Grades and numbers get a smooth estimate and `result.target_distribution`, and numbers get predicted values.
    class_order : list, optional
        The grades from lowest to highest. Those that are numbers need none.
    ignore_columns, column_types : list and dict, optional
        Columns to leave out, and types in place of the inferred ones: `number`, `category`, `text`, `date`, `vector`
        or `picture`.
    decimal, delimiter, header_row, sheet, first_index : optional
        For a file that leaves them open.
    score_type, score_columns, positive_class : optional
        With `kind="scores"`: `probability`, `logit` or `label`; their columns; the class that a single one speaks for.
    confidence_column : str, optional
        With predicted labels: a number or a word that says how sure the labeller was.
    missing_labels : list, optional
        Labels that mean "not labelled", such as -1.

    Returns
    -------
    Adaptation
        The result, the adapted model, the target's predictions and the source's weights.

    Raises
    ------
    InvalidInputError
        If the data or the options cannot be used. The message names the cause.

    Examples
    --------
    >>> adapted = reprior.adapt(X, X_target, labels=y, learner="linear")
    >>> round(adapted.result.target_prior["sick"], 1)
    0.4
    """
    reading, options = options_from(locals(), ReadOptions), options_from(locals(), JobOptions)
    settings = settings or Settings()
    own = None
    fields = {"classes": None if classes is None else list(map(cell_text, classes))}
    naming = options_from(
        locals() | fields | {"score_type": None if kind == "scores" else score_type}, ClassifierOptions
    )
    if classifier is not None:
        own = own_classifier(classifier, prefit, naming, settings)
    elif prefit or naming.model_dump(exclude={"score_type"}, exclude_defaults=True):
        raise InvalidInputError(
            "invalid_options", "`prefit`, `classes`, `pixel_mean` and `pixel_std` need a `classifier`."
        )
    model = source if isinstance(source, Model) else None
    takes_tensors = (own is not None and own.estimator is not None) or (model is not None and model.takes_tensors)

    def read(
        rows: Any, labels: Any, metadata: Any, fields: ReadOptions | None, like: ReadOptions | None = None
    ) -> Dataset:
        if isinstance(rows, Dataset):
            return rows
        rows, *beside = rows if isinstance(rows, tuple) and len(rows) in (2, 3) and labels is None else (rows, labels)
        flat = flattened(rows) if takes_tensors else rows
        data = read_dataset((flat, *beside), fields, source=like, settings=settings, metadata=metadata)
        data.given = data.given if flat is rows else np.asarray(rows)
        return data

    if dataset is not None:
        check_one_dataset(source, sources, target, target_labels)
        source, target = split_by_label(read(dataset, labels, metadata, reading))
    elif sources is not None:
        check_one_source(source)
        source = join_sources({site: read(rows, None, None, reading) for site, rows in named_sources(sources).items()})
    elif source is None:
        raise InvalidInputError(
            "source_or_model", "A job needs a `source`, which may be a model, `sources` or a `dataset`."
        )
    else:
        source = None if model else read(source, labels, metadata, reading)
    # With a model, the target is the only file that the fields can be about.
    of_target = (reading, model.manifest.read_options) if model else (None, source.settled_options)
    target = None if target is None else read(target, target_labels, target_metadata, *of_target)
    parts = {"source": source, "target": target} if dataset is None else {"dataset": source}
    heading = Heading(name=name, files={role: part.name for role, part in parts.items() if part and part.name})
    adapted = run_job(
        source,
        target,
        options,
        settings,
        model=model,
        classifier=own,
        target_labeled=None if target_labeled is None else read(target_labeled, None, None, *of_target),
        audit=None if audit is None else audit.state if isinstance(audit, Audit) else read_audit(audit),
        progress=progress,
    )
    return replace(adapted, heading=heading)
