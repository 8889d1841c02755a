"""Groups and segments: the columns that say which rows belong together."""

import numpy as np
import pandas as pd
import pytest

from reprior.core.settings import Settings
from reprior.features.instances import read_instances
from reprior.features.schema import scores_schema
from reprior.io.reading import read_dataset
from tests.io.samples import refusal, saved, schema_of, types, warned

X = np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]])
Y = ["a", "a", "b"]


def test_a_group_column_is_no_feature_and_a_missing_value_is_its_own_group(read):
    dataset = read("animal,x,label\n7,1,a\n,2,a\n７.0,3,b\n007,4,b\nNA,5,a\nNA,6,b\n", group_column="Animal")
    assert dataset.groups.tolist() == [1, 2, 1, 0, 3, 4]
    assert (dataset.summary.groups, types(dataset)["animal"], schema_of(dataset).columns) == (5, "group", ["x"])
    assert warned(dataset)["missing_groups"].startswith("3 rows have no group, the first being data row 2.")


def test_a_target_inherits_the_group_column_where_it_has_it(read):
    source = read("animal,x,label\nk,1,a\nk,2,b\n", group_column="animal")
    assert read("ANIMAL,x\np,1\nq,2\np,3\n", source=source.options).groups.tolist() == [0, 1, 0]
    assert read("x\n1\n2\n", source=source.options).groups is None


@pytest.mark.parametrize("fields", [{}, {"kind": "scores"}])
def test_arrays_carry_groups(read, fields):
    assert read(saved(np.savez, x=X, y=Y, groups=["q", "p", "q"]), **fields).groups.tolist() == [1, 0, 1]
    assert read(saved(np.savez, x=X, y=Y, herd=[5, 5, 6]), group_column="herd", **fields).summary.groups == 2
    assert read_dataset((X, Y, [5, None, 5])).groups.tolist() == [0, 1, 0]


def test_an_npz_file_keeps_its_groups_beside_metadata(read):
    dataset = read(saved(np.savez, x=X, groups=["q", "p", "q"]), metadata=pd.DataFrame({"label": Y}))
    assert dataset.labels.to_list() == Y
    assert dataset.groups.tolist() == [1, 0, 1]


def test_fields_name_an_npz_files_arrays_and_a_target_inherits_them(read):
    file = saved(np.savez, x=X, kind=Y, herd=[5, 5, 6], tag=["01", "02", "03"])
    source = read(file, label_column="kind", group_column="herd", id_column="tag")
    for dataset in (source, read(file, source=source.options)):
        assert (dataset.labels.to_list(), dataset.groups.tolist(), dataset.row_ids[0]) == (Y, [0, 0, 1], "01")


def test_wrong_groups_are_refused(read):
    assert refusal(read, saved(np.savez, x=X, groups=[1, 2])).code == "bad_groups"
    assert refusal(read, saved(np.savez, x=X), group_column="herd").code == "missing_column"
    assert refusal(read, "x\n1\n", group_column="herd").code == "missing_column"


@pytest.mark.parametrize(
    ("stored", "name", "sent"),
    [
        (3, "3", [3, 3.0, "3", " 3.0"]),
        (3.0, "3", [3]),
        (1.125, "1.125", [1.125, "1.125"]),
        (True, "true", [True, "TRUE"]),
        ("007", "007", ["007"]),
        (pd.Timestamp("2024-01-31"), "2024-01-31", ["2024-01-31", "2024-01-31T00:00:00.000Z"]),
        (pd.Timestamp("2024-01-31 10:30"), "2024-01-31 10:30:00", ["2024-01-31T10:30", "2024-01-31 10:30:00+00:00"]),
    ],
    ids=str,
)
def test_a_segment_has_one_name_in_files_frames_and_instances(read, stored, name, sent):
    frame = pd.DataFrame({"x": [1, 2], "site": [stored, None], "label": ["a", "b"]})
    files = [
        frame.to_csv(),
        saved(frame.to_parquet),
        saved(frame.to_excel),
        frame.to_json(orient="records", date_format="iso"),
    ]
    for dataset in [*map(read, files), read_dataset(frame)]:
        assert dataset.segments("site").to_list() == [name, ""]
    instances = read_instances([{"x": 1, "site": value} for value in sent], schema_of(dataset), Settings())
    assert set(instances.segments("site")) == {name}
    assert instances.segments("month") is None


@pytest.mark.parametrize(
    ("scores", "fields"),
    [
        ({"a": X[:, 0], "b": X[:, 1]}, {}),
        ({"0": X[:, 0], "1": X[:, 1]}, {}),
        ({"p_b": X[:, 1]}, {}),
        ({"risk": X[:, 1]}, {"positive_class": "b"}),
        ({"guess": Y}, {"score_type": "label"}),
    ],
)
def test_scores_keep_the_columns_beside_them(read, scores, fields):
    frame = pd.DataFrame({"site": [1, 2, 2], **scores, "day": "31.01.2024", "label": Y})
    source = read(frame.to_csv(index=False), kind="scores", **fields)
    schema = scores_schema(source, source.content)
    assert schema.columns == list(scores)
    target = read(frame.drop(columns="label").to_csv(), source=source.options)
    for dataset in (source, target, read_instances(frame.to_dict("records"), schema, Settings())):
        assert dataset.segments("site").to_list() == ["1", "2", "2"]
        assert schema.prepare(dataset)[0].argmax(axis=1).tolist() == [0, 0, 1]
