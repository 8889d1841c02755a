import io
import json
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper

import reprior
from reprior.core.errors import InvalidInputError, TooLargeError
from reprior.core.settings import Settings


def repacked(saved, changes, folder="", compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(file, "w", compression) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if content is not None:
                new.writestr(folder + name, content)
    return file


def refusal(file):
    with pytest.raises(InvalidInputError) as raised:
        reprior.load(file).check()
    return raised.value.code


def test_an_artifact_packed_again_inside_a_folder_loads(saved):
    assert reprior.load(repacked(saved, {}, "model/", zipfile.ZIP_DEFLATED)).predict([[1]]).labels == ["dog"]


@pytest.mark.parametrize(
    "changes",
    [
        {"manifest.json": None},
        {"manifest.json": b"{"},
        {"manifest.json": b"[]"},
        {"manifest.json": b"{}"},
        {"manifest.json": b"[" * 100_000},
        {"model.onnx": None},
        {"model.onnx": b""},
        {"model.onnx": b"not a graph"},
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_a_missing_or_damaged_file(saved, changes):
    assert refusal(repacked(saved, changes)) == "bad_artifact"


THREE = {"a": 0.5, "b": 0.25, "c": 0.25}
TEXT = {"kind": "table", "features": [], "texts": ["note"]}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"format_version": 3}, "artifact_version"),
        ({"classes": ["cat", "cat"]}, "bad_artifact"),
        ({"prior": {"cat": 1}}, "bad_artifact"),
        ({"prior": {"cat": 0, "dog": 0}}, "bad_artifact"),
        ({"input": {"kind": "sound"}}, "bad_artifact"),
        ({"input": {"kind": "array", "center": [1], "scale": [2, 2], "flag_missing": []}}, "bad_artifact"),
        ({"input": {"kind": "array", "center": [1], "scale": [0], "flag_missing": []}}, "bad_artifact"),
        ({"input": {"kind": "array", "center": [1], "scale": [2], "flag_missing": [5]}}, "bad_artifact"),
        ({"input": {"kind": "scores", "score_type": "label", "columns": [], "outputs": ["a"]}}, "bad_artifact"),
        ({"input": TEXT}, "bad_artifact"),
        ({"input": {"kind": "array", "center": [1, 1], "scale": [2, 2], "flag_missing": []}}, "model_failed"),
        ({"classes": [*THREE], "prior": THREE, "source_prior": THREE}, "model_failed"),
    ],
)
def test_a_manifest_that_cannot_be_right(saved, fields, code):
    manifest = json.loads(zipfile.ZipFile(saved).read("manifest.json")) | fields
    assert refusal(repacked(saved, {"manifest.json": json.dumps(manifest)})) == code


def test_a_damaged_tokenizer(saved):
    manifest = json.loads(zipfile.ZipFile(saved).read("manifest.json")) | {"input": TEXT}
    assert refusal(repacked(saved, {"manifest.json": json.dumps(manifest), "tokenizer.json": "{"})) == "bad_artifact"


def loop(model):
    model.graph.node.append(helper.make_node("Loop", [], ["x"]))


def custom_operator(model):
    model.graph.node[0].domain = "custom"


def subgraph(model):
    model.graph.node[0].attribute.append(helper.make_attribute("body", helper.make_graph([], "body", [], [])))


def function(model):
    model.functions.add(name="Gemm")


def outside_weights(model):
    model.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    model.graph.initializer[0].external_data.add(key="location", value="weights.bin")


def outside_constant(model):
    tensor = onnx.TensorProto(data_location=onnx.TensorProto.EXTERNAL)
    model.graph.node.append(helper.make_node("Constant", [], ["x"], value=tensor))


@pytest.mark.parametrize("change", [loop, custom_operator, subgraph, function, outside_weights, outside_constant])
def test_a_graph_that_could_do_more_than_compute(saved, change):
    model = onnx.ModelProto.FromString(zipfile.ZipFile(saved).read("model.onnx"))
    change(model)
    assert refusal(repacked(saved, {"model.onnx": model.SerializeToString()})) == "unsafe_artifact"


def test_the_unpacked_size_is_limited(saved):
    file = repacked(saved, {"weights.safetensors": bytes(10**6)}, compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(TooLargeError, match="REPRIOR_MAX_ARTIFACT_BYTES"):
        reprior.load(file, Settings(max_artifact_bytes=10**5))


@pytest.mark.slow
@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_changed_byte_or_a_cut_gives_a_refusal_or_the_same_answer(saved, compression):
    whole = repacked(saved, {}, compression=compression).getvalue()
    settings = Settings()
    refused = 0
    for position in range(len(whole)):
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for content in (flipped, whole[:position]):
            saved.write_bytes(content)
            try:
                model = reprior.load(saved, settings)
            except InvalidInputError:
                refused += 1
            else:
                np.testing.assert_allclose(model.predict([[1]]).probabilities, [[0.25, 0.75]], atol=1e-6)
    assert refused > 1.5 * len(whole)


def test_a_path_that_does_not_exist_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        reprior.load(tmp_path / "absent.zip")
