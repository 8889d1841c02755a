"""Pictures as data set hubs, labelling tools and instruments write them."""

import base64
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from reprior.features.schema import ImageSchema
from tests.io.samples import picture, refusal, saved, warned, zipped

LABELS = ["cat", "dog", "dog", "cat"]
GREYS = [30, 90, 150, 210]
FILES = [picture(grey, mode="L") for grey in GREYS]
FLAT = {f"my pet {i}.png": content for i, content in enumerate(FILES)}


def greys(dataset, bits=8):
    return ImageSchema(height=2, width=2, channels=1, bits=bits).prepare(dataset)[0][:, 0, 0, 0].tolist()


def labels_by_grey(dataset):
    return dict(zip(greys(dataset), dataset.labels, strict=True))


@pytest.mark.parametrize(
    "splits", [("train", "test"), ("x/Training", "x/valid"), ("seg_train/seg_train", "seg_test"), ("train/a", "val/a")]
)
def test_splits_are_no_classes(read, splits):
    dataset = read(zipped({f"{splits[i // 2]}/{LABELS[i]}/{i}.png": FILES[i] for i in range(4)}))
    assert labels_by_grey(dataset) == dict(zip(GREYS, LABELS, strict=True))


def test_a_flat_split_has_no_labels_and_a_train_may_be_a_class(read):
    assert read(zipped({"train/1.png": FILES[0], "test/2.png": FILES[1]})).labels is None
    partly = read(zipped({"train/a/1.png": FILES[0], "train/b/2.png": FILES[1], "test/3.png": FILES[2]}))
    assert partly.labels.to_list() == [None, "a", "b"]
    assert read(zipped({"train/1.png": FILES[0], "car/2.png": FILES[1]})).class_counts == {"car": 1, "train": 1}


def test_each_split_may_have_its_one_hot_table(read):
    files = {f"{split}/{i}.png": FILES[2 * k + i] for k, split in enumerate(("train", "valid")) for i in range(2)}
    files["train/_classes.csv"] = "filename, cat, dog, Unlabeled\n1.png, 0, 1, 0\n0.png, 1, 0, 0\n"
    files["valid/_classes.csv"] = "filename, cat, dog, Unlabeled\n0.png, 0, 1, 0\n1.png, 0, 0, 1\n"
    assert labels_by_grey(read(zipped(files))) == {30: "cat", 90: "dog", 150: "dog", 210: None}


def test_a_packed_table_that_is_about_something_else_is_skipped(read):
    dataset = read(zipped({"a/1.png": FILES[0], "b/2.png": FILES[1], "labels.csv": "code,label\n7,a\n8,b\n"}))
    assert dataset.class_counts == {"a": 1, "b": 1}
    assert "labels.csv" in warned(dataset)["files_skipped"]


@pytest.mark.parametrize(
    "name",
    [
        "/data/upload/3/8a3f2c1d-my pet {}.png",
        "/data/local-files/?d=pets/my%20pet%20{}.png",
        "my pet {}_png.rf.0123456789abcdef0123456789abcdef.jpg",
        "https://example.com/pets/my%20pet%20{}.png?size=2",
        "my pet {}.JPG",
    ],
)
def test_a_tools_names_find_their_pictures(read, name):
    table = pd.DataFrame({"id": range(4), "image": map(name.format, range(4)), "choice": LABELS})[::-1]
    assert read(zipped(FLAT), metadata=table.to_csv(index=False), label_column="choice").labels.to_list() == LABELS


def test_names_that_fit_nothing_show_both_sides(read):
    message = refusal(read, zipped(FLAT), metadata="image,label\nx1.png,cat\nx2.png,dog\n").message
    assert "x1.png" in message and "my pet 0.png" in message


def hub_parquet():
    features = {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}, "image": {"_type": "Image"}}
    table = pa.table({"image": [{"bytes": file, "path": None} for file in FILES], "label": [0, 1, 1, 0]})
    table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    return saved(lambda file: pq.write_table(table, file))


@pytest.mark.parametrize(
    "content",
    [
        hub_parquet(),
        pd.DataFrame({"image": FILES, "label": LABELS}).to_parquet(),
        pd.DataFrame(
            {"image": [f"data:image/png;base64,{base64.b64encode(f).decode()}" for f in FILES], "label": LABELS}
        ).to_csv(),
        pd.DataFrame({"image": [{"bytes": file, "path": "a.png"} for file in FILES], "label": LABELS}),
        pd.DataFrame({"image": [Image.new("L", (8, 6), grey) for grey in GREYS], "label": LABELS}),
    ],
    ids=range(5),
)
def test_pictures_may_stand_in_a_table(read, content):
    dataset = read(content)
    assert (dataset.kind, greys(dataset), dataset.labels.to_list()) == ("images", GREYS, LABELS)


def test_which_column_holds_the_pictures(read):
    two = pd.DataFrame({"a": FILES, "mask": FILES[::-1], "label": LABELS}).to_parquet()
    assert refusal(read, two).code == "picture_columns"
    assert greys(read(two, ignore_columns=["mask"])) == greys(read(two, column_types={"a": "picture"})) == GREYS
    paths = pd.DataFrame({"image": [{"bytes": None, "path": "a.png"}]}).to_parquet()
    assert "`metadata`" in refusal(read, paths).message


@pytest.mark.parametrize(
    ("dtype", "factor"),
    [("u2", 257), ("u2", 16), ("u2", 4), ("u2", 64), (">u2", 16), ("i4", 1), ("f4", 1 / 255), ("f4", 257)],
)
def test_a_deep_picture_keeps_its_grey_levels(read, dtype, factor):
    levels = [np.full((6, 8), grey * factor, dtype) for grey in GREYS]
    dataset = read(zipped({f"{i}.tif": saved(Image.fromarray(x).save, format="TIFF") for i, x in enumerate(levels)}))
    assert greys(dataset, dataset.summary.bits) == GREYS


def test_signed_levels_are_refused_and_further_pages_are_told(read):
    signed = saved(Image.fromarray(np.array([[-1000, 400]], np.int32)).save, format="TIFF")
    assert "-1000 to 400" in refusal(read, signed).message
    pages = read(picture(30, mode="L", format="TIFF", save_all=True, append_images=[Image.new("L", (8, 6))]))
    assert greys(pages) == [30]
    assert "several_pages" in warned(pages)
