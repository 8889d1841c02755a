"""A target and a request's instances are read with the source's schema."""

import base64

import numpy as np
import pytest

from reprior.features.instances import read_instances
from reprior.features.schema import ArraySchema, ImageSchema, array_schema
from reprior.io.reading import read_dataset
from tests.io.samples import SETTINGS, customers, picture, refusal, schema_of

# code: 7, A; size: mean 2, deviation 1.
SOURCE = "code,size,label\n" + "007,1,a\nA,3,b\n007,3,b\nA,1,a\n"


@pytest.fixture(scope="module")
def schema(read):
    return schema_of(read(SOURCE))


def from_instances(schema, instances):
    return schema.prepare(read_instances(instances, schema, SETTINGS))


def test_a_target_is_not_guessed_again(read, schema):
    # By itself, code would be a number here, and size a constant.
    features, warnings = schema.prepare(read("SIZE,extra,Code\n4,x,7\n4,y,7.0\n"))
    assert features.tolist() == [[1, 0, 2], [1, 0, 2]]
    assert warnings == []


@pytest.mark.parametrize(
    ("rows", "last", "code", "cause"),
    [
        ("A,1\nB,3\n", [0, 0, 1], "unseen_categories", "'B'"),
        ("A,1\nA,\n", [0, 1, 0], "new_missing_values", "'size'"),
        ("A,1\nA,big\n", [0, 1, 0], "stray_values", "'big' in data row 2"),
        ("A,1000\nA,3000\n", [0, 1, 2998], "out_of_range", "'size'"),
    ],
)
def test_what_is_new_in_a_target_is_named(read, schema, rows, last, code, cause):
    features, [notice] = schema.prepare(read("code,size\n" + rows))
    assert features[-1].tolist() == last
    assert notice.code == code
    assert cause in notice.message


def test_a_target_takes_the_sources_label_and_id_columns(read):
    source = read("k,x,y\np,1,a\nq,2,b\n", label_column="y", id_column="k")
    target = read("K,x,Y\n01,1,b\n", source=source.options)
    assert (target.row_ids.to_list(), target.labels.to_list()) == (["01"], ["b"])
    bare = read("x\n1\n2\n", source=source.options)
    assert (bare.row_ids.to_list(), bare.labels) == (["0", "1"], None)


def test_an_instance_alone_gives_its_row_of_the_file(read):
    frame = customers()
    source = read(frame.to_csv(index=False, sep=";", decimal=","))
    schema = schema_of(source)
    rows = [from_instances(schema, [record])[0][0] for record in frame.head(5).to_dict("records")]
    np.testing.assert_allclose(rows, schema.prepare(source)[0][:5], atol=1e-6)


@pytest.mark.parametrize(
    ("instances", "code"),
    [
        ([], "no_rows"),
        ([{}], "no_rows"),
        ([[7, 1]], "malformed_json"),
        ([{"code": "A"}], "missing_column"),
        ([{"code": "A", "size": "big"}], "not_a_number"),
    ],
)
def test_wrong_instances_are_refused(schema, instances, code):
    assert refusal(from_instances, schema, instances).code == code


def test_array_instances():
    schema = array_schema(np.array([[1.0, 10], [3, 30]] * 2))
    assert from_instances(schema, [[2, 40]])[0].tolist() == [[0, 2]]
    features, [notice] = from_instances(schema, [[None, 40]])
    assert (features.tolist(), notice.code) == ([[0, 2]], "new_missing_values")
    assert refusal(from_instances, schema, [[1, 2, 3]]).code == "shape_mismatch"
    assert refusal(from_instances, schema, [[1, 2], [3]]).code == "bad_array"
    assert refusal(schema.prepare, read_dataset(customers())).code == "shape_mismatch"


@pytest.mark.parametrize("fields", [{"scale": [1]}, {"scale": [1, 0]}, {"flag_missing": [2]}, {"flag_missing": [-1]}])
def test_an_imported_array_schema_must_be_consistent(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        ArraySchema(**{"center": [0, 0], "scale": [1, 1], "flag_missing": [1]} | fields)


def test_picture_instances():
    schema = ImageSchema(height=1, width=1, channels=3)
    encoded = {"b64": base64.b64encode(picture("red")).decode()}
    assert from_instances(schema, [encoded])[0].tolist() == [[[[255, 0, 0]]]]
    assert from_instances(schema, [[[9, 9], [9, 9]]])[0].tolist() == [[[[9, 9, 9]]]]
    assert "Instance 1" in refusal(from_instances, schema, [encoded, {"b64": "AAAA"}]).message
