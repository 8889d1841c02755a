"""A table that describes an archive's pictures."""

import base64
import random

import pandas as pd
import polars as pl
import pytest

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.instances import read_instances
from reprior.features.schema import ImageSchema
from tests.io.samples import picture, refusal, saved, warned, zipped

PATHS = ["cam1/a.png", "cam1/b.png", "cam2/Zoë.png"]


def archive(paths=PATHS, outer="photos/"):
    return zipped({outer + path: picture() for path in paths})


def sheet(paths=PATHS, key="path"):
    """In another order than the archive's."""
    columns = {key: paths, "label": ["fox", "fox", "owl"], "animal": [7, 7, 9], "site": ["north", "north", "south"]}
    return pd.DataFrame(columns).iloc[::-1]


def assert_described(dataset):
    assert dataset.labels.to_list() == ["fox", "fox", "owl"]
    assert dataset.groups.tolist() == [0, 0, 1]
    assert dataset.segments("Site").to_list() == ["north", "north", "south"]
    assert warned(dataset) == {}


@pytest.mark.parametrize("outer", ["", "photos/"])
@pytest.mark.parametrize(
    "write",
    [
        "{}".format,
        "photos/{}".format,
        "./photos/{} ".format,
        "/home/me/export/{}".format,
        lambda path: "C:\\Users\\me\\photos\\" + path.replace("/", "\\"),
        lambda path: path.split("/")[1],
        lambda path: path.split("/")[1].removesuffix(".png"),
        lambda path: path.replace("ë", "e\u0308").upper(),
    ],
    ids=["inner", "outer", "dot", "moved", "windows", "name", "stem", "case"],
)
def test_paths_match_as_people_write_them(read, outer, write):
    metadata = sheet([write(path) for path in PATHS], "file_name").to_csv()
    dataset = read(archive(outer=outer), metadata=metadata, group_column="animal")
    assert_described(dataset)
    assert dataset.row_ids.to_list() == [outer + path for path in PATHS]


@pytest.mark.parametrize(
    "metadata",
    [sheet(), pl.from_pandas(sheet()), saved(sheet().to_excel), sheet().to_csv(sep=";").encode("cp1252")],
    ids=["pandas", "polars", "xlsx", "cp1252"],
)
def test_any_table_serves_and_a_target_inherits_its_columns(read, metadata):
    dataset = read(archive(), metadata=metadata, source=ReadOptions(group_column="animal"))
    assert_described(dataset)
    assert dataset.summary.groups == 2
    assert dataset.summary.metadata_columns[-4:] == ["path", "label", "animal", "site"]


def test_folders_give_the_labels_where_the_table_has_none(read):
    dataset = read(archive(), metadata=sheet().drop(columns="label"))
    assert dataset.class_counts == {"cam1": 2, "cam2": 1}


def test_pictures_without_a_row_and_rows_without_a_picture_are_named(read):
    metadata = sheet([PATHS[0], "cam3/b.png", PATHS[2]]).assign(key=["k3", "k2", "k1"])
    dataset = read(archive(), metadata=metadata, group_column="animal", id_column="key")
    assert dataset.labels.to_list() == ["fox", None, "owl"]
    assert dataset.segments("site").to_list() == ["north", "", "south"]
    assert dataset.row_ids.to_list() == ["k1", "photos/cam1/b.png", "k3"]
    assert dataset.summary.groups == 3
    assert "'photos/cam1/b.png'" in warned(dataset)["pictures_without_row"]
    assert "'cam3/b.png'" in warned(dataset)["rows_without_picture"]


def test_rows_about_another_split_are_not_taken(read):
    metadata = "path,label\ndata/test/1.png,owl\ndata/train/1.png,fox\ndata/test/2.png,owl\n"
    assert read(archive(["1.png", "2.png"], "train/"), metadata=metadata).labels.to_list() == ["fox", None]


def test_a_row_number_is_not_taken_for_a_name(read):
    metadata = "row,file,label\n1,2.png,owl\n2,1.png,fox\n"
    assert read(archive(["1.png", "2.png"]), metadata=metadata).labels.to_list() == ["fox", "owl"]


def test_labels_that_disagree_with_folders_are_named(read):
    paths = ["fox/1.png", "owl/2.png", "owl/3.png"]
    dataset = read(archive(paths), metadata=sheet(paths))
    assert dataset.labels.to_list() == ["fox", "fox", "owl"]
    assert warned(dataset)["labels_disagree"].endswith(": 'photos/owl/2.png'.")


def test_an_equal_row_may_repeat(read):
    dataset = read(archive(), metadata=pd.concat([sheet(), sheet().head(1)]))
    assert dataset.class_counts == {"fox": 2, "owl": 1}
    assert "'cam2/Zoë.png'" in warned(dataset)["repeated_paths"]


@pytest.mark.parametrize(
    ("metadata", "fields", "code", "cause"),
    [
        ("path,label\na/1.png,fox\n./a/1.png,owl\n", {}, "repeated_paths", "rows 1 and 2"),
        ("path,label\n1.png,fox\n", {}, "ambiguous_path", "'a/1.png', 'b/1.png'"),
        ("file,label\nx.png,fox\n", {}, "path_column", "'a/1.png'"),
        ("left,right\na/1.png,b/1.png\n", {}, "path_column", "'left', 'right'"),
        ("path,label\na/1.png,fox\n", {"group_column": "animal"}, "missing_column", "'animal'"),
        ("path,label\na/1.png,fox\nb/1.png\n", {}, "ragged_row", "Row 3"),
        (picture(), {}, "kind_mismatch", "table"),
        (None, {"group_column": "animal"}, "missing_column", "'animal'"),
    ],
    ids=range(8),
)
def test_wrong_metadata_is_explained(read, metadata, fields, code, cause):
    error = refusal(read, archive(["a/1.png", "b/1.png"], ""), metadata=metadata, **fields)
    assert error.code == code
    assert cause in error.message
    assert "`metadata`" in error.message


@pytest.mark.slow
def test_any_paths_give_a_dataset_or_a_refusal(read):
    rng = random.Random(0)
    file = archive([*PATHS, "a.png", "cam2/a.jpg"])
    outcomes = set()
    pieces = ["photos", "cam1/", "cam2\\", "a", "a.png", "b.png", "/", "..", ".", " ", "C:", "\ufeff"]
    for _ in range(60):
        paths = ["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(3)]
        try:
            labels = read(file, metadata=sheet(paths, "file"), group_column="animal").labels
        except InvalidInputError as error:
            outcomes.add(error.code)
        else:
            outcomes.add(1 <= labels.count() <= 3)
    assert outcomes - {"repeated_paths", "ambiguous_path"} == {True, "path_column"}


def test_only_an_archive_takes_metadata(read):
    assert refusal(read, "a,label\n1,x\n", metadata=sheet()).code == "kind_mismatch"


def test_a_picture_instance_may_carry_its_segment():
    encoded = {"b64": base64.b64encode(picture()).decode()}
    dataset = read_instances([encoded | {"site": 3.0}, encoded], ImageSchema(height=1, width=1, channels=3), Settings())
    assert dataset.segments("site").to_list() == ["3", ""]
