"""Do the intervals and the alerts hold, for changes, verdicts, segments and groups?

The coverage of a plain job's intervals is among the figures of `benchmarks.accuracy headline`.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

import reprior
from benchmarks.harness import data, metrics, tasks
from benchmarks.harness.running import Tables, commands, show
from benchmarks.harness.tasks import Task, adapt_each

app = commands(__doc__)

TARGET_ROWS = 1000
SHARE_BEFORE = 0.05
SHARE_AFTER = 0.1
NEW_CLASS_SHARE = 0.15
SITE_ROWS = np.geomspace(20, 600, 12).astype(int)
GROUPS = 300
COPIES = 5


def seeded_halves(
    names: list[str], draws: int
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, np.random.Generator]]:
    """For each table and draw: its name, a random source, a pool of other rows, and the draw's generator."""
    for name, table in data.load_all(names):
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            source_pool, pool = tasks.halves(table, rng)
            yield name, source_pool[: tasks.SOURCE_ROWS], pool, rng


def shifted(pool: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Up to `count` rows with random proportions, none of them twice."""
    shares = tasks.random_shares(pool["label"].nunique(), 2, rng)
    return tasks.with_class_counts(pool, rng.multinomial(count, shares), rng)


@app.command()
def changes(tables: Tables = None, draws: int = 2, targets: int = 6) -> None:
    """How often `compare` calls a change, where there is none and where one class goes from 5% to 10%."""
    rows = []
    for name, source, pool, rng in seeded_halves(tables or ["magic", "penbased", "satimage"], draws):
        classes = np.unique(pool["label"])
        moving = rng.integers(len(classes))
        others = tasks.random_shares(len(classes) - 1, 3, rng)
        periods = {}
        for period, share in {"before": SHARE_BEFORE, "after": SHARE_AFTER}.items():
            shares = np.insert(others * (1 - share), moving, share)
            periods[period] = [tasks.resampled(pool, shares, TARGET_ROWS, rng) for _ in range(targets)]

        model = reprior.adapt(source, pool[:TARGET_ROWS]).model
        before = [reprior.adapt(model, target) for target in periods["before"]]
        after = [reprior.adapt(model, target) for target in periods["after"]]
        unchanged = [change for pair in combinations(before, 2) for change in reprior.compare(*pair).change.values()]
        moved = [reprior.compare(*pair).change[classes[moving]] for pair in product(after, before)]
        row = {
            "false calls": np.mean([change.direction != "unclear" for change in unchanged]),
            "called up": np.mean([change.direction == "up" for change in moved]),
            "coverage": np.mean([metrics.holds(change.interval, SHARE_AFTER - SHARE_BEFORE) for change in moved]),
        }
        rows.append({"table": name} | row)
    show("Means over the draws", pd.DataFrame(rows).groupby("table").mean())


@app.command()
def diagnosis(tables: Tables = None, draws: int = 2) -> None:
    """How often the verdict is `other_shift`: under label shift, with drifted columns, and with a new class."""
    rows = []
    for _, source, pool, rng in seeded_halves(tables or ["penbased", "satimage", "texture"], draws):
        new_class = rng.choice(np.unique(pool["label"]))
        source = source[source["label"] != new_class]
        known = pool[pool["label"] != new_class]
        targets = {
            "label shift": shifted(known, TARGET_ROWS, rng),
            "drift": drifted(shifted(known, TARGET_ROWS, rng), source, rng),
            "new class": with_new_class(shifted(known, TARGET_ROWS, rng), pool[pool["label"] == new_class]),
        }
        for kind, target in targets.items():
            # The diagnosis does not use the rounds of self-training, so they are left out.
            result = reprior.adapt(source, target, ratio=0).result
            new_share = np.mean(target["label"] == new_class)
            row = {
                "jobs": 1,
                "other_shift": result.diagnosis.verdict == "other_shift",
                "novelty within 5 points": abs(result.novelty.share - new_share) <= 0.05,
            }
            rows.append({"kind": kind} | row)
    show("Counts", pd.DataFrame(rows).groupby("kind").sum())


def drifted(target: pd.DataFrame, source: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A quarter of the columns with numbers move up or down by half a standard deviation."""
    numeric = target.select_dtypes("number").columns
    moving = list(rng.choice(numeric, round(len(numeric) / 4), replace=False))
    moves = source[moving].std() * rng.choice([-0.5, 0.5], len(moving))
    return target.assign(**target[moving] + moves)


def with_new_class(target: pd.DataFrame, new_rows: pd.DataFrame) -> pd.DataFrame:
    count = round(len(target) * NEW_CLASS_SHARE / (1 - NEW_CLASS_SHARE))
    return pd.concat([target, new_rows[:count]])


@app.command()
def segments(tables: Tables = None, draws: int = 2) -> None:
    """Twelve sites of 20 to 600 rows, each with its own proportions: one prior for all, beside `by`."""
    rows = []
    for name, source, pool, rng in seeded_halves(tables or ["magic", "satimage"], draws):
        sites = {f"site {number}": shifted(pool, count, rng) for number, count in enumerate(SITE_ROWS)}
        target = pd.concat(site_rows.assign(site=site) for site, site_rows in sites.items())
        together = reprior.adapt(source, target, method="posthoc")
        by_site = reprior.adapt(together.model, target, by="site").result
        for site, site_rows in sites.items():
            row = {
                "error with one prior": 1 - together.result.evaluation.accuracy,
                "error with by": 1 - by_site.evaluation.accuracy,
                "coverage": metrics.coverage(by_site.segments[site].target_prior_interval, site_rows["label"]),
            }
            rows.append({"table": name} | row)
    show("Means over the sites and draws", pd.DataFrame(rows).groupby("table").mean())


@app.command()
def groups(tables: Tables = None, draws: int = 2) -> None:
    """Every row comes five times with a little noise, and the job is told so or is not."""
    rows = []
    for name, source, pool, rng in seeded_halves(tables or ["satimage"], draws):
        targets = [repeated(shifted(pool, GROUPS, rng), rng) for _ in range(tasks.MOST_TARGETS)]
        task = Task(repeated(source[:GROUPS], rng), {"drawn": targets})
        for field in "group_column", "ignore_columns":
            for _, target, adapted in adapt_each(task, method="posthoc", **{field: "animal"}):
                result = adapted.result
                row = {
                    "coverage": metrics.coverage(result.target_prior_interval, target["label"]),
                    "estimated less true accuracy": result.estimated_accuracy.adapted - result.evaluation.accuracy,
                }
                rows.append({"table": name, "field": field} | row)
    show("Means over the targets and draws", pd.DataFrame(rows).groupby(["table", "field"]).mean())


def repeated(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The noise is a twentieth of each column's deviation, and `animal` tells which rows are copies of one."""
    numeric = rows.select_dtypes("number").columns
    animals = np.repeat(np.arange(len(rows)), COPIES)
    copies = rows.iloc[animals].reset_index(drop=True)
    noise = rng.standard_normal((len(copies), len(numeric))) * rows[numeric].std().to_numpy() / 20
    return copies.assign(**copies[numeric] + noise, animal=animals)


if __name__ == "__main__":
    app()
