"""A number, through the service, the client and the command line."""

import json

import httpx
import polars as pl
import pytest

from tests.cli.commands import reprior as command
from tests.ordered.houses import GRADES, NUMBER, SOURCE, TARGET, graded

pytestmark = pytest.mark.slow

ROWS = [{"size": 180.0, "age": 0.0}, {"size": 260.0, "age": 0.0}]


@pytest.fixture(scope="module")
def job(client):
    return client.adapt(SOURCE, TARGET, series="prices", period="1", progress=False, **NUMBER)


def test_the_service_gives_what_the_library_does(client, job, adapted):
    assert job.result.target_distribution.mean == pytest.approx(adapted.result.target_distribution.mean, abs=0.01)
    assert client.jobs.predictions(job)["predicted_value"].to_list() == pytest.approx(
        adapted.predictions["predicted_value"], abs=0.01
    )
    assert client.jobs.weights(job)["weight"].to_list() == pytest.approx(adapted.weights["weight"], abs=0.01)


def test_every_way_to_predict_has_the_values(service, client, job, adapted, tmp_path):
    adapted.model.save(tmp_path / "model.zip")
    wanted = pytest.approx(adapted.model.predict(ROWS).values, abs=0.01)
    for model in job.result.model_id, client.models.upload(tmp_path / "model.zip").id:
        assert client.models.predict(model, ROWS).to_frame()["predicted_value"].to_list() == wanted
    with httpx.Client(base_url=service.url, trust_env=False) as http:
        table = http.post(f"/v1/models/{model}/predict", json={"instances": ROWS}, headers={"Accept": "text/csv"})
        assert pl.read_csv(table.content)["predicted_value"].to_list() == wanted
        inputs = [
            {"name": name, "shape": [2], "datatype": "FP64", "data": [row[name] for row in ROWS]} for name in ROWS[0]
        ]
        answer = http.post(f"/v2/models/{model}/infer", json={"inputs": inputs, "outputs": [{"name": "values"}]})
        assert answer.json()["outputs"][0]["data"] == wanted
        assert "values" in [output["name"] for output in http.get(f"/v2/models/{model}").json()["outputs"]]


def test_what_does_not_apply_is_a_422(service, job):
    model = job.result.model_id
    for route, body in [
        ("jobs", {"source": job.source, "target": job.target, "method": "als"}),
        ("jobs", {"model": model, "target": job.target, "coverage": 0.9}),
        ("streams", {"model": model}),
        (f"models/{model}/predict", {"instances": ROWS, "costs": {"a": {"b": 1}}}),
        ("audits", {"job": job.id, "focus": job.result.classes[:1]}),
    ]:
        answer = httpx.post(f"{service.url}/v1/{route}", json=body, trust_env=False)
        assert (answer.status_code, answer.json()["code"]) == (422, "not_for_numbers"), route


def test_a_series_takes_other_bins_and_an_audit_replaces_a_periods_mean(client, job):
    client.series.set_rules("prices", [{"mean_above": 222}])
    later = client.adapt(SOURCE[:500], TARGET, series="prices", period="2", progress=False, **NUMBER)
    audit = client.audits.create(later, rows=80)
    client.audits.label(audit, {item.row: TARGET["label"][item.row] + 15 for item in audit.items})
    series = client.series.get("prices")
    assert (series.periods[-1].mean_change.direction, [alert.period for alert in series.alerts]) == ("up", ["2"])


def test_the_command_line_takes_numbers_and_grades(tmp_path, adapted):
    SOURCE.write_csv(tmp_path / "source.csv")
    graded(SOURCE).write_csv(tmp_path / "graded.csv")
    TARGET.drop("label").write_csv(tmp_path / "target.csv")
    done = command("adapt", "source.csv", "target.csv", "--label-kind", "number", "--learner", "linear", cwd=tmp_path)
    assert f"an estimated {adapted.result.target_distribution.mean:.1f} in the target" in done.stdout
    done = command("predict", "reprior-out/model.zip", "target.csv", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["values"] == pytest.approx(adapted.predictions["predicted_value"], abs=0.01)
    assert command("audit", "reprior-out", "target.csv", "--rows", 30, cwd=tmp_path).returncode == 0
    drawn = pl.read_csv(tmp_path / "reprior-out/items-30.csv")["row"]
    TARGET.with_row_index("row")[drawn].write_csv(tmp_path / "labels.csv")
    done = command("audit", "reprior-out", "target.csv", "--labels", "labels.csv", cwd=tmp_path)
    assert "The mean is 21" in done.stdout
    flags = ["--class-order", ",".join(GRADES), "--learner", "linear", "--json", "--out", "grades"]
    assert json.loads(command("adapt", "graded.csv", "target.csv", *flags, cwd=tmp_path).stdout)["classes"] == GRADES
