"""Measuring a rate with a few labels."""

import polars as pl
import pytest
from selenium.webdriver import Keys

from tests.report.results import HOSTILE
from tests.series.months import MONTHS, QUICK, SOURCE
from tests.web.browsers import only_chromium

pytestmark = pytest.mark.slow


def test_rows_are_labelled_by_keys_undone_after_a_reload_and_corrected(user, client):
    posts = pl.DataFrame({"text": [f"{HOSTILE} {number}" for number in range(40)]})
    user.open()
    user.sees("What do you want to do?")
    user.find(".task").send_keys(Keys.ENTER)
    user.drop("#dataset", "posts.csv", posts)
    user.type("[name=classes]", "spam, ham")
    user.type("[name=rows]", "10")
    user.sees("40 rows")
    user.check_screen()
    user.find("button", "Start").send_keys(Keys.ENTER)
    audit = client.audits.get(user.id_in_address("audits"))
    rows = [item.row for item in audit.items]

    def shows(place):
        user.find("#item dd", posts["text"][rows[place]])
        user.find("#item h2", f"Row {rows[place]}")

    def labels():
        return ["skip" if item.skipped else item.label for item in client.audits.get(audit).items[:4]]

    shows(0)
    for key, then_shows in ("1", 1), (Keys.RIGHT, 2), ("2", 3):
        user.press(key)
        shows(then_shows)
    user.sees(f"row {rows[2]}, {audit.classes[1]}", "#last")
    user.check_screen()
    user.reload()
    shows(3)
    user.press(Keys.LEFT)
    shows(2)
    assert labels() == [audit.classes[0], "skip", None, None]

    user.click(f"Correct row {rows[0]}", f"a[href$='row={rows[0]}']")
    user.sees(f"Labelled {audit.classes[0]}", "#item")
    shows(0)
    user.press("2")
    shows(3)
    assert labels() == [audit.classes[1], "skip", None, None]


@only_chromium
def test_a_jobs_button_leads_to_the_audit_that_is_under_way(user, client):
    job = client.adapt(SOURCE, MONTHS["2026-02"], progress=False, **QUICK)
    user.open(f"jobs/{job.id}")
    user.click("Label ", "#advice button")
    audit = user.id_in_address("audits")
    assert "label" not in user.find("#item dl").text
    user.click("fine", "#choices button")
    user.sees("1 of ", "#item")
    user.back()
    user.click("Go on labelling")
    assert user.id_in_address("audits") == audit and len(list(client.audits.list(job=job.id))) == 1

    user.click("Label elsewhere")
    sheet = pl.DataFrame(user.download_rows("As CSV", "items.csv"))
    filled = sheet.with_columns(label=MONTHS["2026-02"]["label"].gather(sheet["row"].cast(int)))
    user.drop("#files", "filled.csv", filled)
    user.sees("No row is waiting")
    user.check_screen()
    user.click("Run a job that learns from it")
    assert client.jobs.wait(user.id_in_address("jobs"), False).audit == audit


@only_chromium
def test_weights_judges_and_raters_are_ticked_and_two_systems_compared(user, client):
    rows = [
        {"system": system, "gpt": label, "ann": label if item < 20 else None, "bo": "fail" if item < 2 else None}
        for item in range(60)
        for system, label in (("A", "pass"), ("B", "fail"))
    ]
    answers = pl.DataFrame(rows).with_columns(views=pl.when(system="A").then(3).otherwise(1), ours=pl.col("gpt"))
    user.open("measure")
    user.drop("#dataset", "answers.csv", answers)
    for field, column in ("judge_columns", "gpt"), ("rater_columns", "ann"), ("rater_columns", "bo"):
        user.find(f"[name={field}][value={column}]").click()
    user.choose("[name=weight_column]", "views")
    user.choose("[name=prediction_column]", "ours")
    user.click("Use the file's labels", "label")
    user.choose("[name=by]", "system")
    user.click("Start", "button")

    user.sees("40 of 40 labelled")
    user.choose("[name=class]", "pass")
    user.sees("Share of pass", "#answer")
    user.sees("weighted by views", "#answer")
    assert float(user.find("#answer .figure").text.rstrip("%")) == pytest.approx(75, abs=5)
    user.click("Segments")
    user.sees("60 rows, 20 labelled")
    user.sees("Higher by", "#comparison .figure")
    user.sees("If they are a sample", "#comparison")
    user.check_screen()
    user.click("Precision and recall")
    user.sees("Recall", "#performance")
    user.click("Raters", ".tabs a")
    user.check_screen()
    user.click("2 rows", "#raters a")
    user.reload()
    user.sees("ann: pass · bo: fail", "#labels td")
    assert len(user.browser.find_elements("css selector", "#labels tbody tr")) == 2


@only_chromium
def test_a_named_rater_ticks_tags_and_another_types_numbers(user, client):
    posts = pl.DataFrame({"text": ["first post", "second post"]})
    audit = client.measure(posts, label_kind="tags", classes=["late", "rude", "wrong"])
    user.open(f"audits/{audit.id}")
    user.click("If several people label")
    user.type("[name=rater]", "ann")
    user.click("late", "#choices button")
    user.click("wrong", "#choices button")
    user.press(Keys.ENTER)
    user.sees(f"Row {audit.items[1].row}", "#item h2")
    user.click("None of them")
    user.sees("2 of 2 labelled")
    assert [item.raters for item in client.audits.get(audit).items] == [{"ann": "late;wrong"}, {"ann": "-"}]

    audit = client.measure(posts, label_kind="number")
    user.open(f"audits/{audit.id}")
    for item, value in zip(audit.items, ("10", "30"), strict=True):
        user.sees(posts["text"][item.row], "#item dd")
        user.press(value, Keys.ENTER)
    user.sees("The mean", "#answer")
    user.sees("20", "#answer .figure")
