"""Each class's precision and recall, by an audit's labels."""

from dataclasses import replace

import numpy as np

from reprior.audit.analysis import Analysis
from reprior.audit.regression import membership
from reprior.core.results import ClassPerformance
from reprior.survey.direct import Direct
from reprior.survey.estimate import share_interval


def performance(analysis: Analysis) -> dict[str, ClassPerformance] | None:
    predictions = analysis.frame.predictions
    if predictions is None or analysis.population.is_number:
        return None
    is_predicted = membership(predictions.names, analysis.classes, analysis.population).astype(int)
    return {name: _of_class(analysis, k, is_predicted[:, k]) for k, name in enumerate(analysis.classes)}


def _of_class(analysis: Analysis, position: int, is_predicted: np.ndarray) -> ClassPerformance:
    """The class's share of the rows that were given it is the precision. Among the other rows, it is the misses."""
    shares = analysis.shares
    column = slice(position, position + 1)
    outcomes = replace(
        shares.outcomes, observed=shares.outcomes.observed[:, column], held_out=shares.outcomes.held_out[:, column]
    )
    assert analysis.frame.predicted is not None
    domains = analysis.split.domains(analysis.frame.predicted, shares.predicted[:, column], merged=is_predicted)
    direct = Direct(analysis.sample, outcomes, domains)
    estimates = direct.of_all_rows(direct.estimate)

    weights = estimates.scaled(domains.weights[:, None])
    misses, hits = weights.value[:, 0]
    is_ever_predicted = domains.weights[1] > 0
    is_present = hits + misses > 0 and outcomes.observed.any()
    recall = hits / (hits + misses) if is_present else None
    low, high = share_interval(weights[1], weights[0])[0]
    return ClassPerformance(
        precision=estimates.value[1, 0] if is_ever_predicted else None,
        precision_interval=tuple(estimates.interval[1, 0]) if is_ever_predicted else None,
        recall=recall,
        recall_interval=None if recall is None else (min(low, recall), max(high, recall)),
    )
