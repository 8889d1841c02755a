"""Part files in a folder, of a glob or in an archive are one table."""

import gzip
import io
import shutil

import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

from reprior.core.errors import InvalidInputError, TooLargeError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from tests.sources.lake import EVENTS, PETS, THIRDS, csv, parquet, write

LAYOUTS = {
    "spark": ("out/part-{0:05}-1f0e3dad-9990-4345-b743-9f8ffabdff{0:02}-c000.snappy.parquet", parquet),
    "packed csv": ("part-{}.csv.gz", lambda frame: gzip.compress(csv(frame))),
    "json": ("part-{}.json", lambda frame: frame.write_ndjson().encode()),
    "hugging face": ("data/train-0000{}-of-00003.parquet", parquet),
    "dask": ("part.{}.parquet", parquet),
    "hive": ("00000{}_0", parquet),
}


def frame_of(location, **fields):
    table = read_dataset(location, ReadOptions(**fields)).content
    return pl.DataFrame({name: table.cells(name) for name in table.names})


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder)


def refusal(location):
    with pytest.raises(InvalidInputError) as raised:
        read_dataset(location)
    return raised.value


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parts_give_the_whole_table_in_order(tmp_path, layout):
    name, save = LAYOUTS[layout]
    files = {name.format(number): save(part) for number, part in enumerate(THIRDS, 8)}
    folder = write(tmp_path / "pets", files | {"README.md": b"Pets"})
    for location in folder, zipped(folder):
        assert_frame_equal(frame_of(location).cast({"size": pl.Float64}), PETS)


def test_folders_are_columns_and_markers_are_no_rows(tmp_path):
    events = write(tmp_path / "events", EVENTS)
    whole = PETS.with_columns(month=pl.Series([f"2026-0{1 + row // 40}" for row in range(120)]))
    assert_frame_equal(frame_of(events), whole)
    assert_frame_equal(frame_of(zipped(events)), whole)
    assert_frame_equal(frame_of(f"{events}/**/*.parquet"), whole)
    assert_frame_equal(frame_of(f"{events}/month=2026-0[23]/*.parquet"), whole[40:])
    assert_frame_equal(frame_of(f"{events}/month=2026-03/"), whole[80:])
    assert read_dataset(events).warnings == []


def test_a_folder_may_hold_the_label(tmp_path):
    rows = parquet(THIRDS[0].drop("label"))
    values = ["hot%2Fdog", "cat", "__HIVE_DEFAULT_PARTITION__"]
    dataset = read_dataset(write(tmp_path, {f"label={value}/data.parquet": rows for value in values}))
    assert dataset.class_counts == {"cat": 40, "hot/dog": 40}
    assert dataset.labels.null_count() == 40


def test_columns_go_by_name_and_get_a_type_that_fits_all(tmp_path):
    parts = [
        pl.DataFrame({"count": [1], "code": [7], "list": pl.Series([None], dtype=pl.String)}),
        pl.DataFrame({"list": [[1.5]], "code": pl.Series(["x"], dtype=pl.Categorical), "Count": [2.5]}),
    ]
    folder = write(tmp_path, {"a.parquet": parquet(parts[0]), "b.parquet": parquet(parts[1])})
    assert frame_of(folder).rows() == [(1.0, "7", None), (2.5, "x", [1.5])]


@pytest.mark.parametrize(
    ("other", "finding"),
    [
        (PETS.rename({"size": "weight"}), "only the first has 'size', and only the second has 'weight'"),
        (PETS.with_columns(size=pl.concat_list("size")), "'size' is Float64 in the first and List"),
    ],
)
def test_parts_that_differ_are_named(tmp_path, other, finding):
    error = refusal(write(tmp_path, {"a.parquet": parquet(PETS), "b.parquet": parquet(other)}))
    assert error.code == "parts_differ"
    assert "'a.parquet' and 'b.parquet'" in error.message
    assert finding in error.message


def test_a_part_that_cannot_be_read_is_named_and_never_skipped(tmp_path):
    write(tmp_path, {"part-0.parquet": parquet(PETS), "part-1.parquet": parquet(PETS)[:-20]})
    assert "'part-1.parquet'" in refusal(tmp_path).message
    (tmp_path / "part-1.parquet").unlink()
    (tmp_path / "part-1.parquet").symlink_to(tmp_path / "gone")
    assert "part-1.parquet" in refusal(tmp_path).message


def test_splits_are_not_joined(tmp_path):
    files = dict(zip(["train-0.csv", "train-1.csv", "test-0.csv"], map(csv, THIRDS), strict=True))
    folder = write(tmp_path / "pets", files)
    for location in folder, zipped(folder):
        assert refusal(location).code == "ambiguous_sheet"
        assert len(frame_of(location, sheet="train")) == 80
        assert len(frame_of(location, sheet="test-0.csv")) == 40


def test_a_misspelt_file_does_not_give_all_of_them(tmp_path):
    write(tmp_path, {"wave-1.csv": csv(THIRDS[0]), "wave-2.csv": csv(THIRDS[1])})
    with pytest.raises(InvalidInputError, match=r"'wave-1\.csv', 'wave-2\.csv'"):
        frame_of(tmp_path, sheet="wave1.csv")


def test_a_column_may_be_empty_in_every_part(tmp_path):
    rows = parquet(PETS.with_columns(note=pl.lit(None, pl.String)))
    summary = read_dataset(write(tmp_path, {"0.parquet": rows, "1.parquet": rows})).summary
    assert [warning.code for warning in summary.warnings] == ["empty_column"]


def test_a_delta_table_is_read_only_while_nothing_has_been_removed(tmp_path):
    write(tmp_path, {"part-0.parquet": parquet(PETS), "_delta_log/0.json": b'{"add":{"path":"part-0.parquet"}}'})
    assert len(frame_of(tmp_path)) == 120
    write(tmp_path, {"part-1.parquet": parquet(PETS), "_delta_log/1.json": b'{"remove":{"path":"part-0.parquet"}}'})
    assert "Delta" in refusal(tmp_path).message


def test_the_limits_are_on_all_the_parts_together(tmp_path):
    write(tmp_path, EVENTS)
    for limit in {"max_rows": 100}, {"max_cells": 300}, {"max_column_bytes": 500}:
        with pytest.raises(TooLargeError):
            _ = read_dataset(tmp_path, settings=Settings(**limit)).summary


def test_pictures_come_in_a_folder_or_in_parts(tmp_path):
    file = io.BytesIO()
    Image.new("L", (8, 8)).save(file, "PNG")
    picture = file.getvalue()
    folder = write(tmp_path / "folder", {"cat/_DSC1.png": picture, "dog/1.png": picture})
    shard = parquet(pl.DataFrame({"image": [{"bytes": picture, "path": "1.png"}]}))
    shards = write(tmp_path / "shards", {"label=cat/0.parquet": shard, "label=dog/0.parquet": shard})
    for dataset in map(read_dataset, (folder, shards)):
        assert (dataset.kind, dataset.class_counts, dataset.warnings) == ("images", {"cat": 1, "dog": 1}, [])


def test_a_name_that_looks_like_a_glob_and_a_link_in_a_circle(tmp_path):
    folder = write(tmp_path / "runs [old]", {"a.csv": csv(PETS)})
    assert len(frame_of(folder)) == 120
    assert refusal(f"{tmp_path}/*.csv").code == "no_such_file"
    (folder / "again").symlink_to(folder)
    assert "leads back" in refusal(folder).message
