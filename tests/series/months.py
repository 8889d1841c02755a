"""Payments, some of them fraud, month after month."""

import numpy as np
import polars as pl

QUICK = {"method": "posthoc", "learner": "linear"}


def payments(share, rows=1000, seed=0, gap=4):
    rng = np.random.default_rng(seed)
    is_fraud = np.arange(rows) < round(share * rows)
    columns = {"amount": rng.normal(gap * is_fraud).round(3), "hour": rng.normal(size=rows).round(3)}
    return pl.DataFrame(columns | {"label": np.where(is_fraud, "fraud", "fine")})


SOURCE = payments(0.3, 600, 100)
SHARES = {"2026-01": 0.05, "2026-02": 0.2, "2026-03": 0.2, "2026-04": 0.04, "2026-05": 0.3}
MONTHS = {name: payments(share, seed=seed) for seed, (name, share) in enumerate(SHARES.items())}
DATED = [rows.with_columns(paid=pl.lit(f"{name}-15")) for name, rows in MONTHS.items()]
YEAR = pl.concat(DATED).sample(fraction=1, shuffle=True, seed=0)
FEBRUARY = MONTHS["2026-02"]
# March's file, with three rows that are dated in February.
STRAYS = pl.concat([DATED[1][:3], DATED[2]])


def labels_of(items):
    return {item.row: FEBRUARY["label"][item.row] for item in items}
