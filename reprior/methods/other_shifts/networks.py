"""Methods that change how a network is trained, step by step."""

from dataclasses import replace

from reprior.core.errors import Notice
from reprior.learners.base import TrainingSet
from reprior.learners.models.adversarial import Adversarial
from reprior.learners.models.custom_objective import ROW_WEIGHTS, as_network
from reprior.learners.models.dynamic_weights import DynamicallyWeighted
from reprior.methods.other_shifts.weighted import weighted_outcome
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun

# The weight of the domain loss beside the class loss.
USUAL_STRENGTH = 0.5
NOT_LINEAR = Notice(
    code="learner_replaced", message="`dann` aligns a hidden layer, and `linear` has none. The model is an `mlp`."
)


def diw(run: TrainingRun) -> Outcome:
    """For any shift, label noise included: weigh the source so that its losses look like `target_labeled`'s.

    The network that finds the weights must not learn from `target_labeled`, so a second one learns from both.
    """
    run.expect_fits(cross_fits=1, single_fits=2)
    plain = as_network(run.plan.single)
    ensemble = run.first_ensemble
    labeled = run.source.take(~run.is_source)
    guide = TrainingSet(
        run.trainer.views[plain.view][labeled.rows],
        run.trainer.codes[labeled.labels],
        labeled.weights,
        len(run.classes),
    )
    learner = DynamicallyWeighted(plain.view, plain.device, plain=plain, guide=guide)
    weighting = run.trainer.fit("weighting", learner, run.source.take(run.is_source))
    weights = run.source.weights.copy()
    weights[run.is_source] = weighting.fits[0][ROW_WEIGHTS]
    adapted = run.trainer.fit("training", run.plan.single, replace(run.source, weights=weights))
    return weighted_outcome(adapted, ensemble, weights, {})


def dann(run: TrainingRun) -> Outcome:
    """For a target outside the source's support: learn features in which the two look alike.

    The source is weighted by class, so that label shift does not break the alignment. Like `diw`, it needs a network,
    and uses `mlp` if the learner is not one.
    """
    run.expect_fits(cross_fits=1, single_fits=1)
    plain = as_network(run.plan.single)
    ensemble = run.first_ensemble
    strength = USUAL_STRENGTH if run.options.strength is None else run.options.strength
    target = run.trainer.views[plain.view][run.trainer.target]
    learner = Adversarial(plain.view, plain.device, plain=plain, target=target, strength=strength)
    adapted = run.trainer.fit("training", learner, run.source)
    # The weights are taken out of the fit, so that nothing about single rows reaches the artifact.
    weights = adapted.fits[0].pop(ROW_WEIGHTS)
    warnings = [NOT_LINEAR] if run.options.learner.name == "linear" else []
    return weighted_outcome(replace(adapted, learner=plain), ensemble, weights, {"strength": strength}, warnings)
