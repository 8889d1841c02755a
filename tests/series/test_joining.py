"""What may join a series on a service, and what becomes of it."""

import polars as pl
import pytest

from tests.series.jobs import finish, submit
from tests.series.months import FEBRUARY, MONTHS, payments
from tests.service.samples import created, upload
from tests.service.served import store_of

pytestmark = pytest.mark.slow
RULES = {"rules": [{"class": "fraud", "above": 0.1}]}


def code_of(answer):
    return answer.status_code, answer.json()["code"]


def start_audit(api, frame, period="2026-02", **fields):
    dataset = upload(api, frame.write_csv().encode())
    return api.post("/v1/audits", json={"dataset": dataset, "series": "s", "period": period, **fields})


def label(api, audit, rows):
    labels = [{"row": item["row"], "label": rows["label"][item["row"]]} for item in audit["items"]]
    api.post(f"/v1/audits/{audit['id']}/labels", json={"labels": labels}).raise_for_status()


def periods_in(api):
    return api.get("/v1/series/s").json()["periods"]


def test_jobs_that_are_queued_together_need_the_same_classes(api):
    first = created(submit(api, FEBRUARY))
    thefts = FEBRUARY.with_columns(FEBRUARY["label"].replace("fraud", "theft"))
    assert code_of(submit(api, thefts, period="2")) == (422, "different_classes")
    api.post(f"/v1/jobs/{first}/cancel")
    created(submit(api, thefts, period="2"))


@pytest.mark.parametrize("is_made_again", [False, True])
def test_a_job_does_not_join_a_series_that_was_deleted_while_it_waited(api, adapted, is_made_again):
    created(submit(api, FEBRUARY))
    api.delete("/v1/series/s")
    if is_made_again:
        api.put("/v1/series/s/rules", json=RULES)
    assert finish(store_of(api), adapted).result.warnings[-1].code == "series_deleted"
    assert [each["period_count"] for each in api.get("/v1/series").json()["items"]] == [0] * is_made_again


def test_a_stale_write_of_rules_is_refused(api):
    stale = api.put("/v1/series/s/rules", json={"rules": [], "revision": ""}).json()["rules_revision"]
    for _ in range(2):  # The answer to the first may have been lost.
        saved = api.put("/v1/series/s/rules", json=RULES | {"revision": stale}).json()
    assert code_of(api.put("/v1/series/s/rules", json={"rules": [], "revision": stale})) == (409, "rules_changed")
    assert api.get("/v1/series/s").json()["rules"] == RULES["rules"]
    assert api.put("/v1/series/s/rules", json={"rules": [], "revision": saved["rules_revision"]}).json()["rules"] == []


def test_audits_of_datasets_make_a_series_and_lose_no_labels(api):
    january = MONTHS["2026-01"]
    api.put("/v1/series/s/rules", json=RULES)
    created(start_audit(api, january, "2026-01", random_labels=True))
    audit = start_audit(api, FEBRUARY.drop("label"), rows=1000).json()
    assert (audit["classes"], audit["waiting"], len(periods_in(api))) == (["fine", "fraud"], 1000, 1)
    label(api, audit, FEBRUARY)
    series = api.get("/v1/series/s").json()
    last = series["periods"][-1]
    assert (last["job"], last["audit"], last["change"]["fraud"]["direction"]) == (None, audit["id"], "up")
    assert [alert["period"] for alert in series["alerts"]] == ["2026-02"]

    assert code_of(start_audit(api, FEBRUARY[1:])) == (409, "period_has_labels")
    assert code_of(submit(api, FEBRUARY[1:], period="2026-02")) == (409, "period_has_labels")
    second = start_audit(api, FEBRUARY).json()
    listed = api.get("/v1/audits", params={"series": "s", "period": "2026-02"}).json()["items"]
    assert [each["id"] for each in listed] == [second["id"], audit["id"]]
    for each in listed:
        api.delete(f"/v1/audits/{each['id']}")
    assert periods_in(api)[-1]["target_prior"]["fraud"] == pytest.approx(0.2)
    assert code_of(start_audit(api, FEBRUARY)) == (409, "period_has_labels")
    created(start_audit(api, january, random_labels=True, replace=True))
    assert periods_in(api)[-1]["target_prior"]["fraud"] == pytest.approx(0.05)


def test_a_job_and_an_audit_of_the_same_rows_share_their_period(api, adapted):
    job = created(submit(api, FEBRUARY, period="2026-02"))
    audit = start_audit(api, FEBRUARY, rows=1000).json()
    finish(store_of(api), adapted)
    assert [(period["job"], period["audited"]) for period in periods_in(api)] == [(job, False)]
    label(api, audit, FEBRUARY)
    assert periods_in(api)[0]["target_prior_interval"]["fraud"] == pytest.approx([0.2, 0.2])


def test_segments_the_trend_and_the_advice_are_in_the_answer_the_report_and_the_table(api):
    api.put("/v1/series/s/rules", json={"rules": [{"class": "fraud", "above": 0.3, "segment": "*"}]})
    for period, share in {"Jan 2026": 0.5, "Nov 2025": 0.1, "Dec 2025": 0.1}.items():
        sites = {"north": payments(0.1), "<south>": payments(share)}
        rows = pl.concat(rows.with_columns(site=pl.lit(site)) for site, rows in sites.items())
        known = rows.with_columns(label=pl.when(pl.int_range(pl.len()) % 4 == 0).then("label"))
        created(start_audit(api, known, period, random_labels=True, by="site"))
    series = api.get("/v1/series/s", params={"width": 0.02}).json()
    assert [(period["period"], period["labels"]) for period in series["periods"]][-1] == ("Jan 2026", 500)
    directions = {
        name: part["change"]["fraud"]["direction"] for name, part in series["periods"][-1]["segments"].items()
    }
    assert directions == {"north": "unclear", "<south>": "up"}
    assert [(alert["period"], alert["segment"]) for alert in series["alerts"]] == [("Jan 2026", "<south>")]
    assert (series["trend"]["fraud"]["direction"], series["trend"]["fraud"]["since"]) == ("up", "Dec 2025")
    assert 0 < series["advice"]["labels"] <= 1500 and api.get("/v1/series/s?width=0.2").json()["advice"] is None
    assert api.get("/v1/series/s?width=0").status_code == 422

    report = api.get("/v1/series/s/report", params={"width": 0.02}).text
    for words in "<b>Trend.</b>", "<b>Labels.</b>", "<bdi>&lt;south&gt;</bdi>", "<td>500</td>":
        assert words in report
    table = pl.read_csv(api.get("/v1/series/s/csv").content).filter(period="Jan 2026", segment="<south>")
    assert table.select("target_prior", "labels").row(0) == pytest.approx((0.5, 250), abs=0.01)


@pytest.mark.parametrize("names", [["Fine", "fraud"], ["no", "yes"]])
def test_an_audit_of_other_classes_is_refused(api, names):
    created(start_audit(api, FEBRUARY, random_labels=True))
    renamed = FEBRUARY.with_columns(FEBRUARY["label"].replace(["fine", "fraud"], names))
    assert code_of(start_audit(api, renamed, "2026-03", random_labels=True)) == (422, "different_classes")
    assert len(api.get("/v1/audits").json()["items"]) == 1
