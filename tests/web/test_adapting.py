"""From files to a result and a prediction, with the mistakes that people make on the way."""

import re

import httpx
import polars as pl
import pytest
from onnx import TensorProto, helper

import reprior
from tests.cli.service import KEY
from tests.report.results import HOSTILE
from tests.series.months import MONTHS, QUICK, SOURCE, payments
from tests.support.waiting import wait_until
from tests.web.browsers import only_chromium

pytestmark = pytest.mark.slow
COLUMN = "<script>alert(2)</script>"
HURRY_TIMERS = "const wait = setTimeout; window.setTimeout = (work, time) => wait(work, time / 5)"


def disguised(rows):
    """A class and a column are named in HTML, and the label's column is not called label."""
    return rows.with_columns(pl.col("label").replace("fraud", HOSTILE)).rename({"amount": COLUMN, "label": "outcome"})


def graph_with_whole_numbers():
    """The score of fraud is the amount, and that of the other class the number of visits."""
    inputs = {"amount": TensorProto.FLOAT, "visits": TensorProto.INT64}
    nodes = [
        helper.make_node("Cast", ["visits"], ["fine"], to=TensorProto.FLOAT),
        helper.make_node("Concat", ["amount", "fine"], ["scores"], axis=1),
    ]
    graph = helper.make_graph(
        nodes,
        "mine",
        [helper.make_tensor_value_info(name, kind, [None, 1]) for name, kind in inputs.items()],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [None, 2])],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9).SerializeToString()


def start_quickly(user):
    for name, value in QUICK.items():
        user.choose(f"[name={name}]", value)
    user.click("Start", "button")


@pytest.fixture(scope="module")
def job(client):
    return client.adapt(SOURCE, MONTHS["2026-01"], progress=False, **QUICK)


def test_from_two_files_to_a_result_a_prediction_and_the_next_file(user, client):
    source = disguised(SOURCE).with_columns(shop=pl.int_range(600) % 3, note=pl.format("n{}", pl.int_range(600) % 2))
    target = disguised(MONTHS["2026-02"]).with_columns(shop=pl.int_range(1000) % 3).drop("outcome")
    file_name = f"source of {user.name}.csv"
    user.open()
    user.click("Adapt a model to new data")
    user.drop("#source", file_name, source.head(300))
    user.drop("#target", "february.csv", target)
    user.sees("The source needs labels")
    user.choose("#source [name=label_column]", "outcome")
    user.sees(HOSTILE, "#source .bars")
    user.choose("#source [aria-label='Read shop as']", "category")
    user.sees_value("#source [aria-label='Read shop as']", "category")

    # A type that is refused is undone, and a corrected copy is read as the first was.
    user.choose("#source [aria-label='Read note as']", "date")
    user.sees("That change was not made", "#source .error")
    user.sees_value("#source [aria-label='Read note as']", "category")
    user.check_screen()
    user.drop("#source", file_name, source)
    user.sees("600 rows", "#source")
    user.reload()
    user.sees_value("#source [name=label_column]", "outcome")
    user.sees_value("#source [aria-label='Read shop as']", "category")
    assert len(list(client.datasets.list(q=file_name))) == 1

    start_quickly(user)
    assert "ignore_columns" not in user.sees("'note'", ".error").text
    user.click("note", ".offered label")
    user.sees_value("#source [aria-label='Read note as']", "ignored")
    user.click("Start", "button")
    first = client.jobs.wait(user.id_in_address("jobs"), False)
    assert user.find("#answer .figure").text == f"{first.result.target_prior[HOSTILE]:.1%}"
    user.check_screen()
    user.back()
    user.sees("february.csv", "#target .drop")
    user.sees_value("[name=learner]", "linear")
    user.browser.forward()

    user.click("Full report")
    user.browser.switch_to.frame(user.find("iframe"))
    # The page's policy admits the report's style.
    assert user.find("#finding").value_of_css_property("border-left-width") == "6px"
    assert user.sees_dark() == (user.name == "firefox")
    user.browser.switch_to.default_content()
    assert user.sees_dark() == (user.name == "firefox")
    wait_until(lambda: user.find("iframe").size["height"] > 1000, "the frame to fit the report")
    assert reprior.load(user.download("Download the model", "model.zip")).classes == [HOSTILE, "fine"]
    assert len(user.download_rows("Download the predictions", "predictions.csv")) == 1000

    user.click("Try a prediction")
    for amount, label in ("9", HOSTILE), ("-2", "fine"):
        user.type(f"[name='{COLUMN}']", amount)
        user.click("Predict", "button")
        user.sees(label, "#prediction h3")
    user.drop("main", "many.csv", target.head(70))
    user.sees("The first 50 of 70 rows.")
    user.drop("main", "fewer.csv", target.head(60))
    user.sees("The first 50 of 60 rows.")
    assert len(user.download_rows("Download all its predictions", "predictions.csv")) == 60
    user.check_screen()

    user.click("Apply to a new file")
    user.drop("#target", "may.csv", disguised(MONTHS["2026-05"]).with_columns(shop=pl.int_range(1000) % 3))
    user.click("Start", "button")
    user.sees("Up ", "#comparison .figure")
    assert user.value_of("#comparison select") == first.id
    assert user.find("#comparison").rect["y"] == user.find("#answer").rect["y"]


@only_chromium
def test_a_search_outlasts_back_and_a_deletion_names_what_is_in_its_way(user, client, job):
    target = client.datasets.upload(payments(0.2, 100), name=f"haystack-{user.name}.csv")
    order = {"name": f"{HOSTILE} {user.name}", "series": f"needles of {user.name}", "period": "1999-07"}
    found = client.jobs.wait(client.jobs.submit(model=job.result.model_id, target=target, **order), False)
    audit = client.audits.create(job=found.id, rows=5)
    client.audits.label(audit, {audit.items[0].row: "fine"})
    user.open("jobs")
    for words in "no such words", f"haystack-{user.name}", f"{user.name} 1999-07 needles":
        user.type("[name=q]", words)
        user.sees("Nothing matches" if "such" in words else order["name"])
    user.check_screen()
    user.click(order["name"], "td a")
    user.click("Rename")
    user.type("[name=tags]", "sharp\n")
    user.sees("sharp", ".heading .badge")
    user.back()
    user.reload()
    user.sees_value("[name=q]", words)
    user.sees("sharp", "td")

    user.click("Delete", "td button")
    user.sees("It cannot be deleted yet")
    user.click(order["name"])
    assert user.id_in_address("audits") == audit.id
    user.sees(order["name"], "h1")
    user.click("Delete")
    user.sees("This also deletes its 1 label.")
    user.click("Delete")
    user.sees("Audits", "h1")
    user.open(f"audits/{audit.id}")
    user.sees("may have been deleted", ".error")
    user.click("Back to the audits")
    user.sees("Audits", "h1")
    user.check_screen()


@only_chromium
def test_an_uploaded_graph_predicts_a_typed_row_and_once_deleted_is_not_dropped_unseen(user, client):
    user.open("classifiers")
    user.click("Add a classifier")
    user.drop("main", "mine.onnx", graph_with_whole_numbers())
    user.type("[name=classes]", "fraud, fine")
    user.click("Add", "button")
    user.sees("mine.onnx", "td")
    user.check_screen()
    (classifier,) = (each for each in client.classifiers.list() if each.name == "mine.onnx")
    visits = 2 + pl.int_range(pl.len()) % 2
    source, target = (
        client.datasets.upload(rows.select("amount", "label", visits=visits)).id for rows in (SOURCE, MONTHS["2026-02"])
    )
    user.open("adapt")
    user.choose("#source [name=earlier]", source)
    user.choose("#target [name=earlier]", target)
    user.choose("[name=classifier]", classifier.id)
    user.click("Start", "button")
    user.click("Try a prediction")
    user.type("[name=amount]", "9\n")
    user.sees("Label: fraud", "#prediction")

    client.classifiers.delete(classifier)
    user.back()
    user.click("Change it and run again")
    user.sees("“Your own classifier” has been deleted", ".warning")
    user.sees_no("button", "Start")
    user.choose("[name=classifier]", "")
    user.find("button", "Start")


@only_chromium
def test_a_refusal_offers_the_control_that_settles_it(user):
    user.open("adapt")
    user.drop("#source", "empty.csv", b"")
    user.sees("The file is empty.", "#source .error")
    user.choose("#source [name=kind]", "scores")
    user.drop("#source", "scores.csv", SOURCE.select("label", risk=1 / (1 + (2 - pl.col("amount")).exp())))
    assert "positive_class" not in user.sees("“Positive class”", "#source .error").text
    user.type("#source .error [name=positive_class]", "fraud\n")
    user.sees("600 rows", "#source")
    user.sees_no(".error")


@only_chromium
def test_a_drifted_column_is_left_out_and_more_sources_give_a_backtest(user, client):
    first, *others = (
        client.datasets.upload(payments(share, 300, seed)).id for seed, share in enumerate([0.2, 0.4, 0.5])
    )
    user.open(f"adapt?source={first}")
    user.drop("#target", "drifted.csv", MONTHS["2026-02"].with_columns(pl.col("hour") + 3))
    user.click("More labelled rows")
    for dataset in others:
        user.find(f"[name=sources][value='{dataset}']").click()
    start_quickly(user)
    drifted = user.id_in_address("jobs")
    user.click("Run again without hour")
    user.sees("Only the proportions changed", "#answer")
    again = client.jobs.get(user.id_in_address("jobs"))
    assert again.id != drifted and again.result.backtest
    user.click("Change it and run again")
    user.sees_value("#source [aria-label='Read hour as']", "ignored")
    user.sees("2 set", "summary")


@only_chromium
def test_a_live_stream_keeps_its_chart_and_buttons_through_news_and_a_fault(user, client, job, tmp_path):
    client.models.download(job.result.model_id, tmp_path / "saved.zip")
    user.open("models")
    user.click("Import a model")
    user.drop("main", "model.zip", (tmp_path / "saved.zip").read_bytes())
    user.type("[name=stable_name]", f"live-{user.name}\n")
    user.sees(f"live-{user.name}", "#names li")
    user.browser.execute_script(HURRY_TIMERS)
    user.click("Start a stream")
    user.type("[name=name]", HOSTILE)
    user.check_screen()
    user.click("Start", "button")
    stream = user.id_in_address("streams")
    client.streams.predict(stream, payments(0.1, 200))
    pause = user.find("button", "Pause learning")
    line = user.find("figure:nth-child(2) polyline")
    user.browser.execute_script("window.realFetch = fetch; window.fetch = () => Promise.reject()")
    user.sees("does not answer", ".error")
    client.streams.predict(stream, payments(0.6, 200))
    user.browser.execute_script("window.fetch = realFetch")
    user.sees(f"fraud: {client.streams.get(stream).target_prior['fraud']:.1%}", "figcaption")

    # These are still the same elements. On a screen, y grows downwards.
    heights = [float(point.split(",")[1]) for point in line.get_dom_attribute("points").split()]
    assert len(heights) == 3 and heights[2] < heights[1] - 30
    user.check_screen()
    pause.click()
    user.sees("paused", ".badge")
    user.reload()
    user.click("Snapshots")
    user.click("Roll back", "tr:last-child button")
    user.click("Roll back")
    user.click("Proportions")
    user.sees("Nothing is learned yet")


@only_chromium
def test_a_list_turns_its_pages(user, client):
    for number in range(26):
        client.datasets.upload(payments(0.5, 4), name=f"page turner {number}.")
    user.open("datasets?q=page+turner")
    user.click("Show more")
    user.click("page turner 0.", "a")
    user.sees("4 rows, 3 columns")
    user.check_screen()
    user.back()
    user.sees("page turner 0.", "td")


def test_a_key_is_asked_for_and_back_shows_nothing_once_it_is_forgotten(user, service, client):
    client.datasets.upload(payments(0.5, 4), name="a secret")
    user.url = service.keyed_url
    user.open("datasets?q=secret")
    user.type("[name=key]", "not-the-key\n")
    user.sees("refused that key")
    user.check_screen()
    user.type("[name=key]", f"{KEY}\n")
    user.sees("a secret", "td")
    user.browser.get(f"{user.url}/healthz")
    user.open("models")
    user.click("Forget the key")
    user.sees("needs a key")
    user.back()
    user.back()
    user.sees("needs a key")
    assert "a secret" not in user.browser.page_source


def test_the_page_needs_no_key_and_allows_nothing_from_elsewhere(service):
    with httpx.Client(base_url=service.keyed_url, trust_env=False) as http:
        policy = http.get("/").raise_for_status().headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
        assert http.get("/static/app/shell.js").headers["content-type"].startswith("text/javascript")
        (script,) = re.findall(r'src="(.*main.js)"', http.get("/").text)
        assert "immutable" in http.get(script).headers["cache-control"]
        assert "MIT" in http.get("/static/vendor/preact-LICENSE.txt").text
        assert http.get("/static/app.py").json()["code"] == "not_found"
