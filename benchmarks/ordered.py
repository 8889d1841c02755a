"""Diamonds' price as a number, and cut into grades, with targets tilted towards cheap and towards dear.

python benchmarks/ordered.py SUITE_FOLDER number|grades|natural [--sources 3] [--targets 6]
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import reprior

WEAK = ["cut", "color", "clarity", "depth", "table"]
SOURCE_ROWS, TARGET_ROWS, GRADES = 4000, 2000, 8
# Tables whose domains nobody drew, each with a column of numbers as its label.
NATURAL = [
    ("natural/heart", "age"),
    ("natural/heart", "thalach"),
    ("natural/storms", "wind"),
    ("natural/storms", "lat"),
    ("natural/loans", "interest_rate"),
    ("natural/loans", "loan_amount"),
    ("natural/rain", "f1"),
    ("natural/rain", "f5"),
    ("natural/cytometry", "CD4"),
    ("data/gasoline", "label"),
]
NATURAL_ROWS, NATURAL_TARGETS = 1500, 8


def tilted(pool: pd.DataFrame, tilt: float, shape: int, rng: np.random.Generator) -> pd.DataFrame:
    """Rows drawn by their price alone. The log weight is linear in the log price, the rank or the root, in turn."""
    prices = pool["price"]
    line = [np.log(prices), prices.rank(), np.sqrt(prices)][shape % 3]
    keys = tilt * (line - line.mean()) / line.std() + rng.gumbel(size=len(pool))
    return pool.loc[keys.nlargest(TARGET_ROWS).index]


def draws(arguments: argparse.Namespace) -> Iterator[tuple[str, pd.DataFrame, list[tuple[str, pd.DataFrame]]]]:
    diamonds = pd.read_parquet(arguments.suite / "data" / "diamonds.parquet").rename(columns={"label": "price"})
    for seed, features in product(range(arguments.sources), ("all", "weak")):
        rng = np.random.default_rng(seed)
        rows = diamonds.sample(frac=1, random_state=seed)[diamonds.columns if features == "all" else [*WEAK, "price"]]
        targets = [
            (side, tilted(rows[SOURCE_ROWS:], tilt, number, rng))
            for (side, tilt), number in product({"cheap": -1, "dear": 1}.items(), range(arguments.targets))
        ]
        yield features, rows[:SOURCE_ROWS], targets


def boosted(source: pd.DataFrame, label: str) -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(random_state=0).fit(inputs(source, label), source[label])


def inputs(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    words = rows.select_dtypes(exclude="number").columns
    return rows.astype(dict.fromkeys(words, "category")).drop(columns=[label, "domain"], errors="ignore")


def scored(result: reprior.Result, truth: pd.Series, unadapted: np.ndarray) -> dict[str, float]:
    found, errors = result.target_distribution, result.evaluation.value_errors
    low, high = found.mean_interval
    return {
        "mean error": abs(found.mean - truth.mean()),
        "boosting's": abs(unadapted.mean() - truth.mean()),
        "squared error": errors.adapted**2 / np.mean((unadapted - truth) ** 2),
        "over our unadapted": (errors.adapted / errors.unadapted) ** 2,
        "covers": low <= truth.mean() <= high,
        "half width": (high - low) / 2,
        "quantiles covered": np.mean(
            [a <= truth.quantile(float(level)) <= b for level, (a, b) in found.quantile_intervals.items()]
        ),
        "other_shift": result.diagnosis.verdict == "other_shift",
        "beyond": any(warning.code == "beyond_source_range" for warning in result.warnings),
    }


def number(arguments: argparse.Namespace) -> Iterator[dict]:
    for features, source, targets in draws(arguments):
        model = reprior.adapt(source, targets[0][1], label_column="price", label_kind="number").model
        peer = boosted(source, "price")
        for side, target in targets:
            result, unadapted = reprior.adapt(model, target).result, peer.predict(inputs(target, "price"))
            yield {"case": f"{features}, {side}"} | scored(result, target["price"], unadapted)


def grades(arguments: argparse.Namespace) -> Iterator[dict]:
    for features, source, targets in draws(arguments):
        edges = source["price"].quantile(np.arange(1, GRADES) / GRADES)
        source, *graded = (
            rows.assign(label=np.searchsorted(edges, rows["price"])).drop(columns="price")
            for rows in (source, *(target for _, target in targets))
        )
        # One model of each kind serves all the targets, so neither learns from pseudo-labels.
        plain, ordered = (
            reprior.adapt(source, source[:0:-3], ratio=0, label_kind=kind).model for kind in ("class", "ordinal")
        )
        for (side, _), target in zip(targets, graded, strict=True):
            truth = np.bincount(target["label"], minlength=GRADES) / len(target)
            before, after = (reprior.adapt(model, target).result for model in (plain, ordered))
            distances = [np.abs(np.cumsum([*result.target_prior.values()] - truth)).sum() for result in (before, after)]
            low, high = after.target_distribution.mean_interval
            yield {
                "case": f"{features}, {side}",
                "as classes": distances[0],
                "as grades": distances[1],
                "covers": low <= target["label"].mean() <= high,
                "shares covered": np.mean(
                    [a <= t <= b for t, (a, b) in zip(truth, after.target_prior_interval.values(), strict=True)]
                ),
                "other_shift": after.diagnosis.verdict == "other_shift",
            }


def natural(arguments: argparse.Namespace) -> Iterator[dict]:
    """A third of the domains, at most eight, are targets in turn. Errors are in the label's standard deviations."""
    for name, label in NATURAL:
        table = pd.read_parquet(arguments.suite / f"{name}.parquet").dropna(subset=label)
        table = table.drop(columns=[] if label == "label" else "label").astype({"domain": str})
        sizes = table["domain"].value_counts()
        large = sizes.index[sizes >= min(sizes.median(), 100)].sort_values().to_series()
        held_out = large.sample(min(-(-len(large) // 3), NATURAL_TARGETS), random_state=0)
        source = table[~table["domain"].isin(held_out)].sample(frac=1, random_state=0)
        source = source[source["domain"].isin(source["domain"].unique()[:20])][:NATURAL_ROWS]
        peer, deviation = boosted(source, label), source[label].std()
        for case, fields in {
            "no domains": {"ignore_columns": "domain"},
            "domains": {"domain_column": "domain"},
        }.items():
            model = reprior.adapt(source, source[:50], label_column=label, label_kind="number", **fields).model
            for target in (table[table["domain"] == domain] for domain in held_out):
                scores = scored(reprior.adapt(model, target).result, target[label], peer.predict(inputs(target, label)))
                scaled = {key: scores[key] / deviation for key in ("mean error", "boosting's", "half width")}
                yield {"case": case, "table": f"{name} {label}"} | scores | scaled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("work", choices=["number", "grades", "natural"])
    parser.add_argument("--sources", type=int, default=3)
    parser.add_argument("--targets", type=int, default=6, help="for each source and side")
    arguments = parser.parse_args()
    results = pd.DataFrame({"number": number, "grades": grades, "natural": natural}[arguments.work](arguments))
    if "table" in results:
        results = results.groupby(["case", "table"]).mean()
        print(results.round(3).to_string())
    print(results.groupby("case").mean().round(3).to_string())


if __name__ == "__main__":
    main()
