"""Draw rows with known chances: more where the model is unsure, and spread over its predictions.

No draw depends on a label, so extending an audit after a look at it biases nothing.
"""

from functools import partial

import numpy as np

from reprior.assessment.audit_size import (
    chance_factor,
    doubts,
    draw_sizes,
    expected_share_width,
    fewest_rows,
    stand_ins,
)
from reprior.audit.mean import SKEW_ALLOWANCE
from reprior.audit.population import Population
from reprior.core.audits import AuditItem
from reprior.numerics.weighted import Z_95


def draw_more(
    population: Population, items: list[AuditItem], rows: int, focus: list[int], seed: int
) -> list[AuditItem]:
    """The earlier items with their new chances, and then up to `rows` more in a random order."""
    sizes = _sizes(population, slice(None), focus)
    taken = np.array([item.row for item in items], int)
    order = _in_line(population, focus)
    order = order[~np.isin(order, taken)]
    if not (rows := min(rows, len(order))):
        return items
    chances = (sizes * chance_factor(sizes[order], rows)).clip(max=1) if rows < len(order) else np.ones(len(sizes))

    # Systematic sampling: equal steps along the rows' summed chances, from a random start.
    rng = np.random.default_rng([seed, len(items)])
    sure = chances[order] >= 1
    line = np.cumsum(chances[order[~sure]])
    left = rows - sure.sum()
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
    return fewest_rows(partial(expected_width, population, focus=focus), width, len(population))


def expected_width(population: Population, rows: int, focus: list[int]) -> float:
    sample = population.whole.sample
    if not population.is_number:
        return expected_share_width(population.probabilities[sample], len(population), rows, focus)
    sizes = _sizes(population, sample, focus)
    variance = stand_ins(sizes, rows / len(population)) @ population.spreads[sample] ** 2 * len(population) / len(sizes)
    return float(2 * SKEW_ALLOWANCE * Z_95 * np.sqrt(variance) / len(population))


def _sizes(population: Population, rows: np.ndarray | slice, focus: list[int]) -> np.ndarray:
    return draw_sizes(
        population.spreads[rows] if population.is_number else doubts(population.probabilities[rows], focus)
    )


def _in_line(population: Population, focus: list[int]) -> np.ndarray:
    """Rows that are alike come next to one another, so that equal steps take some of every kind."""
    if population.is_number and population.values is not None:
        return np.argsort(population.values, kind="stable")
    probabilities = population.probabilities
    predicted = population.predicted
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
