"""The library, the client and the command line take the same rows in every form."""

import json

import duckdb
import httpx
import numpy as np
import polars as pl
import pytest

import reprior
from tests.cli import commands
from tests.sources.lake import EVENTS, IS_DOG, PETS, csv, write

FORMS = {
    "folder": lambda events: events,
    "glob": lambda events: f"{events}/month=*/*.parquet",
    "lazy frame": lambda events: PETS.lazy(),
    "duckdb": lambda events: duckdb.sql(f"from '{events}/month=*/*.parquet'"),
    "duckdb execute": lambda events: duckdb.connect().execute(f"from '{events}/month=*/*.parquet'"),
    "stream": lambda events: PETS.to_arrow().to_reader(),
}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return write(tmp_path_factory.mktemp("lake") / "events", EVENTS)


@pytest.fixture(scope="module")
def model():
    return reprior.adapt(PETS.lazy(), PETS.to_arrow().to_reader(), learner="linear", method="posthoc").model


@pytest.fixture
def client(open_api, events):
    """It talks to an API in this process."""
    api = open_api(import_prefixes=str(events))

    def relay(request):
        answer = api.request(request.method, request.url.path, content=request.content, headers=dict(request.headers))
        return httpx.Response(answer.status_code, headers=dict(answer.headers), content=answer.content)

    with reprior.Client() as client:
        client._transport._http = httpx.Client(base_url="http://localhost", transport=httpx.MockTransport(relay))
        yield client


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_gives_the_same_rows(form, events, model, client):
    assert model.predict(form(events)).labels == PETS["label"].to_list()
    assert reprior.Stream(model).predict(form(events)).labels == PETS["label"].to_list()
    assert reprior.measure(form(events), random_labels=True).estimate.target_prior["dog"] == pytest.approx(0.25)
    assert client.datasets.upload(form(events)).class_counts == {"cat": 90, "dog": 30}


@pytest.mark.slow
def test_a_folder_s_months_are_a_series(events, model):
    series = reprior.Series()
    series.add_periods(model, events, "month")
    assert [period.rows for period in series.periods] == [40, 40, 40]


@pytest.mark.slow
def test_an_estimate_takes_tables_of_scores(tmp_path):
    dog = np.where(IS_DOG, 0.9, 0.1) + PETS["size"].to_numpy() / 500
    scores = pl.DataFrame({"p_dog": dog, "label": PETS["label"], "p_cat": 1 - dog})
    folder = write(tmp_path, {"0.csv": csv(scores[:60]), "1.csv": csv(scores[60:])})
    matrix = scores.select("p_cat", "p_dog").to_numpy()
    expected = reprior.estimate(matrix, PETS["label"].to_list(), matrix[:9]).target_prior
    assert reprior.estimate(folder, folder, scores.lazy().head(9)).target_prior == pytest.approx(expected)
    stream = scores.to_arrow().to_reader()
    assert reprior.estimate(stream, PETS.lazy(), scores[:9].to_arrow()).target_prior == pytest.approx(expected)


def test_the_client_lets_the_service_fetch_an_address(client, events):
    assert client.datasets.upload(uri=str(events), label_column="month").class_counts["2026-02"] == 40
    assert client.measure(f"file://{events}", random_labels=True).labeled == 120
    with pytest.raises(reprior.ForbiddenError):
        client.datasets.upload(f"file://{events.parent}")


@pytest.mark.slow
def test_the_command_line_takes_a_folder_a_glob_and_an_address(events, s3, tmp_path):
    import s3fs

    address = s3.new_storage()
    s3fs.S3FileSystem(skip_instance_cache=True).pipe({f"{address}/{name}": file for name, file in EVENTS.items()})
    done = commands.reprior("adapt", events, f"{address}/month=*/", "--out", tmp_path, "--json", *commands.QUICK)
    assert json.loads(done.stdout)["target_counts"]["dog"] == pytest.approx(30, abs=1), done.stderr
    inside = commands.reprior("predict", tmp_path / "model.zip", events, "--out", events / "predictions.csv")
    assert (inside.returncode, (events / "predictions.csv").exists()) == (2, False)
