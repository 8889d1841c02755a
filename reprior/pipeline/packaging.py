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
from reprior.assessment.priors import by_class
from reprior.core.decisions import LEAST_PRIOR, log_weights
from reprior.features.columns import CategoryFeature
from reprior.features.schema import TableSchema
from reprior.io.dataset import Dataset
from reprior.learners.base import Learner, Params
from reprior.learners.views.plain import View
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.numerics.thinning import thin_out
from reprior.pipeline.valuation import Valuation, regression_of
from reprior.training.ensemble import Classifier
from reprior.training.trainer import Member, named_arrays

# They bound an artifact's reference: its rows, its scores, and its rows where it keeps inputs too.
REFERENCE_ROWS = 100_000
REFERENCE_CELLS = 2_000_000
INPUT_ROWS = 5_000


def voting_members(classifier: Classifier) -> list[tuple[Member, float]]:
    return [(classifier.members[i], float(classifier.calibration.scales[i])) for i in classifier.calibration.voters]


def voting_learners(classifier: Classifier) -> list[str]:
    return list(dict.fromkeys(member.learner.name for member, _ in voting_members(classifier)))


def package(
    run: TrainingRun,
    outcome: Outcome,
    outputs: ClassifierOutputs,
    source: Dataset,
    valuation: Valuation | None,
    prior: np.ndarray,
) -> Artifact:
    """`prior` is what the model is to assume."""
    members = voting_members(outcome.classifier)
    schema = run.plan.schema
    emitter = _Emitter(run)
    logits = emitter.logits(outcome.classifier, log_weights(prior.clip(LEAST_PRIOR), outputs.prior))
    values = {"logits": logits, "probabilities": emitter.graph.op("Softmax", logits, axis=1)}
    if valuation and run.scale:
        values["offsets"] = emitter.offsets(valuation)
        values["values"] = emit_values(emitter.graph, run.scale, values["probabilities"], values["offsets"])
    if run.options.reference:
        values["fold_logits"] = emitter.fold_logits(outcome.ensemble.unadapted)
        values["representation"] = emitter.view(run.plan.representation)

    weights: Params = {}
    for position, (member, _) in enumerate(members):
        if member.learner.uses_torch:
            weights |= named_arrays(member.served.fits, f"{position}.{member.learner.name}.")
    has_categories = isinstance(schema, TableSchema) and any(isinstance(f, CategoryFeature) for f in schema.features)
    has_leaves = any(member.learner.reflects_single_rows for member, _ in members)
    wrapped = run.plan.wrap([*wrapped_fits(emitter.graph.inputs).values()]) if run.plan.wrap else None
    manifest = Manifest(
        format_version=FORMAT_VERSIONS[-1],
        classifier=run.plan.classifier,
        fingerprints=outputs.fingerprints,
        classes=run.classes,
        label_scale=run.scale,
        input=schema,
        source_kind=source.kind,
        source_prior=by_class(run.classes, outputs.source_prior),
        prior=by_class(run.classes, prior),
        domain_lessons=run.domain_findings.lessons,
        has_named_groups=source.groups is not None,
        has_reference=run.options.reference,
        learners=voting_learners(outcome.classifier),
        options=run.options.model_dump(mode="json"),
        read_options=source.settled_options,
        derives_from_single_rows=run.options.reference or has_categories or has_leaves,
    )
    return Artifact(
        manifest,
        emitter.graph.finish(**values),
        safetensors.numpy.save(weights) if weights else None,
        run.plan.tokenizer.to_str().encode() if run.plan.tokenizer else None,
        _reference(run, outputs).to_bytes() if run.options.reference else None,
        wrapped,
    )


def _reference(run: TrainingRun, outputs: ClassifierOutputs) -> Reference:
    scores = outputs.best_scores
    classes = len(run.classes)
    typical = np.flatnonzero(scores.weights > 0)
    most = np.clip(REFERENCE_CELLS // classes, 20 * classes, REFERENCE_ROWS)
    if keeps_inputs := run.plan.is_embedding or run.options.keep_inputs:
        most = min(most, max(INPUT_ROWS, 20 * classes))
    kept, weights = thin_out(scores.labels[typical], scores.weights[typical], most)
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
            self.graph.input(name, blank.dtype.type, ["entries"] if name in ("columns", "values") else blank.shape[1:])
        for position in range(len(schema.texts) if isinstance(schema, TableSchema) else 0):
            self.graph.input(f"tokens_{position}", np.int64, [f"tokens_{position}_length"])

    def view(self, view: View) -> str:
        return self.graph.once(view, partial(view.emit, self.graph))

    def logits(self, classifier: Classifier, shift: np.ndarray) -> str:
        served = [(member.served, scale) for member, scale in voting_members(classifier)]
        terms = [(member, params, scale / len(member.fits)) for member, scale in served for params in member.fits]
        return self._sum(terms, classifier.calibration.bias + shift)

    def fold_logits(self, classifier: Classifier) -> str:
        members = voting_members(classifier)
        bias = classifier.calibration.bias
        folds = range(len(members[0][0].fits))
        sums = [self._sum([(member, member.fits[fold], scale) for member, scale in members], bias) for fold in folds]
        return self.graph.op("Concat", *(self.graph.op("Unsqueeze", total, [1]) for total in sums), axis=1)

    def offsets(self, valuation: Valuation) -> str:
        graph = self.graph
        classifier = valuation.classifier
        learner = regression_of(classifier)
        fits = classifier.members[0].fits
        total = graph.op("Sum", *(learner.emit_values(params, graph, self.view(learner.view)) for params in fits))
        probabilities = graph.op("Softmax", self.logits(classifier, np.zeros(len(self._codes))), axis=1)
        binned = graph.op("MatMul", probabilities, np.sort(learner.positions)[:, None] - learner.origin)
        return graph.op("Mul", graph.op("Sub", graph.op("Div", total, float(len(fits))), binned), valuation.trust)

    def _fit(self, learner: Learner, params: Params) -> str:
        return self.graph.once(
            ("logits", id(params)), lambda: learner.emit(params, self.graph, self.view(learner.view))
        )

    def _sum(self, terms: list[tuple[Member, Params, float]], bias: np.ndarray) -> str:
        scaled = [self.graph.op("Mul", self._fit(member.learner, params), scale) for member, params, scale in terms]
        return self.graph.op("Add", self.graph.op("Gather", self.graph.op("Sum", *scaled), self._codes, axis=1), bias)
