"""One job in this process."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reprior.artifact.model import Model
from reprior.audit.audit import Audit, read_audit
from reprior.core.audits import AuditState
from reprior.core.classifiers import ClassifierOptions
from reprior.core.domains import named_sources
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import options_from, takes_fields
from reprior.core.naming import Heading
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.core.terminal import ProgressCallback
from reprior.io.dataset import Dataset
from reprior.io.formats.arrays import flattened
from reprior.io.joining import join_sources
from reprior.io.reading import read_dataset
from reprior.io.splitting import split_by_label
from reprior.io.table import cell_text
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.running import run_job
from reprior.pipeline.validation import check_one_dataset, check_one_source
from reprior.wrapping.own import OwnClassifier, own_classifier


@takes_fields(JobOptions, ReadOptions)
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
    **fields: Any,
) -> Adaptation:
    """Estimate a target's class proportions, and adapt a classifier to them.

    The keywords also include a job's options and the upload fields. Those fields say how to read the source, or with a
    `Model` the target.

    Parameters
    ----------
    source : path, array, data frame, list of records, (rows, labels) tuple, or Model
        Labelled rows. An array is (rows, features), or (rows, height, width[, channels]) for pictures.
        A path may be a folder of parts or of pictures, a glob, or an `s3://` address. A frame may be a polars
        `LazyFrame`, a DuckDB result, or any other Arrow stream.
        A `Model` is estimated again for the new target, with no training.
    target : the same kinds of data, optional
        The rows to adapt to. Give either this or `target_prior`.
    sources : list, or dict by name, of the same kinds of data, optional
        In place of `source`: one for each site or period. Each holds its own labels, and is a domain.
    dataset : the same kinds of data, optional
        In place of `source` and `target`: its rows with a label are the source, and the others the target.
    classifier : estimator, torch module, path of an ONNX graph, or name of a hub's model, optional
        Your own, in place of `learner`. An estimator or a module is cloned and cross-fitted. A file reaches it as a
        pandas frame. A module takes arrays of any shape, and trains with AdamW for 20 epochs times `effort`. For an
        archive of pictures, export the module and give the graph.
    prefit : bool
        Use the estimator or the module as it is, but for calibration: one rising function of each probability, and a
        bias for each class. The source must then be rows that it was not trained on.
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
    reading = options_from(fields, ReadOptions)
    options = options_from(fields, JobOptions)
    settings = settings or Settings()
    described = {
        "classes": None if classes is None else [cell_text(name) for name in classes],
        "pixel_mean": pixel_mean,
        "pixel_std": pixel_std,
        "score_type": None if reading.kind == "scores" else reading.score_type,
    }
    own = _own_classifier(classifier, prefit, options_from(described, ClassifierOptions), settings)
    model = source if isinstance(source, Model) else None
    takes_tensors = (own is not None and own.estimator is not None) or (model is not None and model.takes_tensors)
    reader = _Reader(settings, takes_tensors)

    if dataset is not None:
        check_one_dataset(source, sources, target, target_labels)
        source, target = split_by_label(reader.read(dataset, reading, labels, metadata))
    elif sources is not None:
        check_one_source(source)
        source = join_sources({site: reader.read(rows, reading) for site, rows in named_sources(sources).items()})
    elif source is None:
        raise InvalidInputError(
            "source_or_model", "A job needs a `source`, which may be a model, `sources` or a `dataset`."
        )
    else:
        source = None if model else reader.read(source, reading, labels, metadata)

    # With a model, the target is the only file that the upload fields can be about.
    target_reading = reading if model else None
    reader = replace(reader, source_options=model.manifest.read_options if model else source.settled_options)
    if target is not None:
        target = reader.read(target, target_reading, target_labels, target_metadata)
    if target_labeled is not None:
        target_labeled = reader.read(target_labeled, target_reading)

    adapted = run_job(
        source,
        target,
        options,
        settings,
        model=model,
        classifier=own,
        target_labeled=target_labeled,
        audit=_audit_state(audit),
        progress=progress,
    )
    parts = {"source": source, "target": target} if dataset is None else {"dataset": source}
    files = {role: part.name for role, part in parts.items() if part and part.name}
    return replace(adapted, heading=Heading(name=name, files=files))


@dataclass(frozen=True)
class _Reader:
    settings: Settings
    # A user's own estimator or module gets its rows in the shape that they came in.
    takes_tensors: bool
    source_options: ReadOptions | None = None

    def read(self, rows: Any, options: ReadOptions | None, labels: Any = None, metadata: Any = None) -> Dataset:
        if isinstance(rows, Dataset):
            return rows
        beside = [labels]
        if labels is None and isinstance(rows, tuple) and len(rows) in (2, 3):
            rows, *beside = rows
        flat = flattened(rows) if self.takes_tensors else rows
        dataset = read_dataset(
            (flat, *beside), options, source=self.source_options, settings=self.settings, metadata=metadata
        )
        if flat is not rows:
            dataset.given = np.asarray(rows)
        return dataset


def _own_classifier(
    classifier: Any, prefit: bool, options: ClassifierOptions, settings: Settings
) -> OwnClassifier | None:
    if classifier is not None:
        return own_classifier(classifier, prefit, options, settings)
    if prefit or options.model_dump(exclude={"score_type"}, exclude_defaults=True):
        raise InvalidInputError(
            "invalid_options", "`prefit`, `classes`, `pixel_mean` and `pixel_std` need a `classifier`."
        )
    return None


def _audit_state(audit: Audit | str | os.PathLike[str] | None) -> AuditState | None:
    if audit is None:
        return None
    return audit.state if isinstance(audit, Audit) else read_audit(audit)
