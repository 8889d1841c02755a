"""Name the classes whose shares the scores can say little about."""

import numpy as np
from scipy.special import softmax

from reprior.core.errors import Notice, quoted
from reprior.estimators.scores import Scores

# With fewer, some of the five folds hold no row of the class.
FEW_ROWS = 5


def weak_class_warnings(scores: Scores) -> list[Notice]:
    """Neighbouring grades always look alike, and speak for a rare one between them, so an order needs no warning."""
    if scores.positions is not None:
        return []
    names = np.array(scores.classes, object)
    warnings = []
    if len(pairs := _lookalikes(scores)):
        message = (
            f"The model cannot tell these classes from one another: {quoted(names[np.unique(pairs)])}. "
            "Only their total is known; do not rely on how it is split. Add features that separate them, or merge them."
        )
        warnings.append(Notice(code="indistinguishable_classes", message=message))
    if (few := np.bincount(scores.labels) < FEW_ROWS).any():
        message = (
            f"The classes {quoted(names[few])} have fewer than {FEW_ROWS} source rows, so their weights are rough. "
            "Label more rows of them."
        )
        warnings.append(Notice(code="rare_classes", message=message))
    if (unseen := np.bincount(scores.source.argmax(axis=1), minlength=len(names)) == 0).any():
        message = (
            f"The model never predicts {quoted(names[unseen])} for held-out source rows, so look at their intervals "
            "before using their weights. The estimators `auto` and `mlls` cope best with this; more rows help most."
        )
        warnings.append(Notice(code="class_never_predicted", message=message))
    return warnings


def _lookalikes(scores: Scores) -> np.ndarray:
    """Pairs whose own log-odds are about the same in both classes."""
    logs = np.log(softmax(scores.source.astype(float), axis=1).clip(1e-12))
    odds = logs[np.arange(len(logs)), scores.labels, None] - logs
    means = scores.class_averager @ odds
    variances = (scores.class_averager @ odds**2 - means**2).clip(1e-6)
    gap = means + means.T
    errors = variances / scores.class_sizes[:, None]
    alike = (gap < 3 * np.sqrt(errors + errors.T)) & (gap < 0.5 * np.sqrt((variances + variances.T) / 2))
    # Two classes that are each too small to learn are rare, not alike.
    enough = scores.class_sizes >= 4 * FEW_ROWS
    return np.argwhere(np.triu(alike & enough & enough[:, None], 1))
