"""Rows that are empty in every feature get a prediction, and count in no estimate."""

import numpy as np
import pandas as pd
import pytest

import reprior
from tests.io.test_matching import QUICK, SOURCE, TARGET

pytestmark = pytest.mark.slow


def with_visits(records):
    """As REDCap exports a repeating form: a further row for each record, which fills only the form's own columns."""
    records = records.assign(record_id=records.index % 100)
    visits = records[["record_id"]].assign(form="visit", pulse=60.5 + records.index % 7)
    return pd.concat([records, visits]).sort_index(kind="stable").reset_index(drop=True)


@pytest.fixture(scope="module")
def adapted():
    return reprior.adapt(with_visits(SOURCE), with_visits(TARGET), coverage=0.9, **QUICK)


def test_a_job_counts_only_the_cases(adapted):
    clean = reprior.adapt(SOURCE, TARGET, **QUICK).result
    assert adapted.result.target_prior == pytest.approx(clean.target_prior, abs=0.02)
    assert sum(adapted.result.target_counts.values()) == pytest.approx(300)
    assert "empty_rows" in [notice.code for notice in adapted.result.warnings]
    assert adapted.predictions["id"].to_list() == list(map(str, range(600)))
    assert np.mean(adapted.predictions["predicted_label"][::2].to_numpy() == TARGET.label) > 0.85
    again = reprior.adapt(adapted.model, with_visits(TARGET)).result
    assert sum(again.target_counts.values()) == pytest.approx(300)


def test_a_stream_learns_only_from_the_cases(adapted):
    rows = with_visits(TARGET)
    padded, clean = (reprior.Stream(adapted.model).predict(given) for given in (rows, rows[::2]))
    assert len(padded.labels) == 600 and padded.target_prior == pytest.approx(clean.target_prior)
    assert reprior.Stream(adapted.model).predict(rows[1::2]).step == 0


def test_empty_rows_are_cases_where_the_source_has_labelled_ones():
    source, target = (rows.assign(a=rows.a.mask(rows.a < 0))[["a", "label"]] for rows in (SOURCE, TARGET))
    assert sum(reprior.adapt(source, target, **QUICK).result.target_counts.values()) == pytest.approx(300)


def test_an_arrays_rows_of_nan_are_no_cases():
    source, target = (rows[["a", "b"]].to_numpy() for rows in (SOURCE, TARGET))
    padded = np.r_[target, np.full((200, 2), np.nan)]
    adapted = reprior.adapt(source, padded, labels=SOURCE.label, **QUICK)
    assert adapted.predictions.height == 500
    for result in adapted.result, reprior.adapt(adapted.model, padded).result:
        assert sum(result.target_counts.values()) == pytest.approx(300)
