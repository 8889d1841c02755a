"""Any bytes give a dataset that a model can take, or an InvalidInputError."""

import io
import json
import random
import zipfile
from collections import Counter

import numpy as np
import pytest

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior.features.instances import read_instances
from reprior.features.schema import ImageSchema, ScoresSchema, array_schema, scores_schema
from tests.io.samples import customers, picture, saved, schema_of, tarred, zipped

pytestmark = pytest.mark.slow

ROUNDS = 80
SETTINGS = Settings(max_pixels=10**6, max_unpacked_bytes=10**7)
FRAME = customers(5).drop(columns=["visits", "rate", "active"])
PICTURES = {"a/1.png": picture(), "b/2.jpg": picture(format="JPEG")}
VALID = {
    "csv": FRAME.to_csv(index=False).encode(),
    "utf-16 tsv": FRAME.to_csv(sep="\t", decimal=",").encode("utf-16"),
    "json lines": FRAME.to_json(orient="records", lines=True).encode(),
    "parquet": saved(FRAME.to_parquet, compression=None),
    "xlsx": saved(FRAME.to_excel),
    "npy": saved(np.save, arr=np.ones((6, 4))),
    "npz": saved(np.savez, x=np.ones((6, 4), np.float32), y=list("aabbcc")),
    "zip": zipped(PICTURES),
    "tar": tarred(PICTURES, "w:bz2"),
    "jpeg": picture(format="JPEG"),
}
CELLS = ["", " ", "1", "0", "0.5", "1,234", "1.234", "-1e308", "1e308", "1e-320", "1e999", "nan", "NA", "٣", "5%"]
CELLS += ["(", "-", ".", "e5", "a b c", "label", "Total", '"', "\0", "\ufeff", "true", "2024-01-02", "9" * 40]
CELLS += ["^.*$", "*"]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at = rng.randrange(len(content) + 1)
        span = rng.choice([1, 1, 1, 4, 40])
        content[at : at + span] = rng.choice([rng.randbytes(span), rng.randbytes(span), b"", b"\xff" * span, b"9"])
    return bytes(content)


def mutated_inside(content, rng):
    """Past the zip's checksums, to the readers behind them."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([name for name in files if not name.startswith("docProps")])
    return zipped(files | {name: mutated(files[name], rng)})


def outcome(read, content, **fields):
    try:
        dataset = read(content, SETTINGS, **fields)
        json.loads(dataset.summary.model_dump_json())
        if dataset.kind == "scores" and len(dataset.class_counts or ()) > 1:
            schema = scores_schema(dataset, dataset.content)
        elif dataset.summary.shape is None:
            schema = schema_of(dataset)
        elif len(dataset.summary.shape) == 1:
            schema = array_schema(dataset.content)
        else:
            schema = ImageSchema(height=2, width=2, channels=3)
        prepared = schema.prepare(dataset)[0]
    except InvalidInputError:
        return "refused"
    assert len(prepared) == len(dataset)
    assert np.isfinite(prepared).all()
    return "read"


@pytest.mark.parametrize("form", VALID)
def test_damaged_files(read, form):
    rng = random.Random(form)
    content = VALID[form]
    assert outcome(read, content) == "read"
    damages = [mutated, mutated_inside] if content.startswith(b"PK") else [mutated]
    outcomes = Counter(outcome(read, rng.choice(damages)(content, rng)) for _ in range(ROUNDS))
    assert outcomes["refused"]


def test_any_bytes(read):
    rng = random.Random(0)
    starts = [b"", *(content[:8] for content in VALID.values())]
    outcomes = Counter(outcome(read, rng.choice(starts) + rng.randbytes(rng.randrange(99))) for _ in range(3 * ROUNDS))
    assert outcomes["refused"]


@pytest.mark.parametrize(
    "fields", [{}, {"kind": "scores"}, {"kind": "scores", "score_type": "logit"}, {"column_types": {"0": "date"}}]
)
def test_any_cells(read, fields):
    rng = random.Random(0)
    outcomes = Counter()
    for _ in range(2 * ROUNDS):
        header = [*rng.choice([["0", "1"], ["0"], rng.sample(CELLS, 2)]), "label"]
        pools = [rng.sample(CELLS, 2) for _ in header[1:]] + [rng.choice([["0", "1"], CELLS])]
        rows = [header, *([rng.choice(pool) for pool in pools] for _ in range(rng.randrange(6)))]
        outcomes[outcome(read, "\n".join(map(rng.choice(",;\t").join, rows)), **fields)] += 1
    assert outcomes["read"] and outcomes["refused"]


def any_json(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice([None, True, 0, 1, 0.5, 10**400, 1e308, float("nan"), "\ud83d", rng.choice(CELLS)])
    values = [any_json(rng, depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 2]))]
    return rng.choice([values, values, dict(zip(rng.choice([["a", "b"], ["b64", "\ud83d"]]), values, strict=False))])


def test_any_instances(read):
    schemas = [
        schema_of(read("a,b\n1,x\n2,y\n")),
        array_schema(np.eye(2)),
        ImageSchema(height=2, width=2, channels=1),
        ScoresSchema(score_type="probability", columns=["a", "b"], outputs=["a", "b"]),
        ScoresSchema(score_type="label", columns=["a"], outputs=["0", "1"]),
    ]
    rng = random.Random(0)
    outcomes = Counter()
    for _ in range(10 * ROUNDS):
        schema = rng.choice(schemas)
        depth = rng.choice([0, 1, 1, 2, 3])
        instances = [any_json(rng, depth) for _ in range(rng.choice([1, 1, 2]))]
        try:
            prepared = schema.prepare(read_instances(instances, schema, SETTINGS))[0]
        except InvalidInputError:
            continue
        outcomes[schema.kind] += 1
        assert len(prepared) == len(instances)
        assert np.isfinite(prepared).all()
    assert outcomes["table"] and outcomes["array"] and outcomes["scores"]
