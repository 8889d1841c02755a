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

    # Each unit has had a chance in every draw. An item's earlier ones are known, and a new one's follow from its size.
    earlier_chances = [item.draw_chances or [item.chance] for item in state.items]
    kept = [
        _with_chances(item, [*before, now])
        for item, before, now in zip(state.items, earlier_chances, chances[earlier].tolist(), strict=True)
    ]
    new_rows = _rows_of(drawn, units) if is_by_group else drawn
    by_draw = [_by_size(sizes[units[new_rows]], sizes[earlier], known) for known in np.transpose(earlier_chances)]
    if state.held_chances:
        by_draw[0] = held_chances_of(population, state.held_chances, new_rows)
    by_draw.append(chances[units[new_rows]])
    return kept + new_items(population, new_rows, np.transpose(by_draw))


def new_items(population: Population, rows: np.ndarray, chances: np.ndarray) -> list[AuditItem]:
    """`chances` is (rows, draws), and the last draw took these rows."""
    named = zip(population.in_file(rows), population.ids.gather(rows), chances.tolist(), strict=True)
    return [_with_chances(AuditItem(row=row, id=name, chance=0, draw=len(own) - 1), own) for row, name, own in named]


def held_chances_of(population: Population, held_chances: list[float], rows: np.ndarray) -> np.ndarray:
    if population.segments is None or len(held_chances) == 1:
        return np.full(len(rows), held_chances[0])
    return np.array(held_chances)[population.segments.codes[rows]]


def labelling_chances(items: list[AuditItem]) -> np.ndarray:
    """The chance that each item would be drawn and get its label.

    A draw's items are in a random order, so those with a label are a random share of them.
    """
    chances = np.array([item.draw_chances or [item.chance] for item in items])
    draws = np.array([item.draw for item in items])
    has_label = np.array([bool(item.votes) for item in items])
    for draw, own_chances in enumerate(chances.T):
        is_sure = own_chances >= 1
        is_own = draws == draw
        # Rows that were sure to be drawn are far heavier than the rest, and stand only for one another.
        for stratum in (is_sure, ~is_sure):
            peers = is_own & stratum if (is_own & stratum).any() else is_own
            own_chances[stratum] *= has_label[peers].mean() if peers.any() else 0
    return _in_any_draw(chances)


def _with_chances(item: AuditItem, chances: list[float]) -> AuditItem:
    if len(chances) == 1:
        return item.model_copy(update={"chance": chances[0]})
    return item.model_copy(update={"chance": float(_in_any_draw(np.array(chances))), "draw_chances": chances})


def _in_any_draw(chances: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return -np.expm1(np.log1p(-chances).sum(axis=-1))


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
