"""The page's code, on the public tables where SUITE_DATA or ../shared has them, and else on made-up ones."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PUBLIC = Path(os.environ.get("SUITE_DATA", ROOT.parent / "shared/suite/data"))


def made_up(shares):
    rng = np.random.default_rng(0)
    labels = rng.choice(len(shares), 20_000, p=shares)
    rows = rng.standard_normal((len(labels), 4)) + 2 * np.eye(4)[labels]
    return pd.DataFrame(rows, columns=list("abcd")).assign(label=[f"kind {k}" for k in labels])


@pytest.mark.slow
def test_the_how_tos(tmp_path, monkeypatch):
    for name, shares in {"drybean.parquet": [0.4, 0.3, 0.2, 0.1], "adult.parquet": [0.75, 0.25]}.items():
        (pd.read_parquet(PUBLIC / name) if (PUBLIC / name).exists() else made_up(shares)).to_parquet(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/how-to.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), made := {})

    for month in made["january"].result, made["february"].result:
        assert len(month.segments) == 12
        assert month.evaluation.accuracy > month.evaluation.unadapted_accuracy
    animals = made["survey"]["label"].value_counts() / 5
    counts = made["counted"].group_counts
    assert counts.groups == 300
    assert np.mean([low <= animals.get(name, 0) <= high for name, (low, high) in counts.counts_interval.items()]) > 0.7
    watched = made["watched"].result
    assert watched.target_prior[made["fraud"]] == pytest.approx(0.02, abs=0.015)
    assert made["planned"].result.estimated_performance.expected_cost == pytest.approx(watched.evaluation.cost, rel=0.3)
