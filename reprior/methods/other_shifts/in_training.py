"""Methods that change how a network is trained, step by step."""

from dataclasses import replace

from reprior.core.errors import Notice
from reprior.learners.base import Lesson
from reprior.learners.models.adversarial import Adversarial
from reprior.learners.models.custom_objective import ROW_WEIGHTS, as_network
from reprior.learners.models.dynamic_weights import DynamicallyWeighted
from reprior.methods.other_shifts.weighted import weighted_outcome
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import Job

USUAL_STRENGTH = 0.5
NOT_LINEAR = Notice(
    code="learner_replaced", message="`dann` aligns a hidden layer, and `linear` has none. The model is an `mlp`."
)


def diw(job: Job) -> Outcome:
    """For any shift, label noise included: weigh the source so that its losses look like `target_labeled`'s.

    The network that finds the weights must not learn from `target_labeled`, so a second one learns from both.
    """
    job.expect(1, 2)
    plain, is_source = as_network(job.plan.single), job.source.rows < job.source_rows
    judge, labeled = job.pool([job.plan.single], job.source), job.source.take(~is_source)
    guide = Lesson(job.trainer.views[plain.view][labeled.rows], labeled.labels, labeled.weights, len(job.classes))
    learner = DynamicallyWeighted(plain.view, plain.device, plain=plain, guide=guide)
    weights = job.source.weights.copy()
    weights[is_source] = job.trainer.fit("weighting", learner, job.source.take(is_source)).fits[0][ROW_WEIGHTS]
    adapted = job.trainer.fit("training", job.plan.single, replace(job.source, weights=weights))
    return weighted_outcome(adapted, judge, weights, {})


def dann(job: Job) -> Outcome:
    """For a target outside the source's support: learn features in which the two look alike."""
    job.expect(1, 1)
    plain, judge = as_network(job.plan.single), job.pool([job.plan.single], job.source)
    strength = USUAL_STRENGTH if job.options.strength is None else job.options.strength
    target = job.trainer.views[plain.view][job.trainer.target]
    learner = Adversarial(plain.view, plain.device, plain=plain, target=target, strength=strength)
    adapted = job.trainer.fit("training", learner, job.source)
    # Taken out, so that nothing about single rows reaches the artifact.
    weights = adapted.fits[0].pop(ROW_WEIGHTS)
    warnings = [NOT_LINEAR] if job.options.learner.name == "linear" else []
    return weighted_outcome(replace(adapted, learner=plain), judge, weights, {"strength": strength}, warnings)
