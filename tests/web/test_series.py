"""The monthly job, from the first screen to the alert."""

import polars as pl
import pytest
from selenium.webdriver import Keys

from tests.ordered import houses
from tests.series.months import MONTHS, QUICK, SOURCE, YEAR, payments
from tests.support.waiting import wait_until
from tests.web.browsers import only_chromium

pytestmark = pytest.mark.slow
NO_NEWS_UNTIL_A_CHANGE = """
    const realFetch = fetch;
    window.fetch = (url, request) => {
        if (request.method === "GET") return new Promise(() => {});
        window.fetch = realFetch;
        return realFetch(url, request);
    };
"""


def rows_of(month):
    return MONTHS[month].drop("label").with_columns(site=pl.int_range(1000) % 2)


@pytest.fixture(scope="module")
def model(client):
    return client.adapt(SOURCE, MONTHS["2026-01"], progress=False, **QUICK).result.model_id


def start_series(client, model, name):
    target = client.datasets.upload(rows_of("2026-01"), name="january.csv")
    return client.jobs.wait(
        client.jobs.submit(model=model, target=target, series=name, period="2026-01", by="site"), False
    )


def test_a_month_is_added_labelled_and_watched(user, client, model):
    name = f"<b>fraud & co? {user.name}"
    start_series(client, model, name)
    user.open()
    user.find(".series", name).find_element("link text", "Add a period").send_keys(Keys.ENTER)
    user.drop("#target", "new rows.csv", rows_of("2026-02"))
    user.sees("1,000 rows")
    user.reload()
    user.sees("new rows.csv")
    user.sees_value("[name=period]", "2026-02")
    user.check_screen()
    user.click("Add the period")

    user.sees("Share of fraud in 2026-02", "#answer")
    february = client.series.get(name).periods[-1]
    assert user.find("#answer .figure").text == f"{february.target_prior['fraud']:.1%}"
    user.sees(f"Up {100 * february.change['fraud'].difference:.1f} points", "#comparison")
    user.choose("[name=width]", "0.02")
    user.sees("to 2.0 points", "#advice")
    user.check_screen()
    advised = int(user.find("#advice b").text.split()[0].replace(",", ""))
    user.click("Label ", "#advice button")
    audit = client.audits.get(user.id_in_address("audits"))
    assert (audit.job, len(audit.items)) == (february.job, advised)
    user.click(MONTHS["2026-02"]["label"][audit.items[0].row], "#choices button")
    user.sees("1 of ", "#item")
    user.back()
    user.sees("Go on labelling", "#advice a")

    user.click("Segments", ".tabs a")
    user.sees("500 rows", "#segments")
    user.check_screen()
    user.click("Alerts", ".tabs a")
    user.type("[name=limit]", "10")
    user.click("Add the rule")
    user.sees("2026-02", ".alarm")
    user.reload()
    user.sees("fraud is above 10%", "#rules li")
    user.check_screen()
    assert {row["period"] for row in user.download_rows("Download as CSV", "series.csv")} == {"2026-01", "2026-02"}

    user.click("Start", "nav a")
    user.find(".series:has(.firing):has(.waiting)", name)
    card = user.find(".series", name).text
    assert "Share of fraud in 2026-02" in card and "1 open alert" in card and f"{advised - 1:,} rows to label" in card
    user.check_screen()


@only_chromium
def test_a_new_file_gets_a_new_period_and_replaces_one_only_when_told(user, client, model):
    name = f"replaced in {user.name}"
    january = start_series(client, model, name)
    user.open(f"jobs/{january.id}")
    user.click("Segments", ".tabs a")
    assert [row["segment"] for row in user.download_rows("Download as CSV", "segments.csv")] == ["0", "0", "1", "1"]
    user.click("Apply to a new file")
    user.drop("#target", "next.csv", rows_of("2026-02"))
    user.sees_value("[name=period]", "2026-02")
    user.type("[name=period]", "2026-01")
    user.click("Add the period")
    user.sees("Replace 2026-01?")
    user.check_screen()
    user.click("Cancel")
    assert [job.id for job in client.jobs.list(series=name)] == [january.id]
    user.click("Add the period")
    user.click("Replace it")
    (period,) = wait_until(lambda: [each for each in client.series.get(name).periods if each.job != january.id])
    assert (period.period, period.target_prior["fraud"]) == ("2026-01", pytest.approx(0.2, abs=0.02))
    user.sees(f"{period.target_prior['fraud']:.1%}", "#answer .figure")

    user.click("Delete")
    user.sees("This also deletes its 1 period.")
    user.click("Delete")
    user.find("main:has(.heading a[href='#/add-period']) h1", "Series")
    assert name not in [series.name for series in client.series.list()]


@only_chromium
def test_a_year_is_split_and_any_two_months_are_compared(user, client, model):
    user.open(f"models/{model}")
    user.click("Apply to a new file")
    user.drop("#target", "year.csv", YEAR.drop("label"))
    user.type("[name=series]", "a year")
    user.choose("[name=date_column]", "paid")
    user.click("Start", "button")
    user.sees("A series of 5 periods")
    user.choose("[name=with]", "2026-01")
    user.sees("Up 2", "#comparison")
    user.click("2026-04", "#periods a")
    user.sees("Down 1", "#comparison")
    user.back()
    user.sees("Against 2026-01", "#comparison")
    assert len(user.browser.find_elements("css selector", "#trend svg .mark")) == 5

    # Someone else's rule, which this page has not heard of yet, is not overwritten.
    user.click("Alerts", ".tabs a")
    user.type("[name=limit]", "50\n")
    user.sees("fraud is above 50%", "#rules li")
    user.browser.execute_script(NO_NEWS_UNTIL_A_CHANGE)
    client.series.set_rules("a year", [{"verdict": "other_shift"}])
    user.type("[name=limit]", "60\n")
    user.sees("Someone else has changed the rules", ".error")
    user.sees("More than the proportions changed", "#rules li")


@only_chromium
def test_a_team_with_only_judges_has_the_monthly_job_too(user, client):
    def month(share):
        rows = payments(share, 200).with_columns(gpt=pl.col("label"))
        return rows.with_columns(label=pl.when(pl.int_range(200) % 5 == 0).then("label"))

    user.open("measure")
    user.drop("#dataset", "judged-2026-W52.csv", month(0.1))
    user.click("gpt", "#dataset .checks label")
    user.click("Use the file's labels", "label")
    user.type("[name=series]", "judged")
    user.type("[name=period]", "2026-W53")
    user.click("Start", "button")
    user.click("See the series")
    user.click("Add a period")
    user.drop("#dataset", "later.csv", month(0.5))
    user.click("Use the file's labels", "label")
    user.sees_value("[name=period]", "2027-W01")
    user.click("Add the period")
    user.sees("Up ", "#comparison")
    audit = client.audits.get(client.series.get("judged").periods[-1].audit)
    assert client.datasets.get(audit.dataset).options["judge_columns"] == ["gpt"]


@only_chromium
def test_a_column_of_prices_gives_a_mean_a_value_and_advice_in_its_own_unit(user, client):
    user.open("adapt?learner=linear&series=house+prices")
    user.drop("#source", "sold.csv", houses.SOURCE[:400])
    user.drop("#target", "for sale.csv", houses.TARGET)
    user.sees("“The label is: a number”", "#source .warning")
    user.choose("#source [name=label_kind]", "number")
    user.sees("(-inf, ", "#source .bars")
    user.click("Start", "button")
    user.sees("The mean", "#answer")
    assert float(user.find("#answer .figure").text) == pytest.approx(216, abs=5)
    user.click("Try a prediction")
    user.click("Predict", "button")
    user.sees("Value: 2", "#prediction h3")

    user.open("series/house prices")
    user.type("[name=width]", "5\n")
    user.sees("to a width of 5.", "#advice")
    user.click("Label ", "#advice button")
    audit = user.id_in_address("audits")
    user.type("[name=typed]", "215.5\n")
    user.sees("The mean", "#answer")
    assert client.audits.get(audit).items[0].label == "215.5"


@only_chromium
def test_the_proposed_period_follows_the_latest(user):
    cases = [
        (["2026-11", "2026-12"], "rows.csv", "2027-01"),
        (["2026-01"], "payments 2026-03.csv", "2026-03"),
        (["2026-01"], "export-2026-04-02.csv", "2026-02"),
        (["2028-02-28"], "", "2028-02-29"),
        (["2025-W52"], "", "2026-W01"),
        (["2026-W52"], "", "2026-W53"),
        (["2026-Q4"], "", "2027-Q1"),
        (["Dec 2026"], "sales 2026.csv", "Jan 2027"),
        (["sprint 09"], "", "sprint 10"),
        (["pilot"], "", ""),
    ]
    user.open()
    script = """const [cases, done] = arguments;
        import(new URL("static/screens/series/next-period.js", location)).then(({ proposedPeriod }) =>
            done(cases.map(([periods, name]) => proposedPeriod(periods, name))));"""
    assert user.browser.execute_async_script(script, cases) == [expected for *_, expected in cases]
