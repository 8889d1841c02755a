"""Draw rows with known chances: more where the model is unsure, and spread over its predictions.

No draw depends on a label, so extending an audit after a look at it biases nothing.
"""

import numpy as np

from reprior.audit.estimate import reach
from reprior.audit.mean import SKEW_ALLOWANCE
from reprior.audit.population import Population
from reprior.core.audits import AuditItem
from reprior.estimators.uncertainty import Z_95

# Of the draws, shared equally among all rows. It bounds the loss where the model is sure and wrong.
EQUAL_SHARE = 0.5
# In planning for a width, this share of the rows is taken to be of any class, whatever the model says.
SURPRISES = 0.2


def draw_more(
    population: Population, items: list[AuditItem], rows: int, focus: list[int], seed: int
) -> list[AuditItem]:
    """The earlier items with their new chances, and then up to `rows` more in a random order."""
    sizes, taken = _sizes(population, slice(None), focus), np.array([item.row for item in items], int)
    order = _in_line(population, focus)
    order = order[~np.isin(order, taken)]
    if not (rows := min(rows, len(order))):
        return items
    chances = (sizes * _scale(sizes[order], rows)).clip(max=1) if rows < len(order) else np.ones(len(sizes))

    # Systematic sampling: equal steps along the rows' summed chances, from a random start.
    rng, sure = np.random.default_rng([seed, len(items)]), chances[order] >= 1
    line, left = np.cumsum(chances[order[~sure]]), rows - sure.sum()
    steps = (rng.random() + np.arange(left)) * (line[-1] / left if left else 0)
    drawn = rng.permutation(np.r_[order[sure], order[~sure][np.searchsorted(line, steps)]])

    # Each row has had a chance in every draw. An earlier item's is known, and a new one's follows from the same sizes.
    before = _earlier_chances(sizes, items, drawn)
    earlier = [item.model_copy(update={"chance": _either(item.chance, chances[item.row])}) for item in items]
    ids = population.ids.gather(drawn).to_list()
    return earlier + [
        AuditItem(row=row, id=name, chance=_either(first, chances[row]))
        for row, name, first in zip(drawn.tolist(), ids, before.tolist(), strict=True)
    ]


def rows_for_width(population: Population, width: float, focus: list[int]) -> int:
    """The fewest rows with which no interval is expected to be wider."""
    counts = np.unique(np.geomspace(1, len(population), 150).round().astype(int))
    return next((int(rows) for rows in counts if expected_width(population, rows, focus) <= width), len(population))


def expected_width(population: Population, rows: int, focus: list[int]) -> float:
    probabilities = population.probabilities[population.whole.sample].astype(float)
    sizes, share = _sizes(population, population.whole.sample, focus), rows / len(population)
    if share >= 1:
        return 0
    excess = 1 / (sizes * _scale(sizes, share * len(sizes))).clip(max=1) - 1
    if population.is_number:
        variance = excess @ population.spreads[population.whole.sample] ** 2 * len(population) / len(sizes)
        return float(2 * SKEW_ALLOWANCE * Z_95 * np.sqrt(variance) / len(population))
    likely = (1 - SURPRISES) * probabilities + SURPRISES * (probabilities.mean(axis=0) + 1 / probabilities.shape[1]) / 2
    variances = excess @ (likely * (1 - likely)) * len(population) / len(sizes)
    return float(2 * reach(variances, excess.mean())[focus or slice(None)].max() / len(population))


def _sizes(population: Population, rows: np.ndarray | slice, focus: list[int]) -> np.ndarray:
    """With a mean of 1. A row's doubt is the standard deviation of its label, which is the best chance to give it."""
    if population.is_number:
        doubts = population.spreads[rows]
    else:
        chosen = population.probabilities[rows][:, focus or slice(None)]
        doubts = np.sqrt((chosen * (1 - chosen)).sum(axis=1, dtype=float).clip(0) + 1e-6)
    return EQUAL_SHARE + (1 - EQUAL_SHARE) * doubts / doubts.mean()


def _scale(sizes: np.ndarray, rows: float) -> float:
    """The factor that makes the chances sum to `rows`, once those above 1 are cut to 1."""
    ordered = np.sort(sizes)[::-1]
    most = min(int(np.ceil(rows)), len(ordered))
    return float(((rows - np.arange(most)) / ordered[::-1].cumsum()[::-1][:most]).max())


def _in_line(population: Population, focus: list[int]) -> np.ndarray:
    """Rows that are alike come next to one another, so that equal steps take some of every kind."""
    if population.is_number and population.values is not None:
        return np.argsort(population.values, kind="stable")
    probabilities, predicted = population.probabilities, population.predicted
    confidence = probabilities[:, focus].sum(axis=1) if focus else probabilities[np.arange(len(predicted)), predicted]
    return np.argsort(predicted + confidence.astype(float).clip(0, 1) / 2, kind="stable")


def _earlier_chances(sizes: np.ndarray, items: list[AuditItem], rows: np.ndarray) -> np.ndarray:
    """A chance depends on a row only through its size, so the earlier items trace that curve."""
    if not items:
        return np.zeros(len(rows))
    known, chances = np.array([(sizes[item.row], item.chance) for item in items]).T
    return np.interp(sizes[rows], known[known.argsort()], chances[known.argsort()])


def _either(first: float, second: float) -> float:
    return float(1 - (1 - first) * (1 - second))
