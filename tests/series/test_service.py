import io
import json

import httpx
import polars as pl
import pytest

import reprior
from reprior.store.upkeep import apply_retention
from tests.cli.commands import reprior as command
from tests.series.months import FEBRUARY, MONTHS, QUICK, SHARES, SOURCE, STRAYS, YEAR, labels_of, payments
from tests.support.receiver import receiving
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

RULES = [{"class": "fraud", "above": 0.1}]


@pytest.fixture(scope="module")
def model(client):
    return client.adapt(SOURCE, SOURCE, progress=False, **QUICK).result.model_id


def finished_periods(client, series, dataset, model, **fields):
    jobs = client.series.add_periods(series, dataset, "paid", model=model, **fields)
    return [client.jobs.wait(job, progress=False) for job in jobs]


@pytest.mark.parametrize("backend", ["postgres-s3"], indirect=True)
def test_a_series_alerts_once_across_a_restart_and_outlives_its_jobs(install, backend):
    with receiving() as receiver:
        site = install(**backend, **receiver.settings, webhook_retry_seconds=0.5)
        worker = site.start_worker()
        api = site.start_api()
        client = reprior.Client(api.url)
        client.series.set_rules("fraud, EU", RULES, receiver.url)
        first = client.adapt(SOURCE, MONTHS["2026-01"], series="fraud, EU", period="2026-01", progress=False, **QUICK)
        model = first.result.model_id
        year = client.datasets.upload(YEAR, name="year.csv")
        jobs = finished_periods(client, "fraud, EU", year, model, replace=True)
        wait_until(lambda: [a.webhook_state for a in client.series.get("fraud, EU").alerts] == ["delivered"] * 2)
        worker.kill_all()
        stream = client.streams.set_rules(client.streams.create(model), RULES, receiver.url)
        for _ in range(2):
            client.streams.predict(stream, MONTHS["2026-05"])
        api.kill_all()
        site.start_worker()
        url = site.start_api().url
        client = reprior.Client(url)
        client.streams.predict(stream, MONTHS["2026-05"])
        wait_until(lambda: [alert.webhook_state for alert in client.streams.get(stream).alerts] == ["delivered"])
    events = [json.loads(call.body) for call in receiver.calls]
    assert [(e["type"], e["data"]["period"], e["data"]["step"]) for e in events] == [
        ("alert.fired", "2026-02", None),
        ("alert.fired", "2026-05", None),
        ("alert.fired", None, 1),
    ]
    series = client.series.get("fraud, EU")
    assert [period.job for period in series.periods] == [job.id for job in jobs] and jobs[1].title == "year.csv 2026-02"
    assert {p.period: p.target_prior["fraud"] for p in series.periods} == pytest.approx(SHARES, abs=0.015)
    assert series.periods[1].change == client.jobs.compare(jobs[1], jobs[0]).change
    metrics = httpx.get(f"{url}/metrics", trust_env=False).text
    assert f'reprior_stream_proportion{{class="fraud",stream="{stream.id}"}} 0.' in metrics
    assert 'reprior_alerts_firing{kind="series",name="fraud, EU"} 1.0' in metrics
    assert [job.id for job in client.jobs.list(q="YEAR.csv 2026-02")] == [jobs[1].id]

    site.store.settings.retention_days = 1e-9
    assert apply_retention(site.store) and not list(client.jobs.list())
    assert client.series.get("fraud, EU") == series
    assert client.series.compare("fraud, EU", "2026-05", "2026-02").change["fraud"].direction == "up"
    client.streams.rollback(stream, next(client.streams.snapshots(stream).list()))
    assert [alert.state for alert in client.streams.get(stream).alerts] == ["withdrawn"]


def test_a_periods_audit_counts_while_it_is_there(service, client, model):
    drifted = YEAR.with_columns(pl.col("amount") + 2).filter(pl.col("paid") < "2026-03")
    _, job = finished_periods(client, "=audited", client.datasets.upload(drifted), model)
    audit = client.audits.create(job, rows=1000)
    client.audits.label(audit, {item.row: drifted["label"][item.row] for item in audit.items})
    period = client.series.get("=audited").periods[-1]
    assert period.audited and period.target_prior["fraud"] == pytest.approx(0.2)
    table = pl.read_csv(io.BytesIO(httpx.get(f"{service.url}/v1/series/=audited/csv", trust_env=False).content))
    assert table.filter(period="2026-02", **{"class": "fraud"})["target_prior"].item() == pytest.approx(0.2)
    assert "an audit" in client.series.report("=audited")
    client.audits.delete(audit)
    assert client.series.get("=audited").periods[-1].target_prior == job.result.target_prior
    client.series.delete_period("=audited", "2026-01")
    assert [each.period_count for each in client.series.list() if each.name == "=audited"] == [1]
    client.series.delete("=audited")
    with pytest.raises(reprior.NotFoundError):
        client.series.get("=audited")


def test_labels_outlast_a_new_job_and_stray_rows(client, model):
    def run(rows, **fields):
        return client.adapt(target=rows, model=model, series="kept", period="2026-02", progress=False, **fields)

    def february():
        return client.series.get("kept").periods[0]

    client.series.set_rules("kept", RULES)
    first = run(FEBRUARY)
    audit = client.audits.create(first, rows=1000)
    client.audits.label(audit, labels_of(audit.items[:1]))
    assert february().target_prior_interval == first.result.target_prior_interval
    again = run(FEBRUARY.drop("label"))
    assert (february().job, february().audited) == (again.id, True)
    learned = run(client.datasets.get(first.target), audit=audit)
    assert (february().job, february().target_prior) == (learned.id, first.result.target_prior)
    assert [alert.state for alert in client.series.get("kept").alerts] == ["firing"]
    client.jobs.delete(learned)
    client.audits.label(audit, labels_of(audit.items))

    strays = client.datasets.upload(STRAYS)
    jobs = client.series.add_periods("kept", strays, "paid", model=model)
    assert ([job.period for job in jobs], jobs.skipped) == (["2026-03"], ["2026-02"])
    assert client.series.add_periods("kept", strays, "paid", model=model).skipped == ["2026-02", "2026-03"]
    with pytest.raises(reprior.ConflictError, match="`replace`"):
        run(FEBRUARY[1:])
    assert february().target_prior_interval["fraud"] == (0.2, 0.2)
    run(FEBRUARY[1:], replace=True)
    assert (february().rows, february().audited) == (999, False)


def test_labels_reach_a_series_whose_job_learned_from_an_audit_outside_it(client, model):
    outside = client.adapt(target=FEBRUARY, model=model, progress=False)
    audit = client.audits.create(outside, rows=1000)
    client.audits.label(audit, labels_of(audit.items[:20]))
    job = client.jobs.submit(target=outside.target, model=model, audit=audit, series="taught", period="1")
    client.jobs.wait(job, progress=False)
    client.audits.label(audit, labels_of(audit.items))
    assert client.series.get("taught").periods[0].target_prior_interval["fraud"] == (0.2, 0.2)


def test_mistakes_are_named(client, model):
    job = client.adapt(target=MONTHS["2026-01"], model=model, series="checked", period="1", progress=False)
    renamed = SOURCE.with_columns(pl.col("label").replace("fraud", "theft"))
    other = client.adapt(renamed, SOURCE, progress=False, **QUICK)
    undated = client.datasets.upload(YEAR.with_columns(YEAR["paid"].clone().scatter(4, None)))
    for call, words in [
        (lambda: client.series.set_rules("checked", [{"class": "theft", "above": 0.1}]), "'theft'.*'fine', 'fraud'"),
        (lambda: client.streams.set_rules(client.streams.create(model), [{"class": "theft", "below": 0.1}]), "'theft'"),
        (lambda: client.series.set_rules("checked", [{"class": "fraud"}]), "`above` or `below`"),
        (lambda: client.series.set_rules("checked", RULES, "http://127.0.0.1:9/"), "not allowed"),
        (lambda: client.jobs.compare(job, other), "differ in 'fraud', 'theft'"),
        (lambda: client.adapt(renamed, SOURCE, series="checked", period="2"), "differ in 'fraud', 'theft'"),
        (lambda: client.jobs.submit(model=model, target=job.target, series="checked"), "go together"),
        (lambda: client.jobs.submit(model=model, target=job.target, series="a/b", period="1"), "no /"),
        (lambda: client.series.add_periods("checked", undated, "paid", model=model), "data row 5"),
    ]:
        with pytest.raises(reprior.InvalidInputError, match=words):
            call()


def test_names_and_tags_are_inherited_changed_and_found(client):
    source = client.datasets.upload(SOURCE, name="Größe 100%.csv", tags=["a,b", "EU"])
    unnamed = client.adapt(source, client.datasets.upload(payments(0.1), name="june.csv"), progress=False, **QUICK)
    job = client.jobs.wait(client.jobs.submit(source, source, name="März\0 Run", tags=["q1", "q10"], **QUICK), False)
    stream = client.streams.create(job.result.model_id, name="ÜBER", tags=["live"])

    def listed(collection, **filters):
        return [item.id for item in collection.list(**filters)]

    assert unnamed.name is None and unnamed.title == "Größe 100%.csv → june.csv"
    assert listed(client.jobs, q="GRÖSSE 100%") == [job.id, unnamed.id]
    assert listed(client.jobs, q="june GRÖSSE") == [unnamed.id] and listed(client.datasets, tag="a,b") == [source.id]
    assert listed(client.jobs, q="z%run") == listed(client.jobs, q="mä_z") == listed(client.jobs, tag="q") == []
    assert listed(client.models, q="märz", tag="q10") == [job.result.model_id]
    assert listed(client.models, q="june.csv") == [unnamed.result.model_id]
    assert listed(client.streams, q="über") == [stream.id]
    (brief,) = client.jobs.list(tag="q1", view="brief")
    assert (brief.id, brief.result, brief.verdict) == (job.id, None, "no_shift")
    assert next(client.models.list(view="brief")).manifest == {}
    for collection, item in (
        (client.jobs, job),
        (client.datasets, source),
        (client.streams, stream),
        (client.models, job.result.model_id),
    ):
        before = collection.get(item)
        assert collection.update(item, name="Renamed").tags == before.tags
        assert collection.update(item, tags=["new"]).name == "Renamed"
        assert listed(collection, q="renamed", tag="new") == [before.id]
    report = client.jobs.report(unnamed)
    assert all(words in report for words in ("Größe 100%.csv", "june.csv", f"{unnamed.created_at:%Y-%m-%d}"))
    assert "Renamed" not in [name.name for name in client.names.list()]


@pytest.mark.parametrize("remote", [False, True], ids=["here", "service"])
def test_the_command_line(service, tmp_path, remote):
    YEAR.write_csv(tmp_path / "year.csv")
    SOURCE.write_csv(tmp_path / "source.csv")
    where = ["--url", service.url] if remote else []
    quick = ["--method", "posthoc", "--learner", "linear"]
    for name in "2026-01", "2026-02":
        MONTHS[name].write_csv(tmp_path / "month.csv")
        flags = [*quick, "--name", "A month", "--out", name, *where]
        assert command("adapt", "source.csv", "month.csv", *flags, cwd=tmp_path).returncode == 0
    assert "A month" in (tmp_path / "2026-01/report.html").read_text(encoding="utf-8")
    comparison = json.loads(command("compare", "2026-02", "2026-01", "--json", cwd=tmp_path).stdout)
    assert comparison["change"]["fraud"]["direction"] == "up"
    flags = ["--date-column", "paid", "--rules", json.dumps(RULES), "--strict", *where]
    done = command("series", "2026-01/model.zip", "year.csv", *flags, cwd=tmp_path)
    assert done.returncode == 4 and "Alert, firing: In 2026-05" in done.stderr
    assert pl.read_csv(tmp_path / "reprior-out/series.csv").height == 10
    if remote:
        again = command("series", "2026-01/model.zip", "year.csv", *flags, cwd=tmp_path)
        assert "Skipped '2026-01'" in again.stderr


@pytest.mark.parametrize("remote", [False, True])
def test_audits_make_a_series_on_the_command_line(service, tmp_path, remote):
    where = ["--url", service.url] if remote else []
    months = ["2026-01", "2026-02"]
    for name in months:
        MONTHS[name].write_csv(tmp_path / "month.csv")
        joining = ["--series", "measured", "--period", name] if remote else []
        done = command("measure", "month.csv", "--random-labels", "--out", name, *joining, *where, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    flags = ["--name", "measured", "--rules", json.dumps(RULES), "--strict"]
    done = command("trend", *(where or months), *flags, cwd=tmp_path)
    assert done.returncode == 4 and "Alert, firing: In 2026-02" in done.stderr
    shares = pl.read_csv(tmp_path / "reprior-out/series.csv").filter(pl.col("class") == "fraud")["target_prior"]
    assert shares.to_list() == pytest.approx([0.05, 0.2])


def test_a_stale_write_of_a_streams_rules_is_refused(client, model):
    stale = client.streams.create(model)
    fresh = client.streams.set_rules(stale, RULES, revision=stale.rules_revision)
    with pytest.raises(reprior.ConflictError, match="changed since"):
        client.streams.set_rules(stale, [], revision=stale.rules_revision)
    assert client.streams.set_rules(stale, [], revision=fresh.rules_revision).rules == []
