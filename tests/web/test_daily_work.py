"""The page as someone uses it month after month, and makes mistakes."""

import polars as pl
import pytest

from tests.own_model.handmade import graph_of
from tests.series.months import MONTHS, QUICK, SOURCE, YEAR, payments
from tests.support.waiting import wait_until
from tests.web.browser import choose, click, download_rows, find, give_key
from tests.worker.in_process import run_next_job

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(client):
    return client.adapt(
        SOURCE, MONTHS["2026-01"].with_columns(site=pl.int_range(1000) % 2), by="site", progress=False, **QUICK
    )


def drop(browser, role, frame, path):
    frame.write_csv(path)
    find(browser, f"#{role} input").send_keys(str(path))


def test_the_form_stays_filled_in_and_drift_has_a_next_step(browser, service, client, tmp_path):
    browser.get(service.url)
    drop(browser, "source", SOURCE.with_columns(pl.col("hour").reverse().alias("city, state")), tmp_path / "source.csv")
    drop(browser, "target", MONTHS["2026-02"].with_columns(pl.col("hour") + 3), tmp_path / "target.csv")
    for name, value in QUICK.items():
        choose(browser, f"[name={name}]", value)
    click(browser, "Start")
    find(browser, ".error", "lacks the source's columns 'city, state'")
    choose(browser, "#source [aria-label='Read city, state as']", "ignored")
    find(browser, ".card > .row [name=name]").send_keys("February")
    assert not browser.find_elements("css selector", "main .error")
    click(browser, "Start")
    find(browser, "h1", "February")
    first = browser.current_url
    browser.back()
    assert find(browser, "#source .drop b").text == "source.csv"
    assert find(browser, "[name=learner]").get_property("value") == "linear"
    browser.forward()
    click(browser, "Run again without hour")
    wait_until(lambda: browser.current_url != first)
    again = client.jobs.wait(browser.current_url.rpartition("/")[2], False)
    assert (again.name, again.result.diagnosis.verdict) == ("February", "label_shift")
    browser.refresh()
    click(browser, "Change it and run again", "a")
    assert find(browser, "#source [aria-label='Read hour as']").get_property("value") == "ignored"
    choose(browser, "#source [aria-label='Read hour as']", "number")
    click(browser, "Start")
    find(browser, "#next")


def test_the_switch_for_scores_stays_set_and_an_error_shows_its_field(browser, service, tmp_path):
    scores = SOURCE.select("label", risk=1 / (1 + (2 - pl.col("amount")).exp()))
    browser.get(service.url)
    find(browser, "#source [name=scores]").click()
    drop(browser, "source", scores, tmp_path / "scores.csv")
    find(browser, "#source .error", "positive_class")
    assert find(browser, "#source [name=scores]").is_selected()
    find(browser, "#source [name=positive_class][aria-invalid]").send_keys("fraud\t")
    find(browser, "#source td", "score")
    assert not browser.find_elements("css selector", "main .error")


def test_a_model_is_imported_and_applied_to_a_year_with_a_rule_and_a_comparison(
    browser, service, client, job, downloads, tmp_path
):
    client.models.download(job.result.model_id, tmp_path / "model.zip")
    browser.get(f"{service.url}/#/models")
    find(browser, "[name=file]").send_keys(str(tmp_path / "model.zip"))
    click(browser, "Import")
    find(browser, "h2", "Try a prediction")
    YEAR.write_csv(tmp_path / "year.csv")
    find(browser, "input[type=file]").send_keys(str(tmp_path / "year.csv"))
    click(browser, "Predict the file")
    assert len(download_rows(browser, "Download all", downloads / "predictions.csv")) == len(YEAR)
    click(browser, "Apply to a new file", "a")
    find(browser, "#target input").send_keys(str(tmp_path / "year.csv"))
    find(browser, "#target td", "paid")
    find(browser, "[name=series]").send_keys("<b>fraud & co?\t")
    choose(browser, "[name=date_column]", "paid")
    click(browser, "Start")
    find(browser, "td", "2026-05")
    choose(browser, "[name=class]", "fraud")
    find(browser, "[name=percent]").send_keys("10")
    click(browser, "Add the rule")
    find(browser, "#alerts td", "In 2026-05, 'fraud' is above 10.00%")
    browser.refresh()
    choose(browser, "[name=with]", "2026-01")
    click(browser, "Compare")
    assert "fraud up +2" in find(browser, "#comparison tbody").text
    assert len(download_rows(browser, "Download as CSV", downloads / "series.csv")) == 10
    browser.get(f"{service.url}/#/jobs/{job.id}")
    rows = download_rows(browser, "Segments", downloads / "segments.csv")
    assert [row["segment"] for row in rows] == ["0", "0", "1", "1"]


def test_the_job_list_is_live_and_searched_and_a_dead_link_leads_back(browser, service, client, job):
    browser.get(f"{service.url}/#/jobs")
    find(browser, "[name=q]").send_keys("needle")
    find(browser, "p", "Nothing matches")
    new = client.jobs.submit(model=job.result.model_id, target=job.target, name="A Needle", tags=["sharp"])
    find(browser, "tr .state.succeeded")
    click(browser, "A Needle", "a")
    click(browser, "Rename", "summary")
    find(browser, "[name=name]").send_keys(" again")
    click(browser, "Save")
    find(browser, "h1", "A Needle again")
    client.jobs.delete(new)
    browser.refresh()
    find(browser, ".error", "may have been deleted")
    click(browser, "Back to the jobs", "a")
    find(browser, "h1", "Jobs")


def test_a_classifier_is_added(browser, service, tmp_path):
    (tmp_path / "mine.onnx").write_bytes(graph_of())
    browser.get(f"{service.url}/#/classifiers")
    find(browser, "[name=file]").send_keys(str(tmp_path / "mine.onnx"))
    find(browser, "[name=classes]").send_keys("fine, fraud")
    click(browser, "Add")
    find(browser, "td", "mine.onnx")
    click(browser, "Adapt", "nav a")
    find(browser, "[name=classifier]", "mine.onnx")


def test_a_stream_is_watched_through_a_fault_and_rolled_back(browser, service, client, job):
    stream = client.streams.create(job.result.model_id)
    browser.get(f"{service.url}/#/streams/{stream.id}")
    find(browser, "p", "Nothing is learned yet")
    browser.execute_script(
        """const real = window.fetch;
        window.fetch = (url, ...rest) =>
            url.endsWith("history") ? (window.fetch = real, Promise.reject()) : real(url, ...rest);"""
    )
    find(browser, ".error", "does not answer")
    client.streams.predict(stream, payments(0.4, 300))
    share = client.streams.get(stream).target_prior["fine"]
    assert f"fine: {share:.1%}" in find(browser, ".trends", "fraud: ").text
    assert ":" in find(browser, ".plot text:nth-of-type(4)").text
    assert not browser.find_elements("css selector", "main .error")
    click(browser, "Roll back")
    browser.switch_to.alert.accept()
    find(browser, "p", "Nothing is learned yet")


def test_a_dark_theme_and_a_phone(browser, service, job):
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    )
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    )
    try:
        browser.get(f"{service.url}/#/jobs/{job.id}")
        assert find(browser, "body").value_of_css_property("background-color") == "rgba(18, 23, 29, 1)"
        browser.switch_to.frame(find(browser, "iframe"))
        assert find(browser, "body").value_of_css_property("background-color") == "rgba(26, 33, 42, 1)"
        share = find(browser, "#proportions td")
        assert share.text == f"{job.result.target_prior['fine']:.1%}" and share.rect["x"] + share.rect["width"] < 300
    finally:
        browser.switch_to.default_content()
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_on_postgresql_and_s3_back_does_not_show_the_earlier_keys_data(browser, install, postgres, s3, tmp_path):
    site = install(
        database_url=postgres.new_database(), storage_url=s3.new_storage(), api_keys="red:red-key,blue:blue-key"
    )
    url = site.start_api().url
    browser.get(url)
    give_key(browser, "red-key")
    drop(browser, "source", SOURCE, tmp_path / "red-secret.csv")
    drop(browser, "target", MONTHS["2026-02"], tmp_path / "red-secret-2.csv")
    for name, value in QUICK.items():
        choose(browser, f"[name={name}]", value)
    click(browser, "Start")
    run_next_job(site.store)
    find(browser, "iframe")
    click(browser, "Datasets", "nav a")
    find(browser, "td", "red-secret.csv")
    browser.get(f"{url}/healthz")
    browser.get(f"{url}/#/models")
    click(browser, "Forget the key")
    give_key(browser, "blue-key")
    find(browser, "p", "There are none yet")
    for selector, text in (
        ("body", "ok"),
        ("p", "There are none yet"),
        (".error", "no job"),
        ("#source .drop", "Drop a file"),
    ):
        browser.back()
        find(browser, selector, text)
        assert "red-secret" not in browser.page_source
