"""Tasks whose model is trained once, and kept as the evidence that inference gets. An experiment then takes seconds.

The cache holds pickles, so read only your own.
"""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import reprior
from benchmarks.harness import data, tasks
from benchmarks.harness.tasks import Task
from reprior.estimators.confusion import label_log_likelihoods
from reprior.estimators.scores import Scores
from reprior.inference.evidence import Columns
from reprior.pipeline.reestimation import inputs_of, scores_of

# The suite's tables for drawn shifts, with their source and target rows.
DRAWN_SIZES = {"drybean": (700, 1500), "adult": (2000, 5000), "letter": (2000, 3000)}
# The α of the source's and the target's proportions. None is for equal classes.
DRAWN_ALPHAS = {"source": (1.0, None), "target": (None, 0.5), "both": (1.0, 1.0), "none": (None, None)}
FEWEST_SPARE_ROWS = 400
PURE_ROWS = 700
UNSHIFTED_ROWS = 1000


@dataclass(frozen=True)
class ScoredTarget:
    """`kind` is `real`, `tilted`, `pure` (label shift alone), `none` (no shift) or `drawn`."""

    collection: str
    table: str
    kind: str
    scores: Scores
    columns: Columns | None
    truth: np.ndarray  # (m,): each row's class by position, or K for one that the source lacks

    def as_answers(self) -> "ScoredTarget":
        """What a labeller would give: one class for each row, with half a regard for how common it is."""
        scores = self.scores
        classes = len(scores.classes)
        source, target = (
            np.eye(classes)[(logits - np.log(scores.implied_prior) / 2).argmax(axis=1)]
            for logits in (scores.source, scores.target.mean(axis=0))
        )
        likelihoods = label_log_likelihoods(source, scores.labels, classes)
        answers = replace(scores, source=source @ likelihoods, target=(target @ likelihoods)[None])
        return replace(self, scores=answers.calibrated(), columns=None)


def read_cache(cache: Path) -> list[ScoredTarget]:
    return [target for path in sorted(cache.glob("*.pickle")) for target in pickle.loads(path.read_bytes())]


def fill_cache(cache: Path, collection: str, named_tasks: Iterator[tuple[str, str, Task]]) -> None:
    """Tasks that the cache has already are skipped."""
    cache.mkdir(parents=True, exist_ok=True)
    for table, variant, task in named_tasks:
        path = cache / f"{table}-{variant}.pickle"
        if path.exists():
            continue
        print(path.stem, flush=True)
        targets = task.each_target()
        model = reprior.adapt(task.source, targets[0][1].drop(columns="label"), ratio=0).model
        scored = [ScoredTarget(collection, table, kind, *evidence_of(model, target)) for kind, target in targets]
        path.write_bytes(pickle.dumps(scored))


def evidence_of(model: reprior.Model, target: pd.DataFrame) -> tuple[Scores, Columns | None, np.ndarray]:
    outputs = model.outputs(target.drop(columns="label"))
    scores = scores_of(model, outputs, None)
    inputs = inputs_of(model, outputs)
    positions = {name.lower(): k for k, name in enumerate(model.classes)}
    truth = np.array([positions.get(label.lower(), len(positions)) for label in target["label"]])
    return scores, inputs.columns(scores) if inputs else None, truth


def real_tasks(names: list[str]) -> Iterator[tuple[str, str, Task]]:
    """Up to six domains of each table, each with a source of its own. A period needs enough earlier ones."""
    for name, table in data.load_all(names):
        sizes = table["domain"].value_counts().sort_index()
        if tasks.is_in_time(table):
            sizes = sizes.iloc[len(sizes) // 3 + 1 :]
        large = list(sizes.index[sizes >= tasks.FEWEST_TARGET_ROWS])
        for seed, domain in enumerate(tasks.evenly_spaced(large, tasks.MOST_TARGETS)):
            task = tasks.real_task(table, [domain], seed)
            yield name, str(seed), Task(task.source, task.targets | driftless_targets(table, task, seed))


def driftless_targets(table: pd.DataFrame, task: Task, seed: int) -> dict[str, list[pd.DataFrame]]:
    """A target of pure label shift and one with no shift, from spare rows of the source's own domains and classes."""
    features = task.source.columns.drop("label")
    alike = table[table["domain"].isin(task.domains) & table["label"].isin(task.source["label"])]
    source_hashes = pd.util.hash_pandas_object(task.source[features], index=False)
    is_in_source = pd.util.hash_pandas_object(alike[features], index=False).isin(source_hashes)
    spare = tasks.at_most(alike.loc[~is_in_source, task.source.columns], 2000, seed=0)
    if len(spare) < FEWEST_SPARE_ROWS:
        return {}
    return {"pure": [pure_shift(spare, np.random.default_rng(seed))], "none": [spare[:UNSHIFTED_ROWS]]}


def pure_shift(pool: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Rows with random proportions, none of them twice. If a class has too few, the counts shrink by up to 60%."""
    members = list(pool.groupby("label").indices.values())
    available = np.array([len(rows) for rows in members])
    wanted = rng.multinomial(PURE_ROWS, tasks.strong_shift(available, rng))
    scale = np.clip(np.min(available / wanted.clip(1e-9)), 0.4, 1)
    sizes = np.minimum(available, (wanted * scale).astype(int))
    picked = [rng.choice(rows, size, replace=False) for rows, size in zip(members, sizes, strict=True)]
    return pool.iloc[np.concatenate(picked)]


def drawn_tasks(folder: Path) -> Iterator[tuple[str, str, Task]]:
    """Twelve drawn tasks of three tables, and each later period of Insects after its first two."""
    for name, sizes in DRAWN_SIZES.items():
        table = data.load(str(folder / f"{name}.parquet"))
        for shift, (source_alpha, target_alpha) in DRAWN_ALPHAS.items():
            for seed in range(3):
                yield name, f"{shift}-{seed}", tasks.drawn_task(table, source_alpha, [target_alpha], seed, *sizes)
    insects = data.load(str(folder / "insects.parquet"))
    periods = insects.pop("group")
    for period in range(2, 10):
        yield "insects", str(period), Task(insects[periods < 2], {"drawn": [insects[periods == period]]})
