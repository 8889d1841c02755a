"""Small files to read, and what a model would get from them."""

import io
import tarfile
import zipfile
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from reprior.core.errors import InvalidInputError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.schema import table_schema
from reprior.io.reading import read_dataset

# Reading the settings from the environment takes as long as reading a small file.
SETTINGS = Settings()


def customers(rows=30):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "balance": rng.normal(900, 4000, rows).round(2),
            "visits": rng.integers(900, 9000, rows),
            "rate": rng.uniform(1, 9, rows).round(3),
            "home city": rng.choice(["Zürich", "São Paulo", "New York, NY"], rows),
            "active": rng.random(rows) > 0.5,
            "note": [f"said it was “fine”; call {i}" for i in range(rows)],
            "label": rng.choice(["stay", "churn"], rows),
        }
    )


def saved(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def reader(folder):
    numbers = count()

    def stored(content):
        """Text and bytes become a file. A frame stays as it is."""
        if not isinstance(content, str | bytes):
            return content
        path = folder / f"upload-{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(content, settings=SETTINGS, source=None, metadata=None, **fields):
        options = ReadOptions(**fields)
        dataset = read_dataset(stored(content), options, source=source, settings=settings, metadata=stored(metadata))
        assert dataset.summary.rows == len(dataset)
        return dataset

    return read


def schema_of(dataset):
    return table_schema(dataset.content, dataset.summary.columns, with_encoder=False)


def types(dataset):
    return {column.name: column.type for column in dataset.summary.columns}


def warned(dataset):
    return {notice.code: notice.message for notice in dataset.summary.warnings}


def refusal(action, *arguments, **options):
    with pytest.raises(InvalidInputError) as caught:
        action(*arguments, **options)
    return caught.value


def picture(colour="red", size=(8, 6), mode="RGB", format="PNG", **options):
    return saved(Image.new(mode, size, colour).save, format=format, **options)


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(files, mode="w", links=()):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type = kind
            member.linkname = target
            archive.addfile(member)
    return file.getvalue()
