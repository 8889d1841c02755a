"""An adapted model, run from its artifact with onnxruntime."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from reprior.artifact.graph import Graph
from reprior.artifact.manifest import Manifest
from reprior.artifact.package import Artifact, File, read_artifact, write_artifact
from reprior.artifact.reference import Reference
from reprior.artifact.runner import GraphRunner
from reprior.artifact.sets import SetPredictor, Sets
from reprior.artifact.values import emit_values
from reprior.core.decisions import LEAST_PRIOR, cost_matrix, decide, log_weights, predicted_values, prior_vector
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.options import Costs
from reprior.core.ordered import check_decisions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.instances import read_instances
from reprior.features.schema import ArraySchema, ScoresSchema
from reprior.features.tensors import BATCH_ROWS
from reprior.io.dataset import Dataset
from reprior.io.formats.arrays import as_array, flattened
from reprior.io.reading import read_dataset
from reprior.io.table import Table


@dataclass(frozen=True)
class Prediction:
    """`labels` has one class for each row, and `probabilities` is (rows, classes), in the order of `classes`."""

    classes: list[str]
    labels: list[str]
    probabilities: np.ndarray  # (rows, classes)
    warnings: list[Notice]
    sets: Sets | None = field(default=None, kw_only=True)  # with `coverage`: the classes that each row may have
    values: np.ndarray | None = field(default=None, kw_only=True)  # (rows,), for a label that is a number


@dataclass(frozen=True)
class Scored:
    """All that the graph gives for some rows."""

    logits: np.ndarray  # (rows, K), for the model's prior
    fold_logits: np.ndarray  # (folds, rows, K), for the source's prior. Each fold's are like the reference's
    representation: np.ndarray  # (rows, d): the prepared columns, picture features, or an encoder's embedding
    warnings: list[Notice]
    offsets: np.ndarray | None = None  # (rows,), for a number: a value, less the mean over the bins


class Model:
    """An adapted classifier. It comes from `reprior.adapt` or `reprior.load`, and runs without torch.

    Attributes
    ----------
    classes : list of str
        The order of the probabilities' columns.
    manifest : Manifest
        Its inputs, the proportions that it assumes, and the job that made it.

    Examples
    --------
    >>> model.classes
    ['sick', 'well']
    """

    def __init__(self, artifact: Artifact, settings: Settings | None = None) -> None:
        self.manifest = artifact.manifest
        self.classes = artifact.manifest.classes
        self._artifact = artifact
        self._settings = settings or Settings()
        self._runner = GraphRunner(artifact)

    def __getstate__(self) -> dict[str, Any]:
        """For copies and parallel jobs. A running graph cannot be copied, and is opened again when it is needed."""
        return {"artifact": self._artifact, "settings": self._settings}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A model that was pickled with its attributes as they stand has the same two, with underscores.
        Model.__init__(self, *(state.get(name) or state[f"_{name}"] for name in ("artifact", "settings")))

    @property
    def takes_tensors(self) -> bool:
        """Whether a row may be an array of any shape, which a user's own network gets as such."""
        return self.manifest.classifier is not None and isinstance(self.manifest.input, ArraySchema)

    def save(self, file: File) -> None:
        """Write the artifact, a zip that `reprior.load` opens, to a path or a binary file."""
        write_artifact(self._artifact, file)

    def predict(
        self,
        rows: Any,
        target_prior: Mapping[str, float] | None = None,
        costs: Costs | None = None,
        *,
        coverage: float | None = None,
    ) -> Prediction:
        """Give each row its probabilities and its label.

        Parameters
        ----------
        rows : path, array, data frame or list of instances
            In the form of the source's rows.
        target_prior : dict of class to float, optional
            Other proportions than the model's own.
        costs : dict, optional
            `{true class: {predicted class: cost}}`, in place of the model's own.
        coverage : float, optional
            Such as 0.9: also give `sets` of classes, which hold the true one that often. The default is the job's.

        Returns
        -------
        Prediction
            `labels`, `probabilities` of shape (rows, classes), `warnings` about how the rows were read, and for a
            label that is a number, `values`.

        Examples
        --------
        >>> model.predict([[0, 0], [5, 5]]).labels
        ['well', 'sick']
        """
        check_decisions(self.manifest.number_scale is not None, costs, coverage)
        dataset = self.read(rows)
        shift, notices = self._row_shifts(dataset, target_prior)
        coverage = self.manifest.coverage if coverage is None else coverage
        if coverage is not None and not self.manifest.has_reference:
            raise no_reference()
        outputs, warnings = self._run(dataset, *["fold_logits"] * (coverage is not None))
        prediction = self._prediction(outputs, shift, costs, warnings + notices)
        if coverage is None:
            return prediction
        sets, doubts = self.sets_of(dataset, outputs["fold_logits"].mean(axis=1), coverage, target_prior)
        return replace(prediction, sets=sets, warnings=prediction.warnings + doubts)

    def predict_features(
        self, features: np.ndarray, target_prior: Mapping[str, float] | None = None, costs: Costs | None = None
    ) -> Prediction:
        """For rows that are already the graph's `features`. They get the overall prior, not a segment's."""
        check_decisions(self.manifest.number_scale is not None, costs, None)
        shift = 0 if target_prior is None else self.log_shift(prior_vector(target_prior, self.classes))
        batches = ({"features": features[start : start + BATCH_ROWS]} for start in range(0, len(features), BATCH_ROWS))
        parts = zip(*(self._runner.run_batch(self._runner.served, batch) for batch in batches), strict=True)
        return self._prediction(
            dict(zip(self._runner.served, map(np.concatenate, parts), strict=True)), shift, costs, []
        )

    def outputs(self, rows: Any) -> Scored:
        """Run the whole graph, for an estimator or a stream to work on.

        Parameters
        ----------
        rows : path, array, data frame or list of instances

        Returns
        -------
        Scored
            `logits` (rows, classes), `fold_logits` (folds, rows, classes) and `representation` (rows, width).

        Examples
        --------
        >>> model.outputs(X_target).fold_logits.shape
        (5, 500, 2)
        """
        if not self.manifest.has_reference:
            raise no_reference()
        outputs, warnings = self._run(self.read(rows), "fold_logits", "representation")
        folds = outputs["fold_logits"].transpose(1, 0, 2)
        offsets = outputs.get("offsets")
        return Scored(
            outputs["logits"], folds, outputs["representation"], warnings, None if offsets is None else offsets[:, 0]
        )

    score = outputs  # Its earlier name.

    def read(self, rows: Any, options: ReadOptions | None = None, metadata: Any = None) -> Dataset:
        """The rows, read as the source was."""
        schema = self.manifest.input
        source = self.manifest.read_options
        if self.takes_tensors:
            rows = flattened(as_array(rows) if isinstance(rows, list) and rows else rows)
        if isinstance(rows, np.ndarray) and isinstance(schema, ScoresSchema):
            rows = rows.tolist()
        if isinstance(rows, list):
            dataset = read_instances(rows, schema, self._settings)
            if isinstance(dataset.content, Table):
                dataset.content.source_decimal = source.decimal
            return dataset
        source = source.model_copy(update={"kind": source.kind or self.manifest.source_kind})
        return read_dataset(rows, options, source=source, settings=self._settings, metadata=metadata)

    @cached_property
    def reference(self) -> Reference:
        """The held-out scores of its source's rows."""
        if self._artifact.reference is None:
            raise no_reference()
        return Reference.from_bytes(self._artifact.reference, len(self.classes), bool(self.manifest.number_scale))

    def revised(
        self,
        prior: np.ndarray,
        head: np.ndarray | None = None,
        temperature: float = 1,
        offset: float = 0,
        **fields: Any,
    ) -> "Model":
        """The same model for another prior, with other `fields` in its manifest.

        A `temperature` above 1 makes it less sure. An `offset` for a number's values replaces any earlier one.
        With a `head`, the logits become [mean of `fold_logits`, `representation` if it has rows for that, 1] @ head.
        """
        graph, outputs = Graph.reopen(self._artifact.graph)
        if temperature != 1:
            # Only what a row says of its class is scaled, and not the prior.
            evidence = graph.op(
                "Mul", graph.op("Add", outputs["logits"], self.log_shift(np.ones(len(prior)))), 1 / temperature
            )
            logits = graph.op("Add", evidence, np.log(prior.clip(LEAST_PRIOR)))
        elif head is None:
            logits = graph.op("Add", outputs["logits"], self.log_shift(prior.clip(LEAST_PRIOR)))
        else:
            x = graph.op("ReduceMean", outputs["fold_logits"], [1], keepdims=0)
            x = graph.op("Concat", x, outputs["representation"], axis=1) if len(head) > len(prior) + 1 else x
            logits = graph.op("Gemm", x, head[:-1], head[-1])
        outputs |= {"logits": logits, "probabilities": graph.op("Softmax", logits, axis=1)}
        fields = {
            "prior": dict(zip(self.classes, prior.tolist(), strict=True)),
            "by": None,
            "segment_priors": {},
            "estimate": None,
            "value_offset": offset,
        } | fields
        manifest = Manifest.model_validate(dict(self.manifest) | fields)
        if scale := manifest.number_scale:
            outputs["offsets"] = graph.op("Add", outputs["offsets"], float(offset - self.manifest.value_offset))
            outputs["values"] = emit_values(graph, scale, outputs["probabilities"], outputs["offsets"])
        data = graph.finish(**outputs)
        reference = self._artifact.reference if manifest.has_reference else None
        return Model(replace(self._artifact, manifest=manifest, graph=data, reference=reference), self._settings)

    def log_shift(self, prior: np.ndarray) -> np.ndarray:
        """What moves the logits from the model's prior to this one."""
        return log_weights(prior, np.array([self.manifest.prior[name] for name in self.classes]))

    def check(self) -> None:
        """Raise if the parts of the artifact do not fit together."""
        self._runner.check()
        if self.manifest.has_reference:
            _ = self.reference

    def sets_of(
        self, dataset: Dataset, logits: np.ndarray, coverage: float, target_prior: Mapping[str, float] | None = None
    ) -> tuple[Sets, list[Notice]]:
        """`logits` are the mean of the rows' `fold_logits`. Each segment's sets hold their coverage by themselves."""
        predictor = self._set_predictor
        prior = predictor.prior if target_prior is None else prior_vector(target_prior, self.classes)
        members = predictor.members(logits, prior, coverage)
        segments = dataset.segments(self.manifest.by) if self.manifest.by and target_prior is None else None
        for name in self.manifest.segment_priors.keys() & set(() if segments is None else segments.unique()):
            rows = np.asarray(segments == name)
            own = predictor.vector(self.manifest.segment_priors[name])
            members[rows] = predictor.members(logits[rows], own, coverage)
        return predictor.named(members), predictor.warnings

    def with_fields(self, **fields: Any) -> "Model":
        """The same graph, with other values in its manifest."""
        manifest = Manifest.model_validate(dict(self.manifest) | fields)
        return Model(replace(self._artifact, manifest=manifest), self._settings)

    @cached_property
    def _set_predictor(self) -> SetPredictor:
        return SetPredictor(self.manifest, self.reference)

    def _run(self, dataset: Dataset, *more: str) -> tuple[dict[str, np.ndarray], list[Notice]]:
        outputs, warnings = self._runner.run(names := (*self._runner.served, *more), dataset)
        return dict(zip(names, outputs, strict=True)), warnings

    def _prediction(
        self, outputs: dict[str, np.ndarray], shift: np.ndarray | float, costs: Costs | None, warnings: list[Notice]
    ) -> Prediction:
        matrix = cost_matrix(self.manifest.costs if costs is None else costs, self.classes)
        probabilities = softmax(outputs["logits"].astype(float) + shift, axis=1)
        scale = self.manifest.number_scale
        labels = [self.classes[k] for k in decide(probabilities, matrix).tolist()]
        values = predicted_values(scale, probabilities, outputs["offsets"][:, 0]) if scale else None
        return Prediction(self.classes, labels, probabilities, warnings, values=values)

    def _row_shifts(self, dataset: Dataset, prior: Mapping[str, float] | None) -> tuple[np.ndarray, list[Notice]]:
        if prior is not None:
            return self.log_shift(prior_vector(prior, self.classes)), []
        none = np.zeros(len(self.classes))
        by = self.manifest.by
        if by is None:
            return none, []
        if (segments := dataset.segments(by)) is None:
            message = f"The rows have no column {by!r}, so they get the overall prior and not their segment's."
            return none, [Notice(code="no_segment_column", message=message)]
        known = self.manifest.segment_priors
        values = segments.to_list()
        shifts = {
            value: self.log_shift(np.array([known[value][name] for name in self.classes]).clip(LEAST_PRIOR))
            for value in known.keys() & set(values)
        }
        new = sorted(set(values) - known.keys())
        notice = Notice(code="new_segments", message=f"{quoted(new)} in {by!r} are new, so they get the overall prior.")
        return np.array([shifts.get(value, none) for value in values]), [notice] if new else []


def no_reference() -> InvalidInputError:
    return InvalidInputError(
        "no_reference", "The model keeps no scores of its source. Run its job again, with `reference` left at true."
    )


def load(file: File, settings: Settings | None = None) -> Model:
    """Open an artifact. This needs neither torch nor a network.

    Parameters
    ----------
    file : path or binary file
        As `Model.save` or the service wrote it.
    settings : Settings, optional
        Limits on sizes. The default comes from the REPRIOR_* variables.

    Returns
    -------
    Model

    Examples
    --------
    >>> model.save("model.zip")
    >>> reprior.load("model.zip").classes
    ['sick', 'well']
    """
    settings = settings or Settings()
    return Model(read_artifact(file, settings), settings)
