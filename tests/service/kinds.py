"""Each kind of input as files and as instances. The classes are far apart, so every label is known."""

import base64
import io
import zipfile
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from PIL import Image

SOURCE = ["cat"] * 40 + ["dog"] * 40
TARGET = ["cat"] * 10 + ["dog"] * 40


@dataclass
class Sample:
    file: bytes
    instances: list
    fields: dict = field(default_factory=dict)


def points(labels):
    return np.random.default_rng(len(labels)).normal(size=(len(labels), 2)) + 10 * np.equal(labels, "dog")[:, None]


def pixels(labels):
    noise = np.random.default_rng(len(labels)).integers(0, 50, (len(labels), 8, 8))
    return (noise + 200 * np.equal(labels, "dog")[:, None, None]).astype(np.uint8)


def table(labels):
    x = points(labels)
    rows = pl.DataFrame({"size": x[:, 0], "mass": x[:, 1], "coat": ["long", "short"] * (len(labels) // 2)})
    keys = pl.Series([f"={row}+1" for row in range(len(labels))])
    text = rows.with_columns(key=keys, label=pl.Series(labels)).write_csv()
    return Sample(text.encode(), rows.to_dicts(), {"id_column": "key"})


def text(labels):
    sounds = {"cat": "purred and meowed", "dog": "barked and growled"}
    rows = pl.DataFrame({"note": [f"On day {i} the animal {sounds[y]} at the door" for i, y in enumerate(labels)]})
    return Sample(rows.with_columns(label=pl.Series(labels)).write_ndjson().encode(), rows.to_dicts())


def array(labels, rows=points):
    file = io.BytesIO()
    np.savez(file, x=rows(labels), y=np.array(labels))
    return Sample(file.getvalue(), rows(labels).tolist())


def pixel_array(labels):
    return array(labels, pixels)


def pictures(labels):
    instances = []
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for row, (label, picture) in enumerate(zip(labels, pixels(labels), strict=True)):
            png = io.BytesIO()
            Image.fromarray(picture).save(png, "PNG")
            archive.writestr(f"{label}/{row:03}.png", png.getvalue())
            instances.append({"b64": base64.b64encode(png.getvalue()).decode()})
    return Sample(file.getvalue(), instances)


def scores(labels):
    dog = 1 / (1 + np.exp(5 - points(labels)[:, 0]))
    rows = pl.DataFrame({"dog": dog, "cat": 1 - dog})
    file = io.BytesIO()
    rows.with_columns(label=pl.Series(labels)).write_parquet(file)
    return Sample(file.getvalue(), rows.to_dicts(), {"kind": "scores"})
