"""Give a job's model what its prediction sets need, and the target's rows their sets."""

from dataclasses import replace

import numpy as np

from reprior.artifact.manifest import TargetEstimate
from reprior.core.results import PredictionSets
from reprior.estimators.uncertainty import Z_95
from reprior.io.export import sets_column
from reprior.pipeline.adaptation import Adaptation


def with_sets(adapted: Adaptation) -> Adaptation:
    """Every model keeps the estimate, since `predict` may ask for sets where the job did not."""
    result, coverage, estimate = adapted.result, adapted.options.coverage, None
    if result.target_prior_interval and result.diagnosis:
        estimate = TargetEstimate(
            target_prior=result.target_prior,
            standard_error={name: np.ptp(ends) / 2 / Z_95 for name, ends in result.target_prior_interval.items()},
            other_shift=result.diagnosis.verdict == "other_shift",
        )
    model = adapted.model.with_fields(estimate=estimate, coverage=coverage)
    if coverage is None or adapted.predictions is None:
        return replace(adapted, model=model)
    assert adapted.target is not None and adapted.scores is not None
    sets, warnings = model.sets_of(adapted.target, adapted.scores.logits, coverage)
    sizes = np.array(list(map(len, sets)))
    summary = PredictionSets(coverage=coverage, mean_size=sizes.mean(), empty_share=np.mean(sizes == 0))
    result = result.model_copy(update={"prediction_sets": summary, "warnings": result.warnings + warnings})
    return replace(adapted, result=result, model=model, predictions=adapted.predictions.with_columns(sets_column(sets)))
