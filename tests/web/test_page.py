import httpx
import polars as pl
import pytest
from selenium.webdriver import Keys

import reprior
from tests.cli.commands import write_pets
from tests.cli.service import KEY
from tests.real_shifts.sites import site
from tests.report.results import HOSTILE
from tests.support.waiting import wait_until
from tests.web.browser import choose, click, download, download_rows, find, give_key

pytestmark = pytest.mark.slow
COLUMN = "<script>alert(2)</script>"
QUICK = {"method": "posthoc", "learner": "linear", "effort": 0.2}


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    """The dogs' class and one column are named in HTML."""
    paths = write_pets(tmp_path_factory.mktemp("pets"))
    for path in paths:
        pl.read_csv(path).with_columns(pl.col("pet").replace("dog", HOSTILE)).rename({"size": COLUMN}).write_csv(path)
    return paths


@pytest.fixture(scope="module")
def job(client, pets):
    return client.adapt(*pets, label_column="pet", id_column="tag", progress=False, **QUICK)


def assert_no_markup_came_through(browser):
    assert not browser.find_elements("css selector", "body script, main img, section img")


def test_from_a_key_and_two_files_to_a_prediction(browser, service, client, pets, downloads):
    """The other tests use the API that asks for no key."""
    earlier = {dataset.id for dataset in client.datasets.list()}
    browser.get(service.keyed_url)
    give_key(browser, "not-the-key")
    find(browser, "#key-refused")
    give_key(browser, KEY)
    find(browser, "#source input").send_keys(str(pets[0]))
    find(browser, "#target input").send_keys(str(pets[1]))
    find(browser, "#source td", COLUMN)
    find(browser, "p", "The source needs labels")
    choose(browser, "#source [name=label_column]", "pet")
    assert find(browser, "#source .bars").text.splitlines() == ["cat", "150", HOSTILE, "50"]
    choose(browser, "#source [aria-label='Read tag as']", "id")
    find(browser, "button", "Start")
    assert_no_markup_came_through(browser)
    assert len({dataset.id for dataset in client.datasets.list()} - earlier) == 2

    for name in "method", "learner":
        choose(browser, f"[name={name}]", QUICK[name])
    click(browser, "Start")
    browser.switch_to.frame(find(browser, "iframe"))
    finding = find(browser, "#finding")
    estimate = finding.text.partition(f"{HOSTILE}' is up from 25.0% of the source to an estimated ")[2]
    assert float(estimate.partition("%")[0]) == pytest.approx(80, abs=2)
    assert finding.value_of_css_property("border-left-width") == "6px"  # The page's policy admits the report's style.
    assert_no_markup_came_through(browser)
    browser.switch_to.default_content()
    wait_until(lambda: find(browser, "iframe").size["height"] > 1000, "the frame to fit the report")

    model = download(browser, "Download the model", downloads / "model.zip")
    assert reprior.load(model).classes == [HOSTILE, "cat"]
    rows = download_rows(browser, "Predictions", downloads / "predictions.csv")
    assert (rows[-1]["id"], rows[-1]["predicted_label"]) == ("target-199", HOSTILE)

    click(browser, "Try a prediction", "a")
    size = find(browser, "label", COLUMN).find_element("tag name", "input")
    for value, label in ("10", HOSTILE), ("0", "cat"):
        size.clear()
        size.send_keys(value)
        click(browser, "Predict", "button.primary")
        find(browser, "#answer h3", label)
    find(browser, "input[type=file]").send_keys(str(pets[1]))
    click(browser, "Predict the file")
    find(browser, "#answer", "The first 50 of 200 rows.")
    assert_no_markup_came_through(browser)


def test_a_refused_file_and_a_refused_job_give_their_reasons(browser, service, pets, tmp_path):
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "other.csv").write_text("weight,height\n1,2\n3,5\n")
    browser.get(service.url)
    find(browser, "#source input").send_keys(str(tmp_path / "empty.csv"))
    find(browser, "#source .error", "The file is empty.")
    find(browser, "#source input").send_keys(str(pets[0]))
    choose(browser, "#source [name=label_column]", "pet")
    find(browser, "#target input").send_keys(str(tmp_path / "other.csv"))
    click(browser, "Start")
    find(browser, ".error", COLUMN)
    assert_no_markup_came_through(browser)


def test_a_list_turns_its_pages_and_deletes(browser, service, client, pets):
    made = [client.datasets.upload(pets[1], name=f"{HOSTILE} {number}.") for number in range(26)]
    browser.get(f"{service.url}/#/datasets")
    click(browser, "Show more")
    row = find(browser, "tr", f"{HOSTILE} 0.")
    row.find_element("tag name", "button").click()
    browser.switch_to.alert.accept()
    wait_until(lambda: f"{HOSTILE} 0." not in browser.find_element("tag name", "main").text, "the list to lose the row")
    wait_until(lambda: made[0].id not in {dataset.id for dataset in client.datasets.list()}, "the deletion")
    click(browser, f"{HOSTILE} 1.", "a")
    find(browser, "p", "200 rows, 4 columns")
    assert_no_markup_came_through(browser)
    browser.get(f"{service.url}/#/datasets/{made[0].id}")
    find(browser, ".error")


def test_a_stream_is_drawn_over_time(browser, service, client, job):
    for kind, item in ("jobs", job.id), ("models", job.result.model_id):
        browser.get(f"{service.url}/#/{kind}")
        find(browser, f"a[href$='{item}']").click()
    click(browser, "Start a stream")
    find(browser, "p", "Nothing is learned yet")
    stream = browser.current_url.rpartition("/")[2]
    for _ in range(3):
        client.streams.predict(stream, [{COLUMN: 0, "age": 0}] * 50)
    find(browser, "p", "step 3")
    # The dogs' line falls, and on a screen y grows downwards.
    line = find(browser, "figure", HOSTILE).find_element("css selector", "polyline")
    heights = [float(point.split(",")[1]) for point in line.get_dom_attribute("points").split()]
    assert len(heights) == 4 and heights[-1] > heights[0] + 50
    find(browser, "bdi", HOSTILE)
    click(browser, "Pause")
    find(browser, ".state", "paused")
    assert_no_markup_came_through(browser)


def test_the_page_needs_no_key_and_allows_nothing_from_elsewhere(service):
    with httpx.Client(base_url=service.keyed_url, trust_env=False) as http:
        policy = http.get("/").raise_for_status().headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
        assert http.get("/static/main.js").headers["content-type"].startswith("text/javascript")
        assert http.get("/static/app.py").json()["code"] == "not_found"


def test_more_sources_give_a_backtest(browser, service, client, tmp_path):
    for seed, share in enumerate([0.2, 0.4, 0.5, 0.8]):
        site(share, 200, seed).write_csv(tmp_path / f"{seed}.csv")
    first, *others, target = (client.datasets.upload(tmp_path / f"{seed}.csv") for seed in range(4))
    browser.get("about:blank")
    browser.get(service.url)
    choose(browser, "#source select", first.id)
    choose(browser, "#target select", target.id)
    click(browser, "More sources", "summary")
    for dataset in others:
        find(browser, f"[name=sources][value='{dataset.id}']").click()
    click(browser, "More options", "summary")
    for name, value in {"method": "posthoc", "learner": "linear", "assume": "auto"}.items():
        choose(browser, f"[name={name}]", value)
    click(browser, "Start")
    browser.switch_to.frame(find(browser, "iframe"))
    assert "2.csv" in find(browser, "#backtest").text
    assert "the signs of drift and the backtest" in find(browser, "#correction").text
    browser.switch_to.default_content()


def test_an_audit_is_labelled_by_keys_with_skip_and_undo(browser, service, client, job):
    browser.get(f"{service.url}/#/jobs/{job.id}")
    click(browser, "Audit 100 rows")
    find(browser, "#item td", COLUMN)
    (audit,) = client.audits.list(job=job.id)
    assert "pet" not in find(browser, "#item").text

    def press(key, then_shows):
        find(browser, "body").send_keys(key)
        find(browser, "#item h2", f"Row {audit.items[then_shows].row}:")

    for key, then_shows in ("1", 1), (Keys.RIGHT, 2), ("2", 3), (Keys.LEFT, 2), ("1", 3):
        press(key, then_shows)
    items = client.audits.get(audit).items
    assert [(item.label, item.skipped) for item in items[:4]] == [
        (HOSTILE, False),
        (None, True),
        (HOSTILE, False),
        (None, False),
    ]
    assert "2 of 100 labelled" in find(browser, "#estimate").text
    assert "skipped" in find(browser, "#estimate .warning").text
    assert_no_markup_came_through(browser)


# This comes last, because a cancel ends the job process, and the next job would wait for a new one.
def test_a_job_shows_its_progress_and_can_be_cancelled(browser, service, client, pets):
    source = client.datasets.upload(pets[0], label_column="pet")
    target = client.datasets.upload(pets[1])
    job = client.jobs.submit(source, target, method="als", learner="mlp", effort=20, folds=20)
    try:
        browser.get(f"{service.url}/#/jobs/{job.id}")
        find(browser, "[role=status] progress")
        click(browser, "Cancel")
        find(browser, ".state", "cancelled")
        assert client.jobs.get(job).state == "cancelled"
    finally:
        client.jobs.delete(job)
