"""Draw rows with known chances: more where they count for more or are in doubt, and some of every kind.

No draw depends on a label, so extending an audit after a look at it biases nothing.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from reprior.audit.frame import Frame
from reprior.audit.population import Population
from reprior.audit.strata import favouring_small_segments, label_worth
from reprior.core.audits import AuditItem, AuditState
from reprior.numerics.gram import at_most
from reprior.survey.sampling import chance_factor, class_variances, expected_width, systematic_sample

# With fewer groups than this, drawing whole groups would leave too little to judge their spread by.
FEWEST_GROUPS = 15
PLANNING_ROWS = 20_000


def should_draw_groups(population: Population, rows: int) -> bool:
    """Where each group is one item that several segments share, its rows are drawn together, which pairs them."""
    groups = population.groups
    segments = population.segments
    if groups is None or segments is None:
        return False
    group_size = len(groups) / (groups.max() + 1)
    is_crossed = len(np.unique(groups * len(segments.names) + segments.codes)) == len(groups)
    return bool(is_crossed and group_size > 1.5 and rows >= FEWEST_GROUPS * group_size)


def draw_more(frame: Frame, state: AuditState, rows: int) -> list[AuditItem]:
    """The earlier items with their new chances, and then about `rows` more in a random order."""
    population = frame.population
    is_by_group = state.is_drawn_by_group and population.groups is not None
    units = population.groups if is_by_group else np.arange(len(population))
    assert units is not None
    unit_rows = np.bincount(units)
    sizes = np.bincount(units, _sizes(population, state)) / unit_rows
    earlier = units[population.locate([item.row for item in state.items])]

    line = _first_appearances(units[frame.line]) if is_by_group else frame.line
    line = line[(sizes[line] > 0) & ~np.isin(line, earlier)]
    if not (rows and len(line)):
        return state.items
    count = int(np.ceil(rows / unit_rows[line].mean()))
    chances = (sizes * chance_factor(sizes[line], count)).clip(max=1)
    rng = np.random.default_rng([state.seed, len(state.items)])
    drawn = rng.permutation(line[systematic_sample(chances[line], rng)])

    # Each unit has had a chance in every draw. An item's earlier one is known, and a new one's follows from its size.
    earlier_chances = np.array([item.chance for item in state.items])
    kept = [
        item.model_copy(update={"chance": chance})
        for item, chance in zip(state.items, _either(earlier_chances, chances[earlier]), strict=True)
    ]
    new_rows = _rows_of(drawn, units) if is_by_group else drawn
    missed = _by_size(sizes[units[new_rows]], sizes[earlier], earlier_chances)
    return kept + new_items(population, new_rows, _either(missed, chances[units[new_rows]]))


def new_items(population: Population, rows: np.ndarray, chances: list[float]) -> list[AuditItem]:
    named = zip(population.in_file(rows), population.ids.gather(rows), chances, strict=True)
    return [AuditItem(row=row, id=name, chance=chance) for row, name, chance in named]


def width_forecast(population: Population, state: AuditState) -> Callable[[int], float]:
    """The widest interval to expect, by the number of labels. For a number with no job, it is right up to a factor."""
    rows = at_most(np.arange(len(population)), PLANNING_ROWS)
    job = population.job
    if job is None:
        variances = np.full((len(rows), 1), 0.25)
    elif population.is_number:
        variances = job.spreads[rows, None] ** 2
    else:
        focus = [job.result.classes.index(name) for name in state.focus]
        variances = class_variances(job.probabilities[rows])[:, focus or slice(None)]
    arrays = variances, population.weights[rows] + 1e-12, _sizes(population, state)[rows] + 1e-12
    return partial(expected_width, *arrays, len(population), is_share=not population.is_number)


def _sizes(population: Population, state: AuditState) -> np.ndarray:
    """What the rows' chances are in proportion to."""
    sizes = population.weights * label_worth(population, state.focus)
    return favouring_small_segments(population, sizes) if state.by else sizes


def _first_appearances(values: np.ndarray) -> np.ndarray:
    return values[np.sort(np.unique(values, return_index=True)[1])]


def _rows_of(drawn: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The rows of these units, unit by unit."""
    places = np.full(units.max() + 1, -1)
    places[drawn] = np.arange(len(drawn))
    rows = np.flatnonzero(places[units] >= 0)
    return rows[np.argsort(places[units[rows]], kind="stable")]


def _by_size(sizes: np.ndarray, known_sizes: np.ndarray, known_chances: np.ndarray) -> np.ndarray:
    """A chance depends on a unit only through its size, so the earlier items trace that curve."""
    order = known_sizes.argsort()
    return np.interp(sizes, np.r_[0, known_sizes[order]], np.r_[0, known_chances[order]])


def _either(first: np.ndarray, second: np.ndarray) -> list[float]:
    return np.where(np.maximum(first, second) >= 1, 1, first + second - first * second).tolist()
