"""Sources and targets, made from a table. The same arguments always give the same rows.

Targets keep their column `label`, which Reprior only uses to score its result.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

import reprior

SOURCE_ROWS = 1500
TARGET_ROWS = 1500
MOST_TARGETS = 6
MOST_SOURCE_PERIODS = 16
FEWEST_TARGET_ROWS = 90
FEWEST_CLASS_ROWS = 5


@dataclass(frozen=True)
class Task:
    source: pd.DataFrame
    # By kind: `real`, `tilted` or `drawn`.
    targets: dict[str, list[pd.DataFrame]]
    # The site or period of each source row.
    domains: pd.Series | None = None

    def each_target(self) -> list[tuple[str, pd.DataFrame]]:
        return [(kind, target) for kind, targets in self.targets.items() for target in targets]


def standard_tasks(table: pd.DataFrame) -> list[Task]:
    """One task of real shifts if the table has domains, and otherwise two of drawn ones."""
    if "domain" in table:
        return [real_task(table, held_out_domains(table))]
    target_alphas = [1.0] * MOST_TARGETS
    return [drawn_task(table, None, target_alphas, seed=0), drawn_task(table, 1.0, target_alphas, seed=1)]


def adapt_each(task: Task, **options: object) -> Iterator[tuple[str, pd.DataFrame, reprior.Adaptation]]:
    """The job that trains on the first target, and then a job from its model on each of the others."""
    (kind, first), *others = task.each_target()
    adapted = reprior.adapt(task.source, first, **options)
    yield kind, first, adapted
    for kind, target in others:
        yield kind, target, reprior.adapt(adapted.model, target)


def is_in_time(table: pd.DataFrame) -> bool:
    return bool(table["domain"].str.startswith("period ").all())


def evenly_spaced(names: Sequence[str], count: int) -> list[str]:
    places = np.linspace(0, len(names) - 1, min(count, len(names))).round().astype(int)
    return [names[place] for place in places]


def held_out_domains(table: pd.DataFrame) -> list[str]:
    """A third of the domains that are large enough, and six at most. Of periods, they come from the last third."""
    sizes = table["domain"].value_counts().sort_index()
    large = list(sizes.index[sizes >= FEWEST_TARGET_ROWS])
    third = math.ceil(len(large) / 3)
    candidates = large[-third:] if is_in_time(table) else large
    return evenly_spaced(candidates, min(third, MOST_TARGETS))


def real_task(table: pd.DataFrame, held_out: list[str], seed: int = 0) -> Task:
    """Each held-out domain is a target. The source comes from the other sites, or from earlier periods."""
    if is_in_time(table):
        earlier = sorted(domain for domain in table["domain"].unique() if domain < min(held_out))
        known = table[table["domain"].isin(earlier[-MOST_SOURCE_PERIODS:])]
    else:
        known = table[~table["domain"].isin(held_out)]
    source = at_most(known, SOURCE_ROWS, seed)
    class_sizes = source.groupby("label")["label"].transform("size")
    source = source[class_sizes >= FEWEST_CLASS_ROWS].reset_index(drop=True)

    real = [at_most(table[table["domain"] == domain], TARGET_ROWS, seed).drop(columns="domain") for domain in held_out]
    with_tilt = [tilted(target, seed + number) for number, target in enumerate(real)]
    return Task(source.drop(columns="domain"), {"real": real, "tilted": with_tilt}, source["domain"])


def at_most(rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    return rows.sample(min(count, len(rows)), random_state=seed).reset_index(drop=True)


def strong_shift(class_sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random proportions, in which a class of a few rows cannot take much."""
    shares = rng.dirichlet(np.full(len(class_sizes), 0.5)) * np.minimum(class_sizes / 30, 1)
    return shares / shares.sum()


def tilted(target: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Half as many rows, with a strong label shift on top of the real one, so that never correcting cannot win."""
    rng = np.random.default_rng(seed)
    class_sizes = target["label"].value_counts().sort_index()
    return resampled(target, strong_shift(class_sizes.to_numpy(), rng), len(target) // 2, rng)


def resampled(pool: pd.DataFrame, shares: np.ndarray, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Rows drawn with replacement from a population with these shares of the sorted classes."""
    _, classes, sizes = np.unique(pool["label"], return_inverse=True, return_counts=True)
    chances = (shares / sizes)[classes]
    return pool.iloc[rng.choice(len(pool), count, p=chances / chances.sum())].reset_index(drop=True)


def random_shares(classes: int, alpha: float | None, rng: np.random.Generator) -> np.ndarray:
    """From Dirichlet(α), or equal for no α."""
    if alpha is None:
        return np.full(classes, 1 / classes)
    return rng.dirichlet(np.full(classes, alpha))


def drawn_task(
    table: pd.DataFrame,
    source_alpha: float | None,
    target_alphas: Sequence[float | None],
    seed: int,
    source_rows: int = SOURCE_ROWS,
    target_rows: int = TARGET_ROWS,
) -> Task:
    """Pure label shift. The source comes from one half of the table, and the targets from the other."""
    rng = np.random.default_rng(seed)
    classes = table["label"].nunique()
    source_pool, target_pool = halves(table, rng)
    source_shares = random_shares(classes, source_alpha, rng)
    target_shares = [random_shares(classes, alpha, rng) for alpha in target_alphas]

    source_counts = FEWEST_CLASS_ROWS + rng.multinomial(source_rows - FEWEST_CLASS_ROWS * classes, source_shares)
    source = with_class_counts(source_pool, source_counts, rng)
    targets = [with_class_counts(target_pool, rng.multinomial(target_rows, shares), rng) for shares in target_shares]
    return Task(source, {"drawn": targets})


def halves(table: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    first, second = np.array_split(rng.permutation(len(table)), 2)
    return table.iloc[first], table.iloc[second]


def with_class_counts(pool: pd.DataFrame, counts: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Rows of the sorted classes, none of them twice. If a class has too few, all counts shrink alike."""
    members = list(pool.groupby("label").indices.values())
    scale = min(1, *(len(rows) / count for rows, count in zip(members, counts, strict=True) if count))
    sizes = np.maximum((counts * scale).astype(int), np.minimum(counts, FEWEST_CLASS_ROWS))
    picked = [rng.choice(rows, size, replace=False) for rows, size in zip(members, sizes, strict=True)]
    return pool.iloc[rng.permutation(np.concatenate(picked))].reset_index(drop=True)
