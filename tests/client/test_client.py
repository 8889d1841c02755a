import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

import reprior
from reprior.core.errors import InvalidInputError, NotFoundError
from tests.cli.commands import write_pets
from tests.cli.service import KEY

pytestmark = pytest.mark.slow
QUICK = {"method": "posthoc", "learner": "linear", "effort": 0.05, "progress": False}
CAT = {"size": 0, "age": 0}
DOG = {"size": np.float32(10), "age": 0}


@pytest.fixture(scope="module")
def client(service):
    with reprior.Client(service.keyed_url, KEY) as client:
        yield client


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    return [pd.read_csv(path) for path in write_pets(tmp_path_factory.mktemp("pets"))]


@pytest.fixture(scope="module")
def job(client, pets):
    return client.adapt(*pets, label_column="pet", id_column="tag", **QUICK)


def test_frames_go_in_and_come_out(client, job):
    dog = job.result.to_frame().row(1, named=True)
    assert (dog["class"], dog["source_prior"]) == ("dog", 0.25)
    assert dog["target_counts_low"] <= 160 <= dog["target_counts_high"] < 180
    predictions = client.jobs.predictions(job)
    assert predictions["id"][0] == "=1+1"
    assert predictions["predicted_label"].to_list() == ["cat"] * 40 + ["dog"] * 160
    assert client.jobs.weights(job)["weight"][-1] == pytest.approx(3.2, rel=0.05)
    assert "is up from 25.0%" in client.jobs.report(job)


def test_arrays_go_in_with_their_labels_and_a_known_prior(client, pets):
    rows = pets[0][["size", "age"]].to_numpy()
    labels = (pets[0]["pet"] == "dog").astype(int)
    result = client.adapt(rows, labels=labels, target_prior={0: 0.5, 1: np.float64(0.5)}, **QUICK).result
    assert result.importance_weights == pytest.approx({"0": 2 / 3, "1": 2})
    assert result.to_frame()["target_counts"].to_list() == [None, None]
    assert client.models.predict(result.model_id, rows[[0, -1]]).labels == ["0", "1"]


def test_a_model_is_estimated_again(client, job, pets):
    again = client.adapt(target=pl.from_pandas(pets[1][:80]), model=job.result.model_id, progress=False)
    assert again.result.target_prior["dog"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("as_rows", [np.array, pl.DataFrame, lambda rows: pd.DataFrame(rows, index=[7, 5, 3, 1])])
def test_labels_and_groups_go_beside_any_rows(client, as_rows):
    rows = as_rows(np.arange(8.0).reshape(4, 2) / 3)
    dataset = client.datasets.upload((rows, pd.Series(["a", None, "b", "b"]), [1, 1, 2, 3]))
    assert (dataset.rows, dataset.class_counts, dataset.groups) == (4, {"a": 1, "b": 2}, 3)
    with pytest.raises(InvalidInputError, match="4 rows"):
        client.datasets.upload((rows, ["a", "b"]))


def test_pictures_take_a_frame_as_metadata(client, tmp_path):
    with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
        Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
        for name in "a.png", "b.png":
            archive.writestr(name, picture.getvalue())
    metadata = pl.DataFrame({"path": ["b.png", "a.png"], "label": ["dog", "cat"]})
    assert client.datasets.upload(tmp_path / "pictures.zip", metadata=metadata).class_counts == {"cat": 1, "dog": 1}


def test_a_model_predicts_travels_and_takes_a_name(client, job, pets, tmp_path):
    model = job.result.model_id
    assert client.models.predict(model, [CAT, DOG]).to_frame()["predicted_label"].to_list() == ["cat", "dog"]
    assert set(client.models.predict(model, pets[1], target_prior={"cat": 1, "dog": 0}).labels) == {"cat"}
    client.models.download(model, tmp_path / "model.zip")
    copy = client.models.upload(tmp_path / "model.zip")
    assert copy.prior == pytest.approx(job.result.target_prior, abs=0.03)
    client.names.set("pets", copy)
    assert client.names.set("pets", model).previous_model_id == copy.id
    assert client.models.predict("pets", [DOG]).model_id == model
    client.models.delete(copy)
    with pytest.raises(NotFoundError):
        client.models.get(copy)


def test_a_list_goes_through_its_pages(client):
    made = [client.datasets.upload(np.eye(2)).id for _ in range(3)]
    assert [dataset.id for dataset in client.datasets.list(limit="2")][:3] == made[::-1]


def test_an_estimate_takes_arrays(client):
    scores = np.array([[0.9, 0.1], [0.1, 0.9]])
    labels = pd.Series([0, 1] * 20)
    found = client.estimate(np.arange(2), labels, scores[labels], scores[[0, 1, 1, 1]], estimator="bbse")
    assert found.target_prior == pytest.approx({"0": 0.25, "1": 0.75}, abs=1e-3)


def test_a_stream_learns_once_and_goes_back(client, job, pets):
    stream = client.streams.create(job.result.model_id)
    start = client.streams.snapshots(stream).create()
    for _ in range(2):
        answer = client.streams.predict(stream, pets[1][:40], idempotency_key="monday")
    assert answer.step == 1 and answer.target_prior["cat"] > 0.7
    assert client.streams.predict(stream, pets[1], learn=False).step == 1
    assert client.streams.history(stream).to_frame()["p_cat"][-1] == pytest.approx(answer.target_prior["cat"], abs=1e-4)
    assert client.streams.freeze(stream).prior == pytest.approx(answer.target_prior)
    assert client.streams.pause(stream).paused and not client.streams.resume(stream).paused
    assert client.streams.rollback(stream, start).target_prior == pytest.approx(stream.target_prior)


def test_a_frame_of_scores_is_read_by_its_column_names(client):
    source = pd.DataFrame({"cat": [0.9] * 50 + [0.1] * 50}).assign(dog=lambda frame: 1 - frame["cat"])
    target = source[40:][["dog", "cat"]]
    found = client.estimate(["cat", "dog"], ["cat"] * 50 + ["dog"] * 50, source, target, estimator="bbse")
    assert found.target_prior["dog"] == pytest.approx(50 / 60, abs=0.005)


def test_later_datasets_are_read_as_the_source_is(client, pets):
    few = {"target_labeled": pets[1].sample(20, random_state=0), "label_column": "pet", "id_column": "tag"}
    job = client.adapt(*pets, **QUICK | few | {"method": "auto"})
    assert job.result.target_prior["dog"] == pytest.approx(0.8, abs=0.05)
    scores = np.repeat([[0.9, 0.1], [0.1, 0.9]], 50, axis=0)
    job = client.adapt(scores, scores[40:], labels=np.repeat([0, 1], 50), kind="scores", progress=False)
    assert job.result.target_prior["1"] == pytest.approx(50 / 60, abs=0.03)
