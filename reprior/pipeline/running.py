"""One job from top to bottom: resolve, score, conclude, diagnose, package."""

from collections.abc import MutableMapping
from contextlib import nullcontext

import numpy as np
import polars as pl

from reprior.artifact.manifest import TargetEstimate
from reprior.artifact.model import Model
from reprior.artifact.sets import SetPredictor, Sets
from reprior.assessment.answers.base import Conclusion
from reprior.assessment.outputs import ClassifierOutputs
from reprior.core.audits import AuditState
from reprior.core.errors import Notice
from reprior.core.findings import Diagnosis
from reprior.core.installs import importing_for
from reprior.core.options import JobOptions
from reprior.core.results import Answer, PredictionSets, Result
from reprior.core.settings import Settings
from reprior.core.terminal import ProgressCallback
from reprior.io.dataset import Dataset
from reprior.io.export import sets_column
from reprior.numerics.threads import one_blas_thread
from reprior.numerics.weighted import Z_95
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.answer import conclude
from reprior.pipeline.diagnostics import run_diagnostics
from reprior.pipeline.empty_rows import EmptyRows
from reprior.pipeline.reestimation import score_by_model
from reprior.pipeline.resolving import Job, resolve
from reprior.pipeline.scoring import Scoring
from reprior.pipeline.tables import predictions_table, weights_table, with_pseudo_labels
from reprior.pipeline.tallies import Tallies
from reprior.pipeline.weighting import weighting_of
from reprior.training.progress import ProgressMeter
from reprior.wrapping.own import OwnClassifier

# The draws of the posterior on which the coverage of prediction sets is worked out.
SET_DRAWS = 50


def run_job(
    source: Dataset | None,
    target: Dataset | None,
    options: JobOptions,
    settings: Settings,
    *,
    model: Model | None = None,
    classifier: OwnClassifier | None = None,
    target_labeled: Dataset | None = None,
    audit: AuditState | None = None,
    progress: ProgressCallback | None = None,
    checkpoints: MutableMapping[str, bytes] | None = None,
) -> Adaptation:
    """Given the `checkpoints` of an earlier attempt at the same job, the fits that it finished are not repeated."""
    meter = ProgressMeter(progress)
    meter.show("preparing")
    job = resolve(Job(source, target, options, settings, model, classifier, target_labeled), audit)
    # A user's own classifier may need BLAS's threads to train.
    with nullcontext() if classifier else one_blas_thread():
        return _run(job, meter, {} if checkpoints is None else checkpoints)


def _run(job: Job, meter: ProgressMeter, checkpoints: MutableMapping[str, bytes]) -> Adaptation:
    empty = EmptyRows.of(job)
    tallies = Tallies.of(empty.job)
    if job.model:
        return _finish(empty, tallies, score_by_model(tallies.job, job.model, meter), meter)
    # Imported late: it loads torch and LightGBM, which a job from a model does without.
    with importing_for("Training"):
        from reprior.learners.devices import full_precision
        from reprior.pipeline.training import score_by_training

    with full_precision():
        scoring = score_by_training(tallies.job, meter, checkpoints)
        return _finish(empty, tallies, scoring, meter)


def _finish(empty: EmptyRows, tallies: Tallies, scoring: Scoring, meter: ProgressMeter) -> Adaptation:
    job = tallies.job
    given = tallies.given
    conclusion = conclude(job, scoring)
    answer = conclusion.answer
    answer.source_weighting = weighting_of(given.source, job.source, job.source_options)
    answer.target_weighting = weighting_of(given.target, job.target, job.source_options)
    checks, check_warnings, novelty = run_diagnostics(job, scoring, conclusion)

    meter.advance("packaging")
    model = _packaged(job, scoring, conclusion, checks.diagnosis)
    sets, set_warnings = _prediction_sets(job, scoring, model)
    if sets is not None and job.options.coverage:
        sizes = np.array([len(own) for own in sets])
        mean_size, empty_share = scoring.outputs.scores.target_mean(np.c_[sizes, sizes == 0])
        checks.prediction_sets = PredictionSets(
            coverage=job.options.coverage, mean_size=mean_size, empty_share=empty_share
        )
    warnings = empty.warnings + tallies.warnings + scoring.warnings + answer.warnings + check_warnings + set_warnings
    result = Result.of(answer, checks, scoring.training, warnings)

    predictions = _predictions(job, scoring, conclusion, novelty, sets)
    if predictions is not None and tallies.first_copies is not None:
        predictions = predictions[tallies.first_copies]
    if predictions is not None:
        predictions = empty.put_back(predictions, model)
    weights = None if given.source is None else weights_table(given.source, answer, scoring.row_weights)
    meter.advance("packaging")
    return Adaptation(result, model, predictions, weights, job.options, empty.given.target)


def _packaged(job: Job, scoring: Scoring, conclusion: Conclusion, diagnosis: Diagnosis | None) -> Model:
    answer = conclusion.answer
    model = scoring.package(conclusion.model_prior)
    if job.audit:
        model = model.revised(
            conclusion.model_prior,
            temperature=conclusion.temperature,
            offset=conclusion.offset,
            label_scale=answer.label_scale,
        )
    read_options = model.manifest.read_options
    if answer.target_weighting and not read_options.weight_column:
        # The model's prior goes by these weights, so its later targets are searched for them too.
        read_options = read_options.model_copy(update={"weight_column": answer.target_weighting.column})
    model = model.with_fields(
        read_options=read_options,
        label_scale=answer.label_scale,
        costs=answer.costs or None,
        by=answer.by,
        segment_priors={name: segment.model_prior for name, segment in (answer.segments or {}).items()},
        coverage=job.options.coverage,
        estimate=_target_estimate(answer, diagnosis),
    )
    if diagnosis and diagnosis.verdict != "label_shift":
        return _with_sets_for_drift(model, scoring.outputs)
    return model


def _with_sets_for_drift(model: Model, outputs: ClassifierOutputs) -> Model:
    manifest = model.manifest
    if not (manifest.estimate and manifest.has_reference and outputs.posterior) or manifest.number_scale:
        return model
    rows, weights, draws = outputs.posterior.drawn_probabilities(SET_DRAWS)
    logits = outputs.best_scores.target[:, rows].mean(axis=0)
    coverages = SetPredictor(manifest, model.reference).coverages(logits, weights, draws)
    return model.with_fields(estimate=manifest.estimate.model_copy(update={"set_coverages": coverages}))


def _target_estimate(answer: Answer, diagnosis: Diagnosis | None) -> TargetEstimate | None:
    """Every model keeps it, since `predict` may ask for sets where the job did not."""
    if not (answer.target_prior_interval and diagnosis):
        return None
    return TargetEstimate(
        target_prior=answer.target_prior,
        standard_error={name: np.ptp(ends) / 2 / Z_95 for name, ends in answer.target_prior_interval.items()},
        other_shift=diagnosis.verdict == "other_shift",
    )


def _prediction_sets(job: Job, scoring: Scoring, model: Model) -> tuple[Sets | None, list[Notice]]:
    if job.target is None or job.options.coverage is None:
        return None, []
    return model.sets_of(job.target, scoring.outputs.best_scores.target.mean(axis=0), job.options.coverage)


def _predictions(
    job: Job, scoring: Scoring, conclusion: Conclusion, novelty: np.ndarray | None, sets: Sets | None
) -> pl.DataFrame | None:
    if job.target is None or conclusion.decisions is None:
        return None
    table = predictions_table(job.target, conclusion.answer.classes, conclusion.decisions, novelty)
    if scoring.pseudo_labels:
        table = with_pseudo_labels(table, scoring.pseudo_labels)
    return table if sets is None else table.with_columns(sets_column(sets))
