"""A target's column that does not match its source's is read rightly, left out, or refused."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import reprior
from reprior.core.options import JobOptions
from reprior.diagnosis.leaks import refuse_repeated_rows
from reprior.features.gaps import columns_with_new_gaps
from reprior.features.instances import read_instances
from reprior.features.schema import TableSchema
from reprior.io.reading import read_dataset
from reprior.pipeline.validation import check_job
from tests.io.samples import SETTINGS, refusal, schema_of

QUICK = {"method": "posthoc", "learner": "linear", "folds": 2}


def column(values, repeats=10):
    return read_dataset(pd.DataFrame({"v": list(values) * repeats}))


def features_of(source, target, repeats=10):
    return schema_of(column(source)).prepare(column(target, repeats))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (["True", "False"], ["t", "f"]),
        (["True", "False"], ["1", "0"]),
        (["1", "0"], ["TRUE", "FALSE"]),
        (["1", "0", ""], ["Yes", "No", "unknown"]),
        (["yes", "no", "maybe"], ["Y", "N", "Maybe"]),
        (["True", "False"], ["WAHR", "FALSCH"]),
        (["Checked", "Unchecked"], ["b'1'", "b'0'"]),
        (["female", "male", ""], ["F", "M", "NULL"]),
        (["Jan", "Jun", "Jul"], ["January", "June", "July"]),
        (["New York", "Zürich", "A-", "A"], ["NEW_YORK", "zurich", "a-", "a"]),
        (["(0, 5]", "(5, 9]"], ["(0.0, 5.0]", "(5.0, 9.0]"]),
        (["0.5", "7.25", "13"], ["<0.5", "7.25", ">13"]),
        (["0.5", "7.25", "65"], ["≤ 0.5", "7.25", "65+"]),
    ],
)
def test_other_spellings_give_the_sources_features(source, target):
    features, warnings = features_of(source, target)
    np.testing.assert_array_equal(features, features_of(source, source)[0])
    assert [notice.code for notice in warnings] == ["values_respelled"]


@pytest.mark.parametrize(
    ("source", "other"),
    [(["F", "M"], "false"), (["Nigeria", "Ghana"], "Niger"), (["1-2", "3-4"], "12a"), (["+", "-"], "")],
)
def test_a_lookalike_stays_unseen(source, other):
    features, [notice] = features_of(source, [source[1], other], repeats=1)
    assert notice.code == "unseen_categories" and not features[1].any()


def test_one_instance_is_read_as_a_file_is():
    source = read_dataset(pd.DataFrame({"flag": [0, 1] * 5, "paid": [True, False] * 5, "x": np.arange(10) + 0.5}))
    schema = schema_of(source)
    instance = {"flag": False, "paid": "t", "x": "<0.5"}
    assert (
        schema.prepare(read_instances([instance], schema, SETTINGS))[0].tolist()
        == schema.prepare(source)[0][:1].tolist()
    )


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (["1.5", "2", "3", "4"], ["<LOD", "2", "3", "4"]),
        (["0", "1"], ["1", "2"]),
        (["low", "high"], ["bas", "haut"]),
    ],
)
def test_a_model_refuses_many_cells_that_it_cannot_read(source, target):
    error = refusal(features_of, source, target)
    assert error.code == "column_mismatch" and "'v'" in error.message


def test_a_few_rows_with_gaps_or_a_new_category_still_get_a_prediction():
    for target in ([""] * 6, ["a"] + ["d"] * 5):
        assert [notice.code for notice in features_of(["a", "b", "c"], target, 1)[1]] == ["unseen_categories"]


def test_what_the_source_had_as_often_is_no_mismatch():
    values = [*map(str, np.arange(12) + 0.5), "refused", "refused"]
    assert [notice.code for notice in features_of(values, [*values, "refused"])[1]] == ["stray_values"]
    assert [notice.code for notice in features_of(["a", "b"], ["a", "b", "c"])[1]] == ["unseen_categories"]


def test_a_stored_model_keeps_its_reading():
    number = {"type": "number", "name": "x", "center": 0, "scale": 1, "flag_missing": True}
    stored = TableSchema(features=[number, {"type": "category", "name": "paid", "categories": ["true", "false"]}])
    rows = read_dataset(pd.DataFrame({"x": [">13", "2", "3"] * 10, "paid": "t"}))
    assert stored.prepare(rows)[0][0].tolist() == [0, 1, 0, 0]


def shop(share, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(300) < share
    numbers = {name: (rng.normal(size=300) + 1.5 * y).round(2) for name in ("a", "b")}
    city = np.where(rng.random(300) < 0.2 + 0.6 * y, "Oslo", "Rome")
    return pd.DataFrame(
        numbers
        | {
            "city": city,
            "paid": rng.random(300) < 0.5,
            "year": rng.integers(2, size=300),
            "dose": rng.integers(50, 60, size=300),
            "label": np.where(y, "yes", "no"),
        }
    )


SOURCE = shop(0.5, 0)
TARGET = shop(0.8, 1)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "other"), [("city", "Lima"), ("a", None), ("year", 2), ("dose", 0)])
def test_a_job_does_without_a_column_of_new_values_or_gaps(name, other):
    target = TARGET.assign(**{name: TARGET[name].mask(TARGET.label == "yes", other)})
    adapted = reprior.adapt(SOURCE, target, **QUICK)
    without = reprior.adapt(SOURCE.drop(columns=name), target, **QUICK).result
    assert list(adapted.result.columns_left_out) == [name]
    assert adapted.result.target_prior == pytest.approx(without.target_prior, abs=0.01)
    assert adapted.model.predict(TARGET).labels == adapted.predictions["predicted_label"].to_list()


def new_gaps(source, target):
    source, target = (read_dataset(rows[["a", "city", "label"]]) for rows in (source, target))
    schema = schema_of(source)
    labels = (source.labels == "yes").to_numpy().astype(int)
    return list(columns_with_new_gaps(schema, schema.prepare(source)[0], labels, schema.prepare(target)[0]))


def test_gaps_count_as_new_unless_the_source_teaches_what_they_mean():
    def with_gaps(rows, where):
        return rows.assign(a=rows.a.mask(where), city=rows.city.mask(where))

    target = with_gaps(TARGET, TARGET.index % 10 > 0)
    assert new_gaps(with_gaps(SOURCE, SOURCE.index < 9), target) == ["a", "city"]
    assert new_gaps(with_gaps(SOURCE, SOURCE.index < 60), target) == []
    of_a_rare_class = SOURCE.assign(label=np.where(SOURCE.index < 9, "yes", "no"))
    assert new_gaps(with_gaps(of_a_rare_class, SOURCE.index < 9), target) == []


@pytest.mark.slow
def test_a_job_from_a_model_refuses_gaps_only_in_a_column_that_matters():
    model = reprior.adapt(SOURCE, TARGET, **QUICK).model
    assert "'a'" in refusal(reprior.adapt, model, TARGET.assign(a=None)).message
    without, whole = (reprior.adapt(model, rows).result.target_prior for rows in (TARGET.assign(dose=None), TARGET))
    assert without == pytest.approx(whole, abs=0.02)


def with_ages(rows):
    return rows.assign(age=(40 + 6 * rows.a).round(), visits=np.maximum(rows.b, 0).round())[["age", "visits", "label"]]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "stand_in"), [("age", 0), ("age", -1), ("visits", -1)])
def test_a_given_model_refuses_a_number_that_newly_stands_for_a_gap(name, stand_in):
    source = with_ages(SOURCE)
    target = with_ages(TARGET)
    faulty = target.assign(**{name: target[name].mask(target.index % 4 == 0, stand_in)})
    model = reprior.adapt(source, target, **QUICK).model
    fitted = LogisticRegression().fit(source[["age", "visits"]], source.label)
    finding = f"Column {name!r} does not match the source's. 25% of the target's rows have {stand_in},"
    assert finding in refusal(reprior.adapt, model, faulty).message
    assert finding in refusal(lambda: reprior.adapt(source, faulty, classifier=fitted, prefit=True)).message
    assert list(reprior.adapt(source, faulty, **QUICK).result.columns_left_out) == [name]


@pytest.mark.slow
def test_zeros_that_are_typical_of_one_class_may_rise_with_it():
    source = with_ages(SOURCE)
    source["age"] = source.age.mask((source.label == "yes") & (source.index % 3 > 0), 0)
    model = reprior.adapt(source, with_ages(TARGET), **QUICK).model
    of_one_class = source[source.label == "yes"].assign(visits=lambda rows: rows.visits + 0.01)
    assert reprior.adapt(model, of_one_class).result.target_prior["yes"] > 0.9


@pytest.mark.slow
def test_zeros_among_very_large_numbers_are_not_taken_for_minus_one():
    source, target = (rows.assign(wealth=np.maximum(rows.b, 0) * 1e7) for rows in (SOURCE, TARGET))
    assert not reprior.adapt(source, target, **QUICK).result.columns_left_out


def test_a_half_filled_copy_of_the_label_is_no_feature():
    summary = read_dataset(SOURCE.assign(checked=SOURCE.label.mask(SOURCE.index % 2 == 0))).summary
    assert [notice.code for notice in summary.warnings] == ["label_copy"]


def test_a_column_that_is_mostly_a_limit_holds_numbers():
    assert column([*map(str, np.arange(1, 11) / 2), *["<0.5"] * 15]).summary.columns[0].type == "number"


@pytest.mark.parametrize(("repeats", "rows", "is_refused"), [(2, 5, False), (5, 5, True), (20, 40, True)])
def test_a_few_labelled_rows_may_equal_source_rows_by_chance(repeats, rows, is_refused):
    source = np.arange(100.0)[:, None]
    with pytest.raises(reprior.InvalidInputError) if is_refused else nullcontext():
        refuse_repeated_rows(source, source[:rows] + 100 - repeats, source + 100)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("paid", np.where(TARGET.paid, "tak", "nie")), ("a", TARGET.a.astype(str).mask(TARGET.a < 0, "ND"))],
)
def test_a_column_that_was_coded_anew_is_refused_before_the_job_runs(name, cells):
    summaries = [read_dataset(rows).summary for rows in (SOURCE, TARGET.assign(**{name: cells}))]
    assert repr(name) in refusal(check_job, *summaries, None, JobOptions(), SETTINGS).message


@pytest.mark.slow
def test_a_users_classifier_is_not_given_other_spellings():
    source, target = (rows[["a", "b", "label"]] for rows in (SOURCE, TARGET))
    fitted = LogisticRegression().fit(source[["a", "b"]], source.label)
    limited = target.assign(a=target.a.astype(str).mask(target.a > 2, ">2"))
    model = reprior.adapt(source, target, classifier=fitted, prefit=True).model
    assert "as it is written" in refusal(model.predict, limited).message
