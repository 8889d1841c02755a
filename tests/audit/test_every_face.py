import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import reprior
from tests.audit.conftest import SOURCE, TARGET, TRUTH, answers
from tests.cli.commands import reprior as command

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(client):
    return client.adapt(SOURCE, TARGET, learner="linear", ratio=0, progress=False)


def fill_in(path):
    items = pl.read_csv(path)
    items.with_columns(label=pl.Series(TRUTH).gather(items["row"])).write_csv(path)


def test_the_service_gives_what_the_library_does_and_a_job_learns_from_it(client, job, adapted, tmp_path):
    audit = client.audits.create(job, rows=80)
    local = adapted.audit(rows=80)
    client.audits.write_items(audit, path := tmp_path / "items.csv")
    assert audit.estimate is None and pl.read_csv(path)["label"].null_count() == 80
    with pytest.raises(reprior.InvalidInputError, match="no labels yet"):
        client.jobs.submit(job.source, job.target, audit=audit)
    fill_in(path)
    estimate = client.audits.label(audit, path).estimate
    assert estimate.target_prior == pytest.approx(local.label(answers(local.items)).target_prior, abs=1e-3)
    assert "the labels refute" in client.jobs.report(job)
    result = client.jobs.wait(client.jobs.submit(job.source, job.target, audit=audit, learner="linear"), False).result
    assert result.target_prior == pytest.approx(estimate.target_prior) and result.evaluation.rows == 920
    assert len(client.audits.extend(audit, 20).items) == 100


def test_the_service_writes_label_studios_tasks(client, job, tmp_path):
    audit = client.audits.create(job, rows=40)
    client.audits.write_items(audit, path := tmp_path / "tasks.json")
    assert [task["data"]["row"] for task in json.loads(path.read_text())] == [item.row for item in audit.items]


def test_people_who_label_at_once_lose_nothing(client, job):
    audit = client.audits.create(job, rows=40)
    with ThreadPoolExecutor(8) as people:
        list(people.map(lambda item: client.audits.label(audit, answers([item])), audit.items))
    assert client.audits.get(audit).labeled == 40


def test_an_audit_stays_in_its_workspace_and_keeps_its_job_and_target(service, client, job):
    own = client.adapt(target=TARGET, model=job.result.model_id, progress=False)
    audit = client.audits.create(own, random_labels=True)
    assert audit.estimate.target_counts["sick"] == 300 and [each.id for each in client.audits.list(job=own.id)] == [
        audit.id
    ]
    with pytest.raises(reprior.NotFoundError):
        service.store.audits.change("another", audit.id, lambda state: state)
    for collection, name in (client.jobs, own.id), (client.datasets, own.target):
        with pytest.raises(reprior.ConflictError, match=audit.id):
            collection.delete(name)
    client.audits.delete(audit)
    client.datasets.delete(own.target)
    with pytest.raises(reprior.ConflictError, match="target has been deleted"):
        client.audits.create(own)
    client.jobs.delete(own)


def test_the_command_line_goes_round_the_whole_loop(tmp_path):
    def run(*arguments):
        done = command(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    SOURCE.write_csv(tmp_path / "source.csv")
    TARGET.drop("label").write_csv(tmp_path / "target.csv")
    run("adapt", "source.csv", "target.csv", "--learner", "linear", "--out", "job")
    run("audit", "job", "target.csv", "--rows", "120")
    fill_in(tmp_path / "job/items-120.csv")
    assert "120 labels refute" in run("audit", "job", "target.csv", "--labels", "job/items-120.csv")
    again = ["adapt", "job/model.zip", "target.csv", "--audit", "job/audit.json", "--json"]
    assert json.loads(run(*again))["target_prior"]["sick"] == pytest.approx(0.3, abs=0.1)
    assert "holds an audit" in command(*again, "--out", "job", cwd=tmp_path).stderr


def test_a_near_miss_is_taken_once_it_is_declared_new(client):
    source = SOURCE.with_columns(pl.col("label").replace("sick", "CD8 cell"))
    audit = client.audits.create(client.adapt(source, source, learner="linear", ratio=0, progress=False), rows=2)
    first, second = (item.row for item in audit.items)
    with pytest.raises(reprior.InvalidInputError, match="new_classes"):
        client.audits.label(audit, {first: "CD4 cell"})
    client.audits.label(audit, {first: "CD4 cell"}, new_classes=["CD4 cell"])
    assert [item.label for item in client.audits.label(audit, {second: "cd4 cell"}).items] == ["CD4 cell"] * 2
