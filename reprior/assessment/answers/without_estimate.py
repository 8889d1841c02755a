"""The answer of a job that estimates no proportions: they were given, or its method leaves them as they are."""

from scipy.special import softmax

from reprior.assessment.answers.base import Conclusion
from reprior.assessment.distribution import OrderedLabel
from reprior.assessment.ordered import assumed_distribution, source_fields, widened_for_range
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.performance import performance_on_target, performance_under
from reprior.assessment.priors import priors_by_name
from reprior.core.decisions import cost_matrix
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


def answer_for_given_prior(outputs: ClassifierOutputs, options: JobOptions) -> Conclusion:
    prior = outputs.prior
    label = OrderedLabel.of(outputs)
    answer = Answer(
        **dict(priors_by_name(outputs.classes, 0, outputs.source_prior, prior, [])),
        **performance_under(outputs.best_scores, prior, cost_matrix(options.costs, outputs.classes))._asdict(),
        **source_fields(label, outputs.source_prior),
        costs=options.costs,
        target_distribution=assumed_distribution(label, prior, None) if label else None,
    )
    return Conclusion(answer, prior, None)


def answer_without_estimate(outputs: ClassifierOutputs, options: JobOptions) -> Conclusion:
    posterior = outputs.posterior
    assert posterior is not None
    probabilities = softmax(outputs.logits, axis=1)
    costs = cost_matrix(options.costs, outputs.classes)
    decisions = outputs.decisions(probabilities, costs)
    if options.assumes_label_shift:
        prior = outputs.prior
        warnings = [NOT_ESTIMATED]
        performance = performance_on_target(outputs, posterior, posterior.probabilities, decisions, costs)._asdict()
    else:
        prior = probabilities.mean(axis=0)
        warnings = [MEAN_PROBABILITIES]
        # The methods for other shifts change what a row means, which the source's calibration cannot judge.
        performance = {}

    label = OrderedLabel.of(outputs)
    distribution = None
    if label:
        distribution = assumed_distribution(label, prior, decisions.values)
        distribution, range_warnings = widened_for_range(label, prior, distribution)
        warnings += range_warnings
    answer = Answer(
        **dict(priors_by_name(outputs.classes, outputs.scores.target_total, outputs.source_prior, prior, warnings)),
        **performance,
        **source_fields(label, outputs.source_prior),
        costs=options.costs,
        target_distribution=distribution,
    )
    return Conclusion(answer, outputs.prior, decisions)
