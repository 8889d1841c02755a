"""Name the classes whose shares the scores can say little about."""

import numpy as np
from scipy.special import softmax

from reprior.core.errors import Notice, quoted
from reprior.estimators.scores import Scores

# With fewer rows, some of the five folds hold no row of the class.
FEW_ROWS = 5


def weak_class_warnings(scores: Scores) -> list[Notice]:
    if scores.positions is not None:
        # Neighbouring grades always look alike, and they inform a rare one between them.
        return []
    names = np.array(scores.classes, object)
    warnings = []
    pairs = _indistinguishable_pairs(scores)
    if len(pairs):
        message = (
            f"The model cannot tell these classes from one another: {quoted(names[np.unique(pairs)])}. "
            "Only their total is known; do not rely on how it is split. Add features that separate them, or merge them."
        )
        warnings.append(Notice(code="indistinguishable_classes", message=message))
    is_rare = np.bincount(scores.labels) < FEW_ROWS
    if is_rare.any():
        message = (
            f"The classes {quoted(names[is_rare])} have fewer than {FEW_ROWS} source rows, so their weights are rough. "
            "Label more rows of them."
        )
        warnings.append(Notice(code="rare_classes", message=message))
    unpredicted = np.delete(names, scores.source.argmax(axis=1))
    if len(unpredicted):
        message = (
            f"The model never predicts {quoted(unpredicted)} for held-out source rows, so look at their intervals "
            "before using their weights. The estimators `auto` and `mlls` cope best with this; more rows help most."
        )
        warnings.append(Notice(code="class_never_predicted", message=message))
    return warnings


def _indistinguishable_pairs(scores: Scores) -> np.ndarray:
    """The pairs of classes whose log-odds against each other are about the same on the rows of both."""
    log_probabilities = np.log(softmax(scores.source.astype(float), axis=1).clip(1e-12))
    log_odds = log_probabilities[np.arange(len(scores.labels)), scores.labels, None] - log_probabilities
    # At [j, k], these describe the log-odds of j against k on the rows of class j.
    means = scores.class_averager @ log_odds
    variances = (scores.class_averager @ log_odds**2 - means**2).clip(1e-6)
    squared_errors = variances / scores.class_sizes[:, None]
    separation = means + means.T
    is_insignificant = separation < 3 * np.sqrt(squared_errors + squared_errors.T)
    is_small = separation < 0.5 * np.sqrt((variances + variances.T) / 2)
    # A class that is too small to learn is rare, which does not make it like another.
    is_learnable = scores.class_sizes >= 4 * FEW_ROWS
    return np.argwhere(np.triu(is_insignificant & is_small & is_learnable & is_learnable[:, None], 1))
