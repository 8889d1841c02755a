"""Weights, judges, raters, predictions and tags, as files hold them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.io.joining import join_sources
from reprior.io.judges import judge_answers
from reprior.io.reading import read_dataset

TAGS = [["rude", "late"], [], None, ["Late"], ["late"]]


def read(data, **fields):
    return read_dataset(data, ReadOptions(**fields))


def written(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda _: pl.DataFrame({"n": range(5), "label": TAGS}),
        lambda _: pd.DataFrame({"n": range(5), "label": TAGS}),
        lambda path: written(path, "\n".join(json.dumps({"n": 1, "label": tags}) for tags in TAGS)),
        lambda path: written(path, pd.DataFrame({"n": range(5), "label": TAGS}).to_csv(index=False)),
        lambda path: written(path, "n,label\n0,rude; late\n1,-\n2,\n3,Late\n4,late;\n"),
    ],
    ids=["polars", "pandas", "JSON lines", "printed lists", "typed"],
)
def test_tags_read_alike_from_every_form(make, tmp_path):
    dataset = read(make(tmp_path / "file"), label_kind="tags")
    assert dataset.labels.to_list() == ["late;rude", "-", None, "late", "late"]
    assert dataset.summary.class_counts == {"late": 3, "rude": 1}


def test_no_role_column_is_a_feature_and_a_target_inherits_them():
    frame = pl.DataFrame({name: [1, 0] for name in ("x", "Views", "gpt", "ann", "bo", "said")})
    fields = {"weight_column": "views", "judge_columns": "gpt", "rater_columns": "ann,bo", "prediction_column": "said"}
    source = read(frame, **fields)
    for dataset in source, read_dataset(frame, source=source.options):
        assert [column.type for column in dataset.summary.columns[1:]] == [
            "weight",
            "judge",
            "rater",
            "rater",
            "prediction",
        ]
        assert dataset.labels.to_list() == ["1", "0"] and dataset.weights.tolist() == [1, 0]


def test_weights_are_read_as_other_numbers_are(tmp_path):
    table = written(tmp_path / "a.csv", "x;w\na;1.234,5\nb;0,5\n")
    assert read(table, weight_column="w").weights.tolist() == [1234.5, 0.5]
    np.savez(tmp_path / "a.npz", x=np.eye(2), w=[1.234, 2])
    assert read(tmp_path / "a.npz", weight_column="w").weights.tolist() == [1.234, 2]


def test_sources_are_weighted_all_or_none():
    frame = pl.DataFrame({"x": [0.5, 1.5], "w": [1, 2], "label": ["a", "b"]})
    with pytest.raises(InvalidInputError, match="'two' have none"):
        join_sources({"one": read(frame, weight_column="w"), "two": read(frame)})


def test_a_judges_numbers_survive_a_refusal_and_its_words_have_one_spelling():
    frame = pl.DataFrame({"grade": ["4", "2", "5", "I cannot say", ""], "word": ["Yes.", "**yes**", "NO", "no", None]})
    answers = judge_answers(read(frame, judge_columns=["grade", "word"]))
    assert answers["grade"].to_list() == [4, 2, 5, None, None]
    assert answers["word"].to_list() == ["yes", "yes", "no", "no", None]


@pytest.mark.parametrize(
    "fields", [{"judge_columns": "gpt"}, {"rater_columns": "a,gpt"}, {"judge_columns": "a", "label_column": "a"}]
)
def test_a_column_that_is_missing_or_has_two_roles_is_refused(fields):
    with pytest.raises(InvalidInputError, match=r"'gpt'|only be one"):
        read(pl.DataFrame({"a": [1, 2]}), **fields)
