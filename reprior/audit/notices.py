"""What a reader of an audit's estimate should know."""

import numpy as np

from reprior.audit.analysis import Analysis
from reprior.audit.regression import membership
from reprior.core.errors import Notice, quoted

# Skipped rows that stand for less of the whole than this cannot move the estimate by more.
HARMLESS_SKIPS = 0.02
# With this many labels, none of which the predictions ever name, the two are not on one scale.
ENOUGH_TO_MATCH = 10


def estimate_warnings(analysis: Analysis) -> list[Notice]:
    population = analysis.population
    warnings = _skip_warnings(analysis)
    new_classes = [name for name in analysis.state.classes if name not in population.classes]
    if population.job and new_classes:
        message = f"The labels hold classes that the job does not know: {quoted(new_classes)}."
        warnings.append(Notice(code="new_classes", message=message))
    if population.predictions and not predictions_name_classes(analysis):
        message = (
            f"prediction_column holds {quoted(population.predictions.names)}, and no label is one of those. So it "
            "counts as a judge, but has no accuracy, precision or recall. Write its classes as the labels do."
        )
        warnings.append(Notice(code="predictions_are_no_classes", message=message))
    if population.segments and analysis.unrepresented.any():
        names = np.array(population.segments.names)[analysis.unrepresented]
        message = (
            f"The segments {quoted(names)} have no label, and are too large for that to be chance. The intervals allow "
            "for their rows to be of any class. Extend the audit, and label some of them."
        )
        warnings.append(Notice(code="segments_without_labels", message=message))
    if analysis.mean and not analysis.mean.has_spread:
        message = "The labels do not differ yet, so they cannot show how far off the mean may be. Label more rows."
        warnings.append(Notice(code="no_spread", message=message))
    return warnings


def predictions_name_classes(analysis: Analysis) -> bool:
    """False where a system's 0 and 1 would be scored against labels such as `spam` and `ham`."""
    predictions = analysis.population.predictions
    if predictions is None or len(analysis.items) < ENOUGH_TO_MATCH:
        return True
    is_labelled = analysis.shares.outcomes.observed.any(axis=0)
    is_predicted = membership(predictions.names, analysis.classes, analysis.population).any(axis=0)
    return bool((is_labelled & is_predicted).any() or not is_labelled.any())


def _skip_warnings(analysis: Analysis) -> list[Notice]:
    """The items are in a random order, so stopping early is harmless. Picking among them may not be."""
    items = analysis.state.items
    last = max(place for place, item in enumerate(items) if item.votes)
    has_label = np.array([bool(item.votes) for item in items])
    is_passed = ~has_label & [item.skipped or (place < last and not item.handout) for place, item in enumerate(items)]
    rows = analysis.population.locate([item.row for item in items])
    weights = analysis.population.weights[rows] / [item.chance for item in items]
    share = weights[is_passed].sum() / (weights[is_passed | has_label].sum() or 1)
    if share <= HARMLESS_SKIPS:
        return []
    message = (
        f"{is_passed.sum()} rows were skipped or passed over, and stand for {share:.0%} of the target. The estimate "
        "takes them to be like the others. If they were left because they are hard, or of one class, it may be "
        "off by up to that much. Label them as well as you can. A word such as NA counts as a skip unless "
        "`new_classes` names it."
    )
    return [Notice(code="skipped_rows", message=message)]
