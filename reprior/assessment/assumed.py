"""The answer of a job that estimates no proportions: they were given, or its method leaves them as they are."""

from scipy.special import softmax

from reprior.assessment.conclusion import Conclusion, Decisions
from reprior.assessment.ordered import allowing_for_range, assumed_distribution, ordered_label, source_fields
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.performance import performance_on_target, performance_under
from reprior.assessment.priors import priors_by_name
from reprior.core.decisions import cost_matrix, decide
from reprior.core.errors import Notice
from reprior.core.options import JobOptions
from reprior.core.results import Answer

NOT_ESTIMATED = Notice(
    code="not_estimated",
    message="This method does not estimate the target's proportions: `target_prior` holds those that it trained on.",
)
MEAN_PROBABILITIES = Notice(
    code="not_estimated",
    message="This method makes no correction for label shift. `target_prior` is the mean of the target's "
    "probabilities, and has no interval.",
)


def for_given_prior(outputs: ClassifierOutputs, options: JobOptions) -> Conclusion:
    prior = outputs.prior
    answer = Answer(
        **dict(priors_by_name(outputs.classes, 0, outputs.source_prior, prior, [])),
        **performance_under(outputs.best_scores, prior, cost_matrix(options.costs, outputs.classes))._asdict(),
        **source_fields(outputs),
        costs=options.costs,
        target_distribution=outputs.scale and assumed_distribution(outputs, prior, None),
    )
    return Conclusion(answer, prior, None)


def not_estimated(outputs: ClassifierOutputs, options: JobOptions) -> Conclusion:
    posterior = outputs.posterior
    assert posterior is not None
    probabilities = softmax(outputs.logits, axis=1)
    costs = cost_matrix(options.costs, outputs.classes)
    decisions = Decisions(probabilities, decide(probabilities, costs), outputs.values(probabilities))

    prior = outputs.prior if options.assumes_label_shift else probabilities.mean(axis=0)
    warnings = [NOT_ESTIMATED if options.assumes_label_shift else MEAN_PROBABILITIES]
    distribution = assumed_distribution(outputs, prior, decisions.values) if outputs.scale else None
    if distribution and outputs.numbers:
        warnings += allowing_for_range(ordered_label(outputs), prior, distribution)[1]
    unadapted = outputs.unadapted.argmax(axis=1)
    # The methods for other shifts change what a row means, which the source's calibration cannot judge.
    performance = (
        performance_on_target(posterior, posterior.probabilities, decisions.labels, unadapted, costs)._asdict()
        if options.assumes_label_shift
        else {}
    )
    answer = Answer(
        **dict(priors_by_name(outputs.classes, len(probabilities), outputs.source_prior, prior, warnings)),
        **performance,
        **source_fields(outputs),
        costs=options.costs,
        target_distribution=distribution,
    )
    return Conclusion(answer, outputs.prior, decisions)
