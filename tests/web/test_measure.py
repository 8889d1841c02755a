"""Measuring a rate in the browser, with no job."""

import polars as pl
import pytest
from selenium.webdriver.common.keys import Keys

from tests.web.browser import choose, click, find

pytestmark = pytest.mark.slow


def test_a_file_is_measured_by_its_raters_and_two_systems_are_compared(browser, service, tmp_path):
    rows = [
        {"system": system, "gpt": label, "ann": label if item < 20 else None, "bo": "fail" if item < 2 else None}
        for item in range(60)
        for system, label in (("A", "pass"), ("B", "fail"))
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "answers.csv")
    browser.get(f"{service.url}/#/measure")
    find(browser, "#data .drop").find_element("css selector", "input").send_keys(str(tmp_path / "answers.csv"))
    for column, role in ("gpt", "judge"), ("ann", "rater"), ("bo", "rater"):
        choose(browser, f'select[aria-label="Read {column} as"]', role)
    click(browser, "picked at random", "label")
    choose(browser, "select[name=by]", "system")
    click(browser, "Start")

    find(browser, "#estimate", "40 of 40 labelled")
    assert "differ on 2 rows" in find(browser, "#agreement").text and "20 of 60" in find(browser, "#segments").text
    click(browser, "Compare")
    assert "pass up" in find(browser, "#comparison table").text


def test_a_named_rater_ticks_tags(browser, service, client):
    posts = pl.DataFrame({"text": ["first post", "second post"]})
    audit = client.measure(posts, label_kind="tags", classes=["late", "rude", "wrong"])
    browser.get(f"{service.url}/#/audits/{audit.id}")
    find(browser, "#item h2", f"Row {audit.items[0].row}")
    find(browser, "input[name=rater]").send_keys("ann", Keys.TAB)
    find(browser, "input[name=second_opinion]")
    click(browser, "late", "#answers button")
    click(browser, "wrong", "#answers button")
    click(browser, "Done")
    find(browser, "#estimate", "1 of 2 labelled")
    click(browser, "None of them")
    find(browser, "#estimate", "2 of 2 labelled")
    assert [item.raters for item in client.audits.get(audit).items] == [{"ann": "late;wrong"}, {"ann": "-"}]
    browser.execute_script("sessionStorage.removeItem('reprior-rater')")
