"""Audits and series of a mean."""

import json

import numpy as np
import polars as pl
import pytest

import reprior
from tests.ordered.houses import NUMBER, SOURCE, TARGET, houses

# Every price is 15 higher than its size says, which no estimate without labels can see.
DEARER = TARGET.with_columns(pl.col("label") + 15)


@pytest.fixture(scope="module")
def misled(adapted):
    return reprior.adapt(adapted.model, DEARER.drop("label"))


def labelled(audit, truth=DEARER["label"]):
    return audit.label({item.row: truth[item.row] for item in audit.items})


@pytest.mark.slow
def test_an_audit_finds_the_mean_that_the_job_missed(misled):
    estimates = [labelled(misled.audit(60, seed=seed)) for seed in range(20)]
    truth = DEARER["label"].mean()
    means = [e.target_distribution.mean for e in estimates]
    lows, highs = np.transpose([e.target_distribution.mean_interval for e in estimates])
    assert np.mean(means) == pytest.approx(truth, abs=1.2)
    assert np.mean((lows < truth) & (truth < highs)) >= 0.9
    assert np.mean(highs - lows) < 2 * 1.96 * 20 / 60**0.5  # The width from 60 labels alone.
    assert not any(estimate.agrees_with_job for estimate in estimates)
    assert labelled(misled.audit(60), TARGET["label"]).agrees_with_job
    assert labelled(misled.audit(1000)).target_distribution.mean_interval == pytest.approx((truth, truth))


def test_width_is_that_of_the_mean(misled):
    assert np.ptp(labelled(misled.audit(width=5)).target_distribution.mean_interval) == pytest.approx(5, rel=0.3)


def test_labels_come_back_from_a_spreadsheet_and_from_label_studio(misled, tmp_path):
    audit = misled.audit(3)
    first, second, third = (item.row for item in audit.items)
    (tmp_path / "items.csv").write_text(f"row;label\n{first};1.234\n{second};0\n{third};210,5\n")
    audit.label(tmp_path / "items.csv")
    assert [item.label for item in audit.items] == ["1234", "0", "210.5"]
    audit.write_items(tmp_path / "items.json")
    tasks = json.loads((tmp_path / "items.json").read_text())
    assert tasks[2]["annotations"][0]["result"][0]["value"] == {"number": 210.5}
    assert misled.audit(3).label(tmp_path / "items.json") == audit.estimate
    for word in "dear", "1,234", True:
        with pytest.raises(reprior.InvalidInputError, match="not plainly a number"):
            audit.label({first: word})


@pytest.mark.slow
@pytest.mark.parametrize("from_model", [True, False])
def test_a_job_that_learns_from_the_audit_predicts_the_dearer_prices(misled, from_model):
    audit = misled.audit(100)
    mean = labelled(audit).target_distribution.mean
    if from_model:
        learned = reprior.adapt(misled.model, DEARER, audit=audit)
    else:
        learned = reprior.adapt(SOURCE, DEARER, audit=audit, **NUMBER)
    assert learned.result.target_distribution.mean == mean
    assert learned.result.evaluation.value_errors.adapted < 15.5  # It was 20.6, and the least possible is 14.1.
    assert learned.model.predict(DEARER).values == pytest.approx(learned.predictions["predicted_value"], abs=1e-3)
    later = houses(200, 300, 5)
    again, plain = (reprior.adapt(model, later) for model in (learned.model, misled.model))
    assert again.result.target_distribution.mean == pytest.approx(plain.result.target_distribution.mean, abs=2)
    assert again.model.predict(later).values == pytest.approx(again.predictions["predicted_value"], abs=1e-3)


def test_values_go_below_zero_once_an_audit_has_seen_labels_there(misled):
    audit = misled.audit(50)
    labelled(audit, TARGET["label"] - 300)
    model = reprior.adapt(misled.model, TARGET, audit=audit).model
    assert model.predict(TARGET).values.mean() == pytest.approx(-85, abs=5)


@pytest.mark.slow
def test_a_series_follows_the_mean_whatever_the_bins(adapted):
    series = reprior.Series("prices", [{"mean_above": 208}])
    series.add("1", reprior.adapt(adapted.model, houses(200, 800, 5)))
    series.add("2", reprior.adapt(adapted.model, houses(200, 800, 6)))
    series.add("3", reprior.adapt(houses(200, 600, 7), TARGET, assume="label_shift", **NUMBER))
    _, steady, risen = series.periods
    assert (steady.mean_change.direction, risen.mean_change.direction, risen.change) == ("unclear", "up", None)
    assert risen.mean_change.interval[0] < 16 < risen.mean_change.interval[1]
    assert [alert.message[:28] for alert in series.alerts] == ["In 3, the mean is above 208:"]
    assert series.to_frame().filter(period="3")["mean"][0] == risen.target_distribution.mean
    assert "the mean is up by" in " ".join(series.report().split())
