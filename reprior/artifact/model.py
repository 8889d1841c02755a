"""An adapted model, run from its artifact with onnxruntime."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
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
from reprior.core.frames import collected
from reprior.core.options import Costs
from reprior.core.ordered import check_decisions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.cases import case_columns_of, empty_rows, empty_rows_notice
from reprior.features.instances import read_instances
from reprior.features.schema import ArraySchema, ScoresSchema
from reprior.io.dataset import Dataset
from reprior.io.formats.arrays import as_array, flattened
from reprior.io.reading import read_dataset
from reprior.io.table import Table

WEIGHTS_UNUSED = Notice(
    code="weights_unused",
    message="A stream counts each row once, whatever its weight_column says. For weighted shares, run a job.",
)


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
    fold_logits: np.ndarray  # (folds, rows, K), for the source's prior, and calibrated as the reference's are
    representation: np.ndarray  # (rows, d): the prepared columns, picture features, or an encoder's embedding
    warnings: list[Notice]
    offsets: np.ndarray | None = None  # (rows,), for a number: a value, less the mean over the bins
    empty_rows: list[int] = field(default_factory=list)  # those that are empty in every feature, and so no cases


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
        """A running graph cannot be copied or pickled, so it is left out and opened again when it is needed."""
        return {"artifact": self._artifact, "settings": self._settings}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Model.__init__(self, **state)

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
        shift, segment_warnings = self._row_shifts(dataset, target_prior)
        if coverage is None:
            coverage = self.manifest.coverage
        if coverage is None:
            outputs, warnings = self._runner.run(dataset)
            return self._prediction(outputs, shift, costs, warnings + segment_warnings)

        if not self.manifest.has_reference:
            raise no_reference()
        outputs, warnings = self._runner.run(dataset, "fold_logits")
        prediction = self._prediction(outputs, shift, costs, warnings + segment_warnings)
        sets, set_warnings = self.sets_of(dataset, outputs["fold_logits"].mean(axis=1), coverage, target_prior)
        return replace(prediction, sets=sets, warnings=prediction.warnings + set_warnings)

    def predict_features(
        self, features: np.ndarray, target_prior: Mapping[str, float] | None = None, costs: Costs | None = None
    ) -> Prediction:
        """Predict rows that are already the graph's `features`. They get the overall prior, not a segment's."""
        check_decisions(self.manifest.number_scale is not None, costs, None)
        shift = 0 if target_prior is None else self.log_shift(prior_vector(target_prior, self.classes))
        return self._prediction(self._runner.run_features(features), shift, costs, [])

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
        dataset = self.read(rows)
        outputs, warnings = self._runner.run(dataset, "fold_logits", "representation")
        if dataset.weights is not None:
            warnings = [*warnings, WEIGHTS_UNUSED]
        schema = self.manifest.input
        empty = empty_rows(dataset, case_columns_of(schema))
        if len(empty):
            warnings = [*warnings, empty_rows_notice(empty)]
        return Scored(
            logits=outputs["logits"],
            fold_logits=outputs["fold_logits"].transpose(1, 0, 2),
            representation=outputs["representation"],
            warnings=warnings,
            offsets=outputs["offsets"][:, 0] if "offsets" in outputs else None,
            empty_rows=empty.tolist(),
        )

    def read(self, rows: Any, options: ReadOptions | None = None, metadata: Any = None) -> Dataset:
        """The rows, read as the source was."""
        rows = collected(rows)
        schema = self.manifest.input
        source = self.manifest.read_options
        if self.takes_tensors:
            if isinstance(rows, list) and rows:
                rows = as_array(rows)
            rows = flattened(rows)
        if isinstance(rows, np.ndarray) and isinstance(schema, ScoresSchema):
            rows = rows.tolist()
        if isinstance(rows, list) or (isinstance(rows, Table) and options is None):
            dataset = read_instances(rows, schema, self._settings)
            if isinstance(dataset.content, Table):
                dataset.content.source_decimal = source.decimal
            return dataset
        source = source.model_copy(update={"kind": source.kind or self.manifest.source_kind})
        read = partial(read_dataset, rows, options, settings=self._settings, metadata=metadata)
        try:
            return read(source=source)
        except InvalidInputError as error:
            if error.code != "bad_weights":
                raise
        # A prediction has no use for weights. A job reads them again, and refuses them then.
        return read(source=source.model_copy(update={"weight_column": None}))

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
        outputs["logits"] = self._emit_revised_logits(graph, outputs, prior, head, temperature)
        outputs["probabilities"] = graph.op("Softmax", outputs["logits"], axis=1)
        defaults = {
            "prior": self.manifest.by_class(prior),
            "by": None,
            "segment_priors": {},
            "estimate": None,
            "value_offset": offset,
        }
        manifest = self._manifest_with(defaults | fields)
        if scale := manifest.number_scale:
            outputs["offsets"] = graph.op("Add", outputs["offsets"], float(offset - self.manifest.value_offset))
            outputs["values"] = emit_values(graph, scale, outputs["probabilities"], outputs["offsets"])
        reference = self._artifact.reference if manifest.has_reference else None
        artifact = replace(self._artifact, manifest=manifest, graph=graph.finish(**outputs), reference=reference)
        return Model(artifact, self._settings)

    def log_shift(self, prior: np.ndarray) -> np.ndarray:
        """What moves the logits from the model's prior to this one."""
        return log_weights(prior, self.manifest.in_class_order(self.manifest.prior))

    def check(self) -> None:
        """Raise if the parts of the artifact do not fit together."""
        self._runner.check()
        if self.manifest.has_reference:
            _ = self.reference  # Reading it checks it.

    def sets_of(
        self, dataset: Dataset, logits: np.ndarray, coverage: float, target_prior: Mapping[str, float] | None = None
    ) -> tuple[Sets, list[Notice]]:
        """`logits` are the mean of the rows' `fold_logits`. Each segment's sets hold their coverage by themselves."""
        predictor = self._set_predictor
        prior = predictor.prior if target_prior is None else prior_vector(target_prior, self.classes)
        members = predictor.members(logits, prior, coverage)
        segments = dataset.segments(self.manifest.by) if self.manifest.by and target_prior is None else None
        if segments is not None:
            for name, segment_prior in self._segment_priors(segments.unique()).items():
                rows = np.asarray(segments == name)
                members[rows] = predictor.members(logits[rows], segment_prior, coverage)
        return predictor.named(members), predictor.warnings

    def with_fields(self, **fields: Any) -> "Model":
        """The same graph, with other values in its manifest."""
        return Model(replace(self._artifact, manifest=self._manifest_with(fields)), self._settings)

    @cached_property
    def _set_predictor(self) -> SetPredictor:
        return SetPredictor(self.manifest, self.reference)

    def _manifest_with(self, fields: dict[str, Any]) -> Manifest:
        return Manifest.model_validate(dict(self.manifest) | fields)

    def _emit_revised_logits(
        self, graph: Graph, outputs: dict[str, str], prior: np.ndarray, head: np.ndarray | None, temperature: float
    ) -> str:
        prior = prior.clip(LEAST_PRIOR)
        if temperature != 1:
            # Only what a row says of its class is scaled, and not the prior.
            log_likelihoods = graph.op("Add", outputs["logits"], self.log_shift(np.ones(len(prior))))
            return graph.op("Add", graph.op("Mul", log_likelihoods, 1 / temperature), np.log(prior))
        if head is None:
            return graph.op("Add", outputs["logits"], self.log_shift(prior))
        inputs = graph.op("ReduceMean", outputs["fold_logits"], [1], keepdims=0)
        if len(head) > len(prior) + 1:
            inputs = graph.op("Concat", inputs, outputs["representation"], axis=1)
        return graph.op("Gemm", inputs, head[:-1], head[-1])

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
        """What to add to the logits: (K,) for one prior, or (rows, K) where each segment has its own."""
        if prior is not None:
            return self.log_shift(prior_vector(prior, self.classes)), []
        no_shift = np.zeros(len(self.classes))
        by = self.manifest.by
        if by is None:
            return no_shift, []
        segments = dataset.segments(by)
        if segments is None:
            message = f"The rows have no column {by!r}, so they get the overall prior and not their segment's."
            return no_shift, [Notice(code="no_segment_column", message=message)]

        names = segments.to_list()
        shifts = {name: self.log_shift(own.clip(LEAST_PRIOR)) for name, own in self._segment_priors(names).items()}
        warnings = []
        if new := sorted(set(names) - shifts.keys()):
            message = f"{quoted(new)} in {by!r} are new, so they get the overall prior."
            warnings.append(Notice(code="new_segments", message=message))
        return np.array([shifts.get(name, no_shift) for name in names]), warnings

    def _segment_priors(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        """The priors of those of these segments that the model knows."""
        known = self.manifest.segment_priors
        return {name: self.manifest.in_class_order(known[name]) for name in known.keys() & set(names)}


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
