import numpy as np
import pandas as pd
import pytest

from reprior.core.errors import TooLargeError
from reprior.core.settings import Settings
from tests.io.samples import picture, refusal, saved, tarred, zipped

FRAME = pd.DataFrame({"a": [0.5, 1.5, 2.5], "b": [1, 2, 2], "label": ["x", "y", "z"]})
PADDED = {"a.png": picture() + bytes(100_000)}
CASES = {
    "csv columns": ("max_columns", 2, FRAME.to_csv(index=False)),
    "json columns": ("max_columns", 2, FRAME.to_json(orient="records", lines=True)),
    "parquet columns": ("max_columns", 2, saved(FRAME.to_parquet)),
    "xlsx columns": ("max_columns", 2, saved(FRAME.to_excel, index=False)),
    "array columns": ("max_columns", 2, saved(np.savez, x=np.ones((2, 3)))),
    "table classes": ("max_classes", 2, FRAME.to_csv(index=False)),
    "folder classes": ("max_classes", 2, zipped({f"{name}/1.png": picture() for name in "xyz"})),
    "picture pixels": ("max_pixels", 47, zipped({"a.png": picture(size=(8, 6))})),
    "array pixels": ("max_pixels", 47, saved(np.savez, x=np.ones((1, 8, 6), np.uint8))),
    "zip bytes": ("max_unpacked_bytes", 50_000, zipped(PADDED)),
    "tar bytes": ("max_unpacked_bytes", 50_000, tarred(PADDED, "w:gz")),
    "npz bytes": ("max_unpacked_bytes", 50_000, saved(np.savez_compressed, x=np.zeros((1000, 10)))),
    "parquet cells": ("max_unpacked_bytes", 50_000, saved(pd.DataFrame({"a": [0] * 10_000}).to_parquet)),
    "sparse json cells": ("max_unpacked_bytes", 5_000, "".join(f'{{"k{i}": 1}}\n' for i in range(30))),
    "json array bytes": ("max_json_bytes", 20, FRAME.to_json(orient="records")),
}


@pytest.mark.parametrize("case", CASES)
def test_a_limit_names_the_setting_that_raises_it(read, case):
    limit, value, content = CASES[case]
    error = refusal(read, content, Settings(**{limit: value}))
    assert isinstance(error, TooLargeError)
    assert f"REPRIOR_{limit.upper()}" in error.message
    assert len(read(content)) > 0


def test_pixels_are_counted_before_they_are_decoded(read):
    only_the_header = picture(size=(100, 100))[:45]
    assert refusal(read, only_the_header, Settings(max_pixels=9_999)).code == "limit_exceeded"


def test_the_defaults_take_thousands_of_classes(read):
    assert len(read("label\n" + "\n".join(f"c{i}" for i in range(3000))).class_counts) == 3000
