"""What a release stored still opens whole. A folder is one version, with its answers, and is never rewritten."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

import reprior
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.store import keys
from reprior_service.app import create_app
from tests.cli import commands
from tests.service.served import store_of

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))
pytestmark = pytest.mark.parametrize("folder", VERSIONS, ids=lambda path: path.name)


def answers_in(folder):
    return json.loads((folder / "answers.json").read_text(encoding="utf-8"))


def assert_holds(actual, expected):
    """An answer may gain fields."""
    if isinstance(expected, dict):
        for name in expected:
            assert_holds(actual[name], expected[name])
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    else:
        assert actual == (pytest.approx(expected, abs=1e-3) if isinstance(expected, float) else expected)


@pytest.mark.slow
def test_a_data_folder_gives_the_same_answers_and_its_streams_go_on(folder, tmp_path):
    answers = answers_in(folder)
    with zipfile.ZipFile(folder / "data.zip") as archive:
        archive.extractall(tmp_path)
    with TestClient(create_app(Settings(data_dir=tmp_path)), base_url="http://localhost") as api:
        for path, expected in answers["get"].items():
            assert_holds(api.get(path).json(), expected)
        for path, expected in answers["post"].items():
            assert_holds(api.post(path, json={"instances": answers["instances"]}).json(), expected)
        job = api.get("/v1/jobs").json()["items"][-1]
        assert api.get(f"/v1/jobs/{job['id']}/predictions").text == answers["predictions"]
        assert api.get(f"/v1/jobs/{job['id']}/report").is_success
        with store_of(api).blobs.local_copy(keys.upload(job["source"])) as path:
            assert read_dataset(path).class_counts == answers["get"][f"/v1/datasets/{job['source']}"]["class_counts"]


def test_an_artifact_predicts_and_estimates_again_and_a_saved_stream_goes_on(folder):
    answers = answers_in(folder)
    model = reprior.load(folder / "model.zip")
    rows = answers["instances"]
    expected = answers["post"]["/v1/models/pets/predict"]
    assert model.predict(rows).probabilities == pytest.approx(np.array(expected["probabilities"]), abs=1e-5)
    assert reprior.adapt(model, [rows[2]] * 50).result.target_prior["cat"] > 0.9
    stream = reprior.Stream.load(folder / "stream.safetensors", model)
    assert stream.predict(rows).target_prior == pytest.approx(answers["saved_stream"], abs=1e-4)


def test_verify_passes_a_data_folder_and_finds_each_kind_of_file_cut(folder, tmp_path):
    with zipfile.ZipFile(folder / "data.zip") as archive:
        archive.extractall(tmp_path)
    assert commands.reprior("verify", "--data-dir", tmp_path).returncode == 0
    files = [path for path in tmp_path.glob("files/*/**/*") if path.is_file() and path.suffix != ".sum"]
    for path in files:
        path.write_bytes(path.read_bytes()[:-30])
    done = commands.reprior("verify", "--data-dir", tmp_path)
    assert done.returncode == 1 and done.stdout.count("damaged: ") == len(files) > 4
