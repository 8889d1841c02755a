"""`reprior sample`: made-up inspections of machines, whose true proportions are known."""

from pathlib import Path

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError
from reprior.core.terminal import print_message

# The mean temperature, vibration and noise of each condition, and how often a machine in it leaks.
CONDITIONS = {"fine": (60, 2.0, 70, 0.05), "worn": (66, 3.1, 73, 0.2), "broken": (74, 3.4, 79, 0.6)}
SPREADS = (5, 0.6, 4)
# Each file's rows, by site and condition. Only the source has labels. A condition is split between the sites alike in
# every file, or `site` would have shifted too.
FILES = {
    "source.csv": {"north": (960, 90, 30), "south": (640, 210, 70)},
    "target.csv": {"north": (360, 300, 120), "south": (240, 700, 280)},
    "later.csv": {"north": (300, 60, 90), "south": (200, 140, 210)},
}
# The labels of later.csv, which stand in for a person in the manual's audits.
LATER_LABELS = "later-labels.csv"
# The rows of later.csv, with what two cheap judges say of each.
JUDGED = "judged.csv"


def write_sample(folder: Path) -> None:
    if taken := [name for name in (*FILES, LATER_LABELS, JUDGED) if (folder / name).exists()]:
        raise InvalidInputError("file_exists", f"{folder / taken[0]} exists already. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name, sites in FILES.items():
        parts = [
            _inspections(site, condition, rows, rng)
            for site, counts in sites.items()
            for condition, rows in zip(CONDITIONS, counts, strict=True)
        ]
        frame = pl.concat(parts)
        frame = frame[rng.permutation(len(frame))]
        frame.drop([] if name == "source.csv" else ["label"]).write_csv(folder / name)
        if name == "later.csv":
            frame.select("label").write_csv(folder / LATER_LABELS)
            _judged(frame.drop("label")).write_csv(folder / JUDGED)
        shares = (f"{(frame['label'] == condition).sum() / len(frame):.0%} {condition}" for condition in CONDITIONS)
        print_message(f"{folder / name}: {len(frame):,} rows, {', '.join(shares)}")


def _judged(inspections: pl.DataFrame) -> pl.DataFrame:
    rule = pl.when(pl.col("vibration") > 2.6).then(pl.lit("check")).otherwise(pl.lit("ok"))
    score = (pl.col("temperature") - 60) / 5 + (pl.col("noise") - 70) / 4
    return inspections.with_columns(rule=rule, score=score.round(1))


def _inspections(site: str, condition: str, rows: int, rng: np.random.Generator) -> pl.DataFrame:
    *means, leaks = CONDITIONS[condition]
    readings = rng.normal(means, SPREADS, (rows, len(means))).round(2)
    return pl.DataFrame(readings, ["temperature", "vibration", "noise"], orient="row").with_columns(
        leak=pl.Series(np.where(rng.random(rows) < leaks, "yes", "no")), site=pl.lit(site), label=pl.lit(condition)
    )
