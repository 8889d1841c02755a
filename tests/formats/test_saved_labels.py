"""An audit and a series that the library saved, from release 3 on, keep their labels and go on."""

import json
from pathlib import Path

import pytest

import reprior

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/audit.json"))
pytestmark = pytest.mark.parametrize("folder", VERSIONS, ids=lambda path: path.name)


def expected(folder, name):
    return json.loads((folder / "answers.json").read_text(encoding="utf-8"))[name]


def test_a_saved_audit_has_its_estimate_and_takes_more_labels(folder):
    reading = {"judge_columns": ["score"], "weight_column": "views"}
    audit = reprior.measure(folder / "judged.csv", resume=folder / "audit.json", **reading)
    assert audit.estimate.target_prior == pytest.approx(expected(folder, "saved_audit")["target_prior"], abs=1e-3)
    assert audit.state.labeled == 20
    audit.label({audit.items[-1].row: "cat"})
    assert audit.state.labeled == 21


def test_a_saved_series_has_its_periods_labels_and_alerts(folder):
    series = reprior.Series.load(folder / "series.json")
    saved = expected(folder, "saved_series")
    assert [period.labels for period in series.periods] == [period["labels"] for period in saved["periods"]]
    for period, old in zip(series.periods, saved["periods"], strict=True):
        assert period.target_prior == pytest.approx(old["target_prior"], abs=1e-3)
    assert len(series.alerts) == len(saved["alerts"]) > 0
