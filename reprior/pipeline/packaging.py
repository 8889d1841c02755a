"""Write a classifier, with all its members, as one artifact."""

from functools import partial

import numpy as np
import safetensors.numpy

from reprior.artifact.graph import Graph
from reprior.artifact.manifest import FORMAT_VERSIONS, Manifest
from reprior.artifact.package import Artifact
from reprior.artifact.reference import Reference
from reprior.artifact.values import emit_values
from reprior.artifact.wrapped import wrapped_fits
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.summaries import by_class
from reprior.core.decisions import LEAST_PRIOR, log_weights
from reprior.features.columns import CategoryFeature
from reprior.features.schema import Schema, TableSchema
from reprior.io.dataset import Dataset
from reprior.learners.base import Learner, Params
from reprior.learners.regression.base import ValueLearner
from reprior.learners.views.plain import View
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.numerics.thinning import subsample_by_class
from reprior.pipeline.predicted_values import ValueModel
from reprior.training.checkpoints import named_arrays
from reprior.training.ensemble import Classifier

# An artifact's reference keeps at most this many rows and this many scores, and fewer rows if it keeps their inputs.
REFERENCE_ROWS = 100_000
REFERENCE_CELLS = 2_000_000
INPUT_ROWS = 5_000
# Whatever those bounds, it has room for this many rows of each class.
ROWS_PER_CLASS = 20


def package(
    run: TrainingRun,
    outcome: Outcome,
    outputs: ClassifierOutputs,
    source: Dataset,
    value_model: ValueModel | None,
    prior: np.ndarray,
) -> Artifact:
    """`prior` holds the proportions that the model is to assume."""
    emitter = _Emitter(run)
    graph = emitter.graph
    logits = emitter.logits(outcome.classifier, log_weights(prior.clip(LEAST_PRIOR), outputs.prior))
    nodes = {"logits": logits, "probabilities": graph.op("Softmax", logits, axis=1)}
    if value_model and run.scale:
        nodes["offsets"] = emitter.offsets(value_model)
        nodes["values"] = emit_values(graph, run.scale, nodes["probabilities"], nodes["offsets"])
    if run.options.reference:
        nodes["fold_logits"] = emitter.fold_logits(outcome.ensemble.unadapted)
        nodes["representation"] = emitter.view(run.plan.representation)

    wrapped = run.plan.wrap(list(wrapped_fits(graph.inputs).values())) if run.plan.wrap else None
    return Artifact(
        _manifest(run, outcome.classifier, outputs, source, prior),
        graph.finish(**nodes),
        _network_weights(outcome.classifier),
        run.plan.tokenizer.to_str().encode() if run.plan.tokenizer else None,
        _reference(run, outputs).to_bytes() if run.options.reference else None,
        wrapped,
    )


def _manifest(
    run: TrainingRun, classifier: Classifier, outputs: ClassifierOutputs, source: Dataset, prior: np.ndarray
) -> Manifest:
    has_leaves = any(member.learner.reflects_single_rows for member, _ in classifier.used_members)
    return Manifest(
        format_version=FORMAT_VERSIONS[-1],
        classifier=run.plan.classifier,
        fingerprints=outputs.fingerprints,
        classes=run.classes,
        label_scale=run.scale,
        input=run.plan.schema,
        source_kind=source.kind,
        source_prior=by_class(run.classes, outputs.source_prior),
        prior=by_class(run.classes, prior),
        domain_lessons=run.domain_findings.lessons,
        has_named_groups=source.groups is not None,
        has_reference=run.options.reference,
        learners=classifier.learner_names,
        options=run.options.model_dump(mode="json"),
        read_options=source.settled_options,
        derives_from_single_rows=run.options.reference or _has_categories(run.plan.schema) or has_leaves,
    )


def _has_categories(schema: Schema) -> bool:
    return isinstance(schema, TableSchema) and any(isinstance(feature, CategoryFeature) for feature in schema.features)


def _network_weights(classifier: Classifier) -> bytes | None:
    """The torch members' weights as safetensors, for users who want them outside the graph."""
    arrays: Params = {}
    for position, (member, _) in enumerate(classifier.used_members):
        if member.learner.uses_torch:
            arrays |= named_arrays(member.served.fits, f"{position}.{member.learner.name}.")
    return safetensors.numpy.save(arrays) if arrays else None


def _reference(run: TrainingRun, outputs: ClassifierOutputs) -> Reference:
    """A sample of the source's held-out scores, which streams and later estimates compare a target with."""
    scores = outputs.best_scores
    fewest = ROWS_PER_CLASS * len(run.classes)
    most = np.clip(REFERENCE_CELLS // len(run.classes), fewest, REFERENCE_ROWS)
    keeps_inputs = run.plan.is_embedding or run.options.keep_inputs
    if keeps_inputs:
        most = min(most, max(INPUT_ROWS, fewest))
    typical = np.flatnonzero(scores.weights > 0)
    kept, weights = subsample_by_class(scores.labels[typical], scores.weights[typical], most)
    rows = typical[kept]
    features = run.trainer.views[run.plan.representation]
    return Reference(
        scores.source[rows],
        scores.labels[rows],
        weights,
        None if scores.groups is None else scores.groups[rows],
        features[run.source.rows[rows]] if keeps_inputs else None,
        vars(outputs.inputs.profile) if outputs.inputs else {},
        np.c_[outputs.numbers.labels, outputs.numbers.source_offsets][rows] if outputs.numbers else None,
    )


class _Emitter:
    """Each view and each fit enters the graph once, however many outputs use it."""

    def __init__(self, run: TrainingRun) -> None:
        self.graph = Graph()
        self._codes = run.trainer.codes
        schema = run.plan.schema
        # Every input of the schema is declared, also one that no remaining member reads.
        for name, blank in schema.blank_row().items():
            is_sparse = name in ("columns", "values")
            self.graph.input(name, blank.dtype.type, ["entries"] if is_sparse else blank.shape[1:])
        if isinstance(schema, TableSchema):
            for position in range(len(schema.texts)):
                self.graph.input(f"tokens_{position}", np.int64, [f"tokens_{position}_length"])

    def view(self, view: View) -> str:
        return self.graph.once(view, partial(view.emit, self.graph))

    def logits(self, classifier: Classifier, shift: np.ndarray) -> str:
        terms = []
        for member, scale in classifier.used_members:
            fits = member.served.fits
            terms += [(member.learner, params, scale / len(fits)) for params in fits]
        return self._sum(terms, classifier.calibration.bias + shift)

    def fold_logits(self, classifier: Classifier) -> str:
        """(rows, folds, K): each fold's own logits."""
        voters = classifier.used_members
        by_fold = []
        for fold in range(len(voters[0][0].fits)):
            terms = [(member.learner, member.fits[fold], scale) for member, scale in voters]
            by_fold.append(self._sum(terms, classifier.calibration.bias))
        return self.graph.op("Concat", *(self.graph.op("Unsqueeze", total, [1]) for total in by_fold), axis=1)

    def offsets(self, value_model: ValueModel) -> str:
        """(rows, 1): the regression's share of its gap from the mean over the bins."""
        graph = self.graph
        member = value_model.classifier.members[0]
        learner = member.learner
        assert isinstance(learner, ValueLearner)
        x = self.view(learner.view)
        total = graph.op("Sum", *(learner.emit_values(params, graph, x) for params in member.fits))
        probabilities = graph.op("Softmax", self.logits(value_model.classifier, np.zeros(len(self._codes))), axis=1)
        binned = graph.op("MatMul", probabilities, np.sort(learner.positions)[:, None] - learner.origin)
        regressed = graph.op("Div", total, float(len(member.fits)))
        return graph.op("Mul", graph.op("Sub", regressed, binned), value_model.regression_share)

    def _fit(self, learner: Learner, params: Params) -> str:
        key = ("logits", id(params))
        return self.graph.once(key, lambda: learner.emit(params, self.graph, self.view(learner.view)))

    def _sum(self, terms: list[tuple[Learner, Params, float]], bias: np.ndarray) -> str:
        """The scaled sum of these fits' logits, with the classes put back in the job's order."""
        scaled = [self.graph.op("Mul", self._fit(learner, params), scale) for learner, params, scale in terms]
        in_class_order = self.graph.op("Gather", self.graph.op("Sum", *scaled), self._codes, axis=1)
        return self.graph.op("Add", in_class_order, bias)
