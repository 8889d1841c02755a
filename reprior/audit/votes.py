"""From each rater's label to a row's outcome, and how well the raters agree."""

from collections.abc import Collection

import numpy as np

from reprior.core.audits import UNNAMED, Agreement, AuditItem
from reprior.core.ordered import LabelKind
from reprior.io.raters import class_shares, consensus
from reprior.numerics.weighted import totals


def with_votes(item: AuditItem, votes: dict[str, str], label_kind: LabelKind) -> AuditItem:
    raters = votes if votes.keys() - {UNNAMED} else {}
    return item.model_copy(update={"label": consensus(votes.values(), label_kind), "raters": raters})


def class_outcomes(ballots: list[Collection[str]], classes: list[str], label_kind: LabelKind) -> np.ndarray:
    """(rows, classes), from the labels that each row got."""
    positions = {name: position for position, name in enumerate(classes)}
    outcomes = np.zeros((len(ballots), len(classes)))
    for row, labels in enumerate(ballots):
        for name, share in class_shares(labels, label_kind).items():
            outcomes[row, positions[name]] = share
    return outcomes


def agreement(
    items: list[AuditItem], classes: list[str], label_kind: LabelKind, grade_values: dict[str, float] | None
) -> Agreement | None:
    """Classes and tags are compared as names, grades by their ranks, and numbers by their difference."""
    if len({rater for item in items for rater in item.votes}) < 2:
        return None
    shared = [item for item in items if len(item.votes) > 1]
    labels = [label for item in shared for label in item.votes.values()]
    if label_kind == "number":
        points = np.array(labels, float)[:, None]
    elif grade_values:
        points = _mid_ranks(np.array([grade_values[label] for label in labels]))[:, None]
    else:
        points = class_outcomes([[label] for label in labels], classes, label_kind)
    return Agreement(
        alpha=_krippendorff_alpha(points, np.array([len(item.votes) for item in shared], int)),
        disputed_rows=sorted(item.row for item in shared if len(set(item.votes.values())) > 1),
    )


def _mid_ranks(values: np.ndarray) -> np.ndarray:
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[positions]


def _krippendorff_alpha(points: np.ndarray, counts: np.ndarray) -> float | None:
    """One less the variance within rows over the variance of all labels. Each row has its count of `points` in turn."""
    if not len(points) or not np.ptp(points, axis=0).any():
        return None
    rows = np.repeat(np.arange(len(counts)), counts)
    row_means = totals(points, rows, len(counts)) / counts[:, None]
    within = np.square(points - row_means[rows]).sum(axis=1) @ (counts / (counts - 1))[rows] / len(points)
    return float(1 - within / points.var(axis=0, ddof=1).sum())
