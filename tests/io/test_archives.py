import tarfile
import tempfile

import numpy as np
import pytest
from PIL import Image

from reprior.features.schema import ImageSchema
from tests.io.samples import picture, refusal, saved, tarred, warned, zipped

PACKERS = pytest.mark.parametrize(
    "pack", [zipped, tarred, lambda files: tarred(files, "w:gz")], ids=["zip", "tar", "tgz"]
)
RED = [255, 0, 0]
GREEN = [0, 255, 0]
BLUE = [0, 0, 255]


def colours(dataset):
    return ImageSchema(height=1, width=1, channels=3).prepare(dataset)[0][:, 0, 0].tolist()


@PACKERS
@pytest.mark.parametrize("outer", ["", "photos/", "./data/photos/"])
def test_rows_are_in_path_order_with_a_class_for_each_folder(read, pack, outer):
    files = {"dog/1.png": picture("blue"), "chât/b.PNG": picture("lime", (30, 9)), "chât/2023/a.png": picture("red")}
    litter = {"__MACOSX/dog/._1.png": b"x", "dog/._1.png": b"x", ".DS_Store": b"x", "dog/Thumbs.db": b"x"}
    dataset = read(pack({outer + name: content for name, content in (files | litter).items()}))
    assert dataset.row_ids.to_list() == [outer.removeprefix("./") + name for name in sorted(files)]
    assert dataset.labels.to_list() == ["chât", "chât", "dog"]
    assert colours(dataset) == [RED, GREEN, BLUE]
    assert warned(dataset) == {}


@pytest.mark.parametrize("outer", ["", "photos/"])
def test_a_flat_archive_has_no_labels(read, outer):
    dataset = read(zipped({f"{outer}a.png": picture(), f"{outer}b.png": picture(), "notes.txt": b"hi"}))
    assert (len(dataset), dataset.class_counts) == (2, None)
    assert "'notes.txt'" in warned(dataset)["files_skipped"]


def test_splits_are_not_silently_taken_for_classes(read):
    files = {f"{split}/{name}/1.png": picture() for split in ("train", "test") for name in ("cat", "dog")}
    assert "'test', 'train'" in warned(read(zipped(files)))["nested_folders"]


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (picture(90, mode="L"), [90] * 3),
        (picture((0, 0, 0, 0), mode="RGBA"), [255] * 3),
        (picture((0, 128), mode="LA"), [127] * 3),
        (picture(90 * 256, mode="I;16"), [90] * 3),
        (picture((0, 255, 255, 0), mode="CMYK", format="JPEG"), RED),
        (picture(0.5, mode="F", format="TIFF"), [127] * 3),
        (picture("blue", format="GIF"), BLUE),
        (picture("blue", format="WEBP", lossless=True), BLUE),
    ],
    ids=["grey", "alpha", "grey alpha", "16 bits", "cmyk", "float", "gif", "webp"],
)
def test_a_picture_is_seen_as_a_viewer_shows_it(read, content, colour):
    np.testing.assert_allclose(colours(read(zipped({"a.png": content}))), [colour], atol=2)
    np.testing.assert_allclose(colours(read(content)), [colour], atol=2)


def test_exif_rotation_is_applied(read):
    upright = np.repeat([[0], [255]], 16, axis=0).repeat(16, axis=1).astype(np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    dataset = read(zipped({"a.jpg": saved(Image.fromarray(np.rot90(upright)).save, format="JPEG", exif=exif)}))
    assert dataset.summary.shape == [32, 16, 1]
    pixels = ImageSchema(height=32, width=16, channels=1).prepare(dataset)[0]
    np.testing.assert_allclose(pixels[0, ..., 0], upright, atol=3)


@PACKERS
@pytest.mark.parametrize("name", ["dog/cut.png", "dog/phone.heic"])
def test_a_broken_picture_is_named(read, pack, name):
    error = refusal(read, pack({"cat/a.png": picture(), name: picture()[:45]}))
    assert error.code == "broken_picture"
    assert name in error.message


def test_a_spreadsheets_thumbnail_is_not_a_dataset(read):
    assert refusal(read, zipped({"mimetype": b"ods", "Thumbnails/thumbnail.png": picture()})).code == "unknown_format"


@PACKERS
def test_paths_in_an_archive_write_nothing(read, pack, tmp_path, monkeypatch):
    inner = tmp_path / "outer" / "inner"
    inner.mkdir(parents=True)
    monkeypatch.chdir(inner)
    monkeypatch.setattr(tempfile, "tempdir", str(inner))
    dataset = read(pack(dict.fromkeys(["../up.png", "..\\back.png", f"{tmp_path}/absolute.png"], picture())))
    assert colours(dataset) == [RED] * 3
    assert list(tmp_path.rglob("*.png")) == []


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_a_link_never_reads_a_file_outside_the_archive(read, tmp_path, kind):
    outside = tmp_path / "outside.png"
    outside.write_bytes(picture())
    error = refusal(read, tarred({"a.png": picture()}, links=[("b.png", kind, str(outside))]))
    assert error.code in ("broken_picture", "unreadable_file")


def test_a_hard_link_inside_the_archive_is_a_picture(read):
    assert colours(read(tarred({"a.png": picture()}, links=[("b.png", tarfile.LNKTYPE, "a.png")]))) == [RED, RED]
