"""Tables as programs write them. Each must give the plain CSV's features, or name what is in the way."""

import bz2
import gzip
import json
import lzma

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import io as scipy_io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.choices import feature_columns
from reprior.features.instances import read_instances
from reprior.features.schema import array_schema, table_schema, vectors_of
from reprior.io.reading import read_dataset
from tests.io.samples import SETTINGS, customers, refusal, saved, tarred, types, warned, zipped

FRAME = customers(40)
CSV = FRAME.to_csv(index=False).encode()
VECTORS = np.random.default_rng(0).normal(size=(40, 12)).round(5)


def schema(dataset):
    return table_schema(dataset.content, feature_columns(dataset.summary, JobOptions()), with_encoder=False)


class Reference:
    """A plain file's dataset, and what a model gets from it."""

    def __init__(self, dataset):
        self.dataset = dataset
        self.schema = schema(dataset)
        self.features = self.schema.prepare(dataset)[0]

    def assert_same(self, other):
        """It gives the same features as a target, and as a source of its own."""
        assert other.labels.to_list() == self.dataset.labels.to_list()
        np.testing.assert_allclose(self.schema.prepare(other)[0], self.features, atol=1e-4)
        own_schema = schema(other)
        if own_schema != self.schema:
            np.testing.assert_allclose(own_schema.prepare(other)[0], self.features, atol=1e-4)


@pytest.fixture(scope="module")
def plain(read):
    return Reference(read(CSV))


def arff():
    kinds = {"home city": "{'Zürich','São Paulo','New York, NY'}", "active": "{True,False}", "label": "{stay,churn}"}
    head = [f"@attribute '{name}' {kinds.get(name, 'string' if name == 'note' else 'numeric')}" for name in FRAME]
    rows = FRAME.assign(seen="2024-01-31").to_csv(index=False, header=False, quotechar="'", quoting=2)
    return "\r\n".join(["% 100% made up", "@relation shop", *head, "@attribute seen date 'yyyy-MM-dd'", "@data", rows])


def below_header(*rows):
    first, rest = CSV.decode().split("\n", 1)
    return "\n".join([first, *(pd.DataFrame([row]).to_csv(index=False, header=False).strip() for row in rows), rest])


FORMS = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "gzipped JSON Lines": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "gzipped Parquet": gzip.compress(FRAME.to_parquet()),
    "zip from a Mac": zipped({"a/t.csv": CSV, "__MACOSX/a/._t.csv": b"\0", "README.txt": b"Read me"}),
    "tar": tarred({"t.csv.gz": gzip.compress(CSV)}, "w:gz"),
    "ARFF": arff(),
    "ARFF from Notepad": arff().encode("utf-16"),
    "questions": below_header([f"What is your {name}?" for name in FRAME]),
    "Qualtrics": below_header([f"Your {name}" for name in FRAME], [f'{{"ImportId":"Q{i}"}}' for i in range(8)]),
    "headings": b"who,who,use,use,who,use,use,outcome\n" + CSV,
    "lists by column": json.dumps(FRAME.to_dict("list")),
    **{
        f"to_json {orient} {indent}": FRAME.to_json(orient=orient, indent=indent)
        for orient in ("columns", "index", "split", "table", "records")
        for indent in (0, 2)
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_gives_the_plain_files_features(read, plain, form):
    plain.assert_same(read(FORMS[form]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FRAME.to_json(orient="values"), "orient='records'"),
        (FRAME.set_index("note").to_json(), "orient='records'"),
        (zipped({"train.csv": CSV, "test.csv": CSV}), "`sheet`"),
        (gzip.compress(CSV)[:-40], "gzip"),
        (gzip.compress(gzip.compress(gzip.compress(CSV))), "packed"),
        (arff().replace("'stay'", "'5% gone'"), "ARFF"),
        ("".join(f"{label}\tMy parcel {i} came late\n" for i, label in enumerate(FRAME.label)), "header_row=0"),
        ("".join(f"My parcel {i} came late\n" for i in range(30)), "header_row=0"),
        (FRAME[["home city", "active", "label"]].to_csv(index=False, header=False), "header_row=0"),
    ],
    ids=range(9),
)
def test_an_unclear_file_names_its_cause(read, content, cause):
    assert cause in refusal(read, content).message


def test_the_fields_settle_it(read):
    assert len(read(zipped({"train.csv": CSV, "test.csv": b"a\n1"}), sheet="train.csv")) == 40
    bare = FRAME.to_csv(index=False, header=False)
    source = read(bare, header_row=0, label_column=7)
    assert source.labels.to_list() == read(bare, source=source.settled_options).labels.to_list() == FRAME.label.tolist()


def test_a_column_may_be_named_like_its_class(read):
    assert len(read(FRAME[["note", "label"]].rename(columns={"label": "churn"}).to_csv(index=False))) == 40


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, lambda text: zipped({"a.csv": text})])
def test_the_unpacked_size_is_limited(read, pack):
    assert refusal(read, pack(b"a,b\n" + b"1,2\n" * 10**5), Settings(max_unpacked_bytes=10**5)).code == "limit_exceeded"


@pytest.mark.parametrize("name", ["^price$", "*", "^.*$"])
def test_a_name_is_no_pattern(read, plain, name):
    for column in FRAME.columns.drop("label"):
        renamed = read(FRAME[[column, "label"]].rename(columns={column: name}).to_csv(index=False))
        assert types(renamed)[name] == types(plain.dataset)[column]
        width = next(feature.width for feature in plain.schema.features if feature.name == column)
        assert schema(renamed).prepare(renamed)[0].shape == (len(FRAME), width)
    labelled = read(FRAME.rename(columns={"label": name}).to_parquet(), label_column=name)
    assert labelled.class_counts == plain.dataset.class_counts


@pytest.mark.parametrize("row", [0, 5, 39])
@pytest.mark.parametrize("text", ["late, again " * 20_000, 'a "b";\nc ' * 25_000], ids=["commas", "lines"])
def test_a_long_cell_is_kept(read, row, text):
    frame = FRAME.assign(note=FRAME.note.mask(FRAME.index == row, text))
    assert read(frame.to_csv(index=False)).content.column("note").to_list() == frame.note.tolist()


def with_cells(cells):
    return FRAME[["label"]].assign(v=list(cells))


@pytest.fixture(scope="module")
def json_vectors(read):
    return Reference(read(with_cells(VECTORS).to_json(orient="records", lines=True), column_types={"v": "vector"}))


@pytest.mark.parametrize(
    "content",
    [
        with_cells(VECTORS.tolist()).to_csv(index=False),
        with_cells(VECTORS.tolist()).to_csv(index=False, sep=";"),
        with_cells(map(str, VECTORS)).to_csv(index=False),
        with_cells(map(repr, VECTORS.astype(np.float32))).to_csv(index=False),
        with_cells(str(list(row)) for row in VECTORS).to_csv(index=False),
        with_cells("{" + ",".join(map(str, row)) + "}" for row in VECTORS).to_csv(index=False),
        with_cells(" ".join(map(str, row)) for row in VECTORS).to_csv(index=False),
        with_cells(VECTORS.astype(np.float32)).to_parquet(),
        saved(pl.DataFrame({"label": FRAME.label.tolist(), "v": VECTORS}).write_parquet),
        saved(with_cells(VECTORS.tolist()).to_excel, index=False),
        with_cells(VECTORS),
        with_cells(VECTORS.tolist()),
    ],
    ids=range(12),
)
def test_a_vector_in_a_cell_is_a_column_for_each_number(read, json_vectors, content):
    dataset = read(content)
    assert [column.length for column in dataset.summary.columns if column.type == "vector"] == [12]
    json_vectors.assert_same(dataset)


def test_a_request_may_send_a_vector_in_any_form(read, json_vectors):
    fitted = schema(read(with_cells(VECTORS)))
    bare = VECTORS.tolist()
    for instances in (bare, [{"v": row} for row in bare], [{"v": str(row)} for row in VECTORS]):
        sent = read_instances(instances, fitted, SETTINGS)
        np.testing.assert_allclose(fitted.prepare(sent)[0], json_vectors.features, atol=1e-4)


def test_a_damaged_vector_is_named(read):
    cut = with_cells(map(str, np.ones((40, 2000)))).to_csv(index=False)
    assert "cut short" in refusal(read, cut).message
    assert "data row 40: it has 11" in refusal(read, with_cells([*VECTORS[1:], VECTORS[0, 1:]]).to_parquet()).message
    longer = read_dataset(with_cells(np.c_[VECTORS, VECTORS]))
    assert "12 numbers" in refusal(schema(read_dataset(with_cells(VECTORS))).prepare, longer).message
    assert types(read(with_cells(pd.cut(FRAME.age, [0, 40, 99])).to_csv(index=False)))["v"] == "category"


RATES = FRAME[["age", "rate", "label"]]
GAPS = RATES.assign(rate=RATES.rate.mask(RATES.index % 13 == 2))


@pytest.fixture(scope="module")
def with_gaps(read):
    return Reference(read(GAPS.to_csv(index=False)))


@pytest.fixture(scope="module")
def schema_without_gaps(read):
    return schema(read(RATES))


def array_features(dataset):
    return array_schema(dataset.content).prepare(dataset)[0]


@pytest.mark.parametrize("marker", [-999, -9999.0, 99999, -9, 999.9, -32768, 9.969209968386869e36])
def test_a_marker_is_a_missing_number(read, schema_without_gaps, with_gaps, marker):
    marked = read(GAPS.fillna(marker).to_csv(index=False))
    with_gaps.assert_same(marked)
    assert "'rate'" in warned(marked)["missing_markers"]
    assert [notice.code for notice in schema_without_gaps.prepare(marked)[1]] == ["missing_markers"]
    numbers = GAPS[["age", "rate"]]
    marked_array = read(numbers.fillna(marker).to_numpy())
    assert "missing_markers" in warned(marked_array)
    np.testing.assert_array_equal(array_features(marked_array), array_features(read(numbers.to_numpy())))


@pytest.mark.parametrize("values", [range(60, 100), np.linspace(-999, 999, 40), [0, 1] * 19 + [1, 9], [9, 99] * 20])
def test_nines_among_their_like_are_numbers(read, values):
    assert "missing_markers" not in warned(read(RATES.assign(rate=np.array(values) + 0.0).to_csv(index=False)))


def test_serial_dates_are_left_out_or_pointed_at(read):
    days = np.random.default_rng(0).integers(45000, 45365, 40)
    dataset = read(RATES.assign(opened=days, x=days).to_csv(index=False))
    assert types(dataset)["opened"] == "ignored"
    assert "'x'" in warned(dataset)["serial_dates"]


def test_a_files_own_id_is_pointed_at(read):
    assert read(RATES.assign(ID=FRAME.index + 1).to_csv(index=False)).row_ids[0] == "1"
    assert "id_column=ID" in warned(read(RATES.assign(ID=FRAME.index // 2).to_csv(index=False)))["own_id_column"]
    assert "own_id_column" not in warned(read(RATES.assign(id=FRAME.index).to_csv(index=False)))


SPARSE = VECTORS.clip(0)
CODES = np.arange(40) % 3


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "mtx", "libsvm from 0", "libsvm from 1"])
def test_a_sparse_file_stays_sparse(read, form):
    matrix = sparse.csr_matrix(SPARSE)
    labels = pd.DataFrame({"label": CODES}).to_csv(index=False)
    if form.startswith("libsvm"):
        text = saved(lambda file: dump_svmlight_file(SPARSE, CODES, file, zero_based=form[-1] == "0", comment="A"))
        dataset = read(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    elif form == "mtx":
        dataset = read(saved(scipy_io.mmwrite, a=matrix), metadata=labels)
    else:
        dataset = read(saved(sparse.save_npz, matrix=matrix.asformat(form)), metadata=labels)
    np.testing.assert_allclose(dataset.content.toarray(), SPARSE)
    assert dataset.labels.to_list() == list(map(str, CODES))


def test_a_libsvm_target_has_its_sources_columns(read):
    source = read("1 0:1 3:2\r0 1:5\r")
    target = read("0 1:7\n0 2:1 9:4\n", source=source.settled_options)
    assert vectors_of(target, 4).toarray().tolist() == [[0, 7, 0, 0], [0, 0, 1, 0]]
    assert target.labels is None
    assert refusal(read, "1 0:1\n", source=ReadOptions(first_index=1)).code == "first_index"


def test_a_sparse_file_is_not_trusted(read):
    parts = {"format": b"csr", "shape": (1, 3), "data": [1.0], "indptr": [0, 1]}
    assert refusal(read, saved(np.savez, indices=[7], **parts)).code == "unreadable_file"
    endless = sparse.coo_array(([1.0], ([0], [0])), (10**11, 3))
    assert refusal(read, saved(sparse.save_npz, matrix=endless)).code == "limit_exceeded"
