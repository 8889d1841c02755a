"""Accuracy of the stream methods. Each model is trained once, and its scores of a pool of rows are replayed.

python benchmarks/streams_accuracy.py SUITE_FOLDER patterns --steps 1000 --peaks 0 2 4 6
python benchmarks/streams_accuracy.py SUITE_FOLDER traffic | rare | recorded | drift
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import ndimage

import reprior
from reprior.artifact.model import Scored
from reprior.core.stream_options import HintName, StreamOptions
from reprior.online.history import history_of
from reprior.online.method import Step
from reprior.online.source import Source
from reprior.online.state import State
from reprior.online.stepping import METHODS, Stepper

LABEL_SHIFT_METHODS = ["fix", "fth", "ftfwh", "rogd", "flh-ftl", "uogd", "atlas", "atlas-ada", "auto"]


@dataclass
class Pool:
    """A model, and its scores of the rows that streams are drawn from. A stream is an array (steps, rows) of these."""

    model: reprior.Model
    scored: Scored
    labels: np.ndarray

    @classmethod
    def of(cls, model: reprior.Model, rows: Any, labels: np.ndarray) -> "Pool":
        return cls(model, model.outputs(rows), np.array([model.classes.index(name) for name in labels]))

    def batch(self, rows: np.ndarray) -> Scored:
        scored = self.scored
        return Scored(scored.logits[rows], scored.fold_logits[:, rows], scored.representation[rows], [])

    def states(self, stream: Iterable[np.ndarray], stepper: Stepper) -> Iterator[State]:
        state = stepper.start
        for rows in stream:
            yield (state := stepper.learn(state, self.batch(rows)))

    def bare_states(self, stream: Iterable[np.ndarray], stepper: Stepper) -> Iterator[State]:
        """The same predictions, without the cost of the filter that finds change points beside a method."""
        source, state = Source(self.model.reference, self.model.classes), dict(stepper.start)
        method = METHODS[stepper.options.method](source, state["target_prior"], stepper.options)
        for number, rows in enumerate(stream, 1):
            batch = self.batch(rows)
            state |= method.step(state, Step(number, source, batch.fold_logits, batch.representation))
            yield state | {"target_prior": state.get("prior", state["target_prior"])}

    def stepper(self, method: str, **options: Any) -> Stepper:
        return Stepper(self.model.manifest, self.model.reference, StreamOptions(method=method, **options))

    def error(self, stream: np.ndarray, method: str, **options: Any) -> float:
        """In per cent. After a colon comes the hint."""
        method, _, hint = method.partition(":")
        stepper = self.stepper(method, hint=hint or None, **options)
        states = (self.states if method == "auto" else self.bare_states)(stream, stepper)
        labels = [stepper.predict(state, self.batch(rows))[0] for rows, state in zip(stream, states, strict=True)]
        return 100 * float(np.mean(labels != np.array(self.model.classes)[self.labels[stream]]))

    def told(self, stream: np.ndarray, priors: np.ndarray) -> float:
        shifts = np.array([self.model.log_shift(prior) for prior in priors])
        return 100 * float(
            np.mean((self.scored.logits[stream] + shifts[:, None]).argmax(axis=2) != self.labels[stream])
        )

    def draw(self, priors: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
        classes = (rng.random((len(priors), rows, 1)) > priors.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
        stream = np.empty_like(classes)
        for k in range(priors.shape[1]):
            stream[classes == k] = rng.choice(np.flatnonzero(self.labels == k), np.sum(classes == k))
        return stream


def trained(run: Any, name: str, rows: Any, labels: np.ndarray, **options: Any) -> reprior.Model:
    """A model for its source's own prior, so that `fix` is no adaptation at all."""
    path = run.cache / f"{name}.zip"
    if not path.exists():
        classes, counts = np.unique(labels, return_counts=True)
        prior = dict(zip(classes.tolist(), (counts / len(labels)).tolist(), strict=True))
        options = {"method": "posthoc", "learner": "mlp"} | options
        reprior.adapt(rows, labels=labels, target_prior=prior, **options).model.save(path)
    return reprior.load(path)


def image_pool(run: Any, name: str) -> Pool:
    task, (x, y) = run.streams.training_task(name), run.tasks.load(name)
    return Pool.of(trained(run, name, task.source, task.source_labels), x[len(y) // 2 :], y[len(y) // 2 :])


def table_pool(run: Any, name: str, source_rows: int, **options: Any) -> Pool:
    x, y = run.tasks.load(name)
    source, rest = np.split(np.random.default_rng(0).permutation(len(y)), [source_rows])
    return Pool.of(trained(run, name, x.iloc[source], y[source], **options), x.iloc[rest], y[rest])


def with_gap(table: pd.DataFrame, *methods: str) -> pd.DataFrame:
    gap = table["fix"] - table["told"]
    return table.assign(**{f"{name} closes": 100 * (table["fix"] - table[name]) / gap for name in methods})


def patterns(run: Any) -> pd.DataFrame:
    """The suite's four patterns, 10 rows a step."""
    methods = LABEL_SHIFT_METHODS + [f"atlas-ada:{hint}" for hint in get_args(HintName)[:-1] if run.hints]
    results = []
    for name in ("fashion", "mnist"):
        pool, y = image_pool(run, name), run.tasks.load(name)[1]
        for pattern in run.streams.PATTERNS:
            for seed, peak in enumerate(run.peaks):
                # The suite draws the rows' places in the pool, and not the rows.
                with patch.object(run.streams, "load", return_value=(np.arange(len(y)) - len(y) // 2, y)):
                    steps = list(run.streams.stream(name, pattern, peak, run.steps, seed=seed))
                stream = np.array([rows for rows, _, _ in steps])
                priors = np.array([[prior[label] for label in pool.model.classes] for _, _, prior in steps])
                errors = {method: pool.error(stream, method, horizon=run.horizon) for method in methods}
                results.append({"data": name, "pattern": pattern, **errors, "told": pool.told(stream, priors)})
    table = pd.DataFrame(results).groupby(["data", "pattern"], sort=False).mean()
    for name, mean in table.groupby("data").mean().iterrows():
        table.loc[(name, "mean"), :] = mean
    return with_gap(table, "atlas", "auto").T


def traffic(run: Any) -> pd.DataFrame:
    """Other data, other sizes of request, and mixes that never come back."""
    pools = {name: image_pool(run, name) for name in ("fashion", "mnist")}
    pools |= {"letter": table_pool(run, "letter", 3000), "drybean": table_pool(run, "drybean", 1000)}
    rng, results = np.random.default_rng(0), {}
    for name, pool in pools.items():
        own = np.array([pool.model.manifest.prior[label] for label in pool.model.classes])
        for kind, steps, rows in [("none", 2000, 10), ("jumps", 1000, 10), ("jumps", 4000, 1), ("jumps", 40, 1000)]:
            # A new mix comes about every 500 rows, or with every request that is larger.
            regimes = np.cumsum(rng.random(steps) < rows / 500) * (kind == "jumps")
            priors = np.vstack([own, rng.dirichlet(np.full(len(own), 0.5), steps)])[regimes]
            stream = pool.draw(priors, rows, rng)
            errors = {method: pool.error(stream, method) for method in ("fix", "ftfwh", "flh-ftl", "auto")}
            *_, last = pool.states(stream, pool.stepper("auto"))
            changes = {"jumps": regimes[-1], "found": len(history_of(last, pool.model.classes).change_points)}
            results[name, kind, rows] = errors | {"told": pool.told(stream, priors)} | changes
    return pd.DataFrame(results).T.rename_axis(["data", "shift", "rows"])


def rare(run: Any) -> pd.DataFrame:
    """One row a request, and a class of `adult` that goes from 0.2% to 2%."""
    pool, steps, results = table_pool(run, "adult", 15_000, learner="trees"), 6000, []
    priors = np.repeat([[0.998, 0.002], [0.98, 0.02]], steps, axis=0)
    for seed in range(8):
        stream, shares = pool.draw(priors, 1, np.random.default_rng(seed)), []
        for state in pool.states(stream, pool.stepper("auto")):
            shares.append(state["target_prior"][1])
        before, after = np.split(np.array(shares), 2)
        alarms = state["change_times"][:, 1] - steps
        results.append(
            {
                "% before": 100 * before[-2000:].mean(),
                "% after": 100 * after[-2000:].mean(),
                "rows to 1%": np.append(np.flatnonzero(after >= 0.01), np.inf)[0],
                "rows to change point": np.append(alarms[alarms > 0], np.inf)[0],
            }
        )
    return (
        pd.DataFrame(results)
        .quantile([0, 0.5, 1], interpolation="higher")
        .rename({0: "least", 0.5: "median", 1: "most"})
    )


def recorded(run: Any) -> pd.DataFrame:
    """Real streams in their recorded order. The first fifth is the source."""
    results = {}
    for name in ("insects", "elec2"):
        x, y = run.tasks.load(name)
        x, cut = x.drop(columns="group"), len(y) // 5
        pool = Pool.of(trained(run, name, x[:cut], y[:cut], keep_inputs=True), x[cut:], y[cut:])
        stream = np.arange(len(pool.labels) // 10 * 10).reshape(-1, 10)
        results[f"{name}, {len(stream)} steps"] = {method: pool.error(stream, method) for method in METHODS}
    return pd.DataFrame(results)


def drift(run: Any) -> pd.DataFrame:
    """Pictures that turn: the source has every angle up to 90°, and the stream's angle moves through them."""
    rng, results, steps = np.random.default_rng(0), {}, 1000
    for name in ("fashion", "mnist"):
        x, y = run.tasks.load(name)

        def turned(rows: np.ndarray, angles: np.ndarray, x: np.ndarray = x) -> np.ndarray:
            return np.array(
                [ndimage.rotate(x[i], a, reshape=False, order=1) for i, a in zip(rows, angles, strict=True)]
            )

        source = turned(np.arange(5000), rng.uniform(0, 90, 5000))
        models = {
            learner: trained(run, f"{name}-turned-{learner}", source, y[:5000], learner=learner, keep_inputs=True)
            for learner in ("linear", "mlp")
        }
        rows, stream = rng.integers(len(y) // 2, len(y), 10 * steps), np.arange(10 * steps).reshape(-1, 10)
        for pattern in ("lin", "squ"):
            centres = 10 + 70 * run.streams.mixing(pattern, steps, rng).repeat(10)
            pictures = turned(rows, centres + rng.uniform(-10, 10, len(rows)))
            for learner, model in models.items():
                pool = Pool.of(model, pictures, y[rows])
                results[name, learner, pattern] = {m: pool.error(stream, m) for m in ("fix", "auto", "accous")}
    return pd.DataFrame(results).T.sort_index()


EXPERIMENTS: dict[str, Callable[[Any], pd.DataFrame]] = {
    f.__name__: f for f in (patterns, traffic, rare, recorded, drift)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--cache", type=Path, default=Path("build/streams"), help="where trained models are kept")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--peaks", nargs="+", default=["0", "2", "4", "6"])
    parser.add_argument("--horizon", type=int, help="tell the methods how many steps there will be")
    parser.add_argument("--hints", action="store_true", help="run atlas-ada with its other hints too")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    sys.path.insert(0, str(arguments.suite))
    run = SimpleNamespace(**vars(arguments), tasks=import_module("tasks"), streams=import_module("streams"))
    print(EXPERIMENTS[arguments.experiment](run).round(2).to_string())
    print(f"{time.process_time():.0f} s of CPU time", file=sys.stderr)


if __name__ == "__main__":
    main()
