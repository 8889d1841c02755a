"""One file, cut into its periods."""

from collections import Counter
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import reprior
from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.io.reading import read_dataset
from reprior.io.splitting import PeriodParts, period_rows
from reprior_worker import splits
from tests.series.months import MONTHS, QUICK, SOURCE, YEAR
from tests.service.samples import upload
from tests.service.served import store_of


def test_a_column_is_read_once_for_all_periods():
    whole = read_dataset(YEAR)
    parts = PeriodParts(whole, period_rows(whole, "paid", "month"))
    parts.part("2026-01")
    loads = Counter()
    load = whole.table.load
    whole.table.load = lambda position: loads.update([position]) or load(position)
    for month in MONTHS:
        table = parts.part(month).table
        assert table.cells("hour").to_list() == YEAR.filter(paid=f"{month}-15")["hour"].to_list()
    assert loads == {whole.table.position("hour"): 1}


def test_a_worker_opens_a_file_once_for_all_its_jobs(api, monkeypatch):
    store = store_of(api)
    record = store.datasets.get("default", upload(api, YEAR.write_csv().encode()))
    openings = []
    opened = splits.opened
    monkeypatch.setattr(splits, "opened", lambda *arguments: openings.append(arguments) or opened(*arguments))
    with closing(splits.OpenSplits(store.blobs, store.settings)) as open_splits:
        for month in MONTHS:
            target = open_splits.target_of(
                Order(date_column="paid", every="month", period=month), record, ReadOptions()
            )
            assert target.file_rows.tolist() == (YEAR["paid"] == f"{month}-15").arg_true().to_list()
    assert len(openings) == 1


@pytest.mark.slow
def test_a_period_of_a_number_may_have_no_labelled_rows():
    source = SOURCE.select("hour", label="amount")
    model = reprior.adapt(source, source, label_kind="number", **QUICK).model
    known = pl.when(pl.col("paid") == "2026-01-15").then("amount")
    rows = YEAR.filter(pl.col("paid") < "2026-03").select("hour", "paid", label=known)
    series = reprior.Series()
    assert series.add_periods(model, rows, "paid").added == ["2026-01", "2026-02"]
    assert np.isfinite([period.target_distribution.mean for period in series.periods]).all()
