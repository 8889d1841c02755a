"""Results, audits and series at a prompt and in a notebook."""

import re
from contextlib import chdir
from html.parser import HTMLParser

import nbformat
import numpy as np
import polars as pl
import pytest

import reprior
from reprior.client.answers import AuditInfo, SeriesInfo
from tests.sources.lake import IS_DOG, PETS
from tests.support.installation import ROOT

pytestmark = pytest.mark.slow

DOG = '</style><script id="x">$dog$'
ROWS = PETS.with_columns(label=np.where(IS_DOG, DOG, "cat"), site=np.arange(120) // 60)


@pytest.fixture(scope="module")
def shown():
    adapted = reprior.adapt(ROWS.drop("site"), ROWS, by="site", learner="linear", method="posthoc")
    audit = reprior.measure(ROWS, by="site", random_labels=True)
    series = reprior.Series(DOG.replace("/", ""), [{"class": DOG, "above": 0.1}])
    series.add("2026-01", adapted)
    series.add("2026-02", adapted)
    stored = {"id": "abc", "created_at": "2026-01-01T00:00:00Z", "job": None}
    return {
        "adaptation": adapted,
        "result": adapted.result,
        "audit": audit,
        "estimate": audit.estimate,
        "series": series,
        "client's audit": AuditInfo(**audit.state.model_dump(), **stored),
        "client's series": SeriesInfo(**series.figures.model_dump()),
    }


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, text):
        self.text += text


def test_each_has_a_short_text_and_a_chart_in_which_text_stays_text(shown):
    for name, each in shown.items():
        assert str(each) == repr(each) and len(repr(each)) < 600, name
        assert re.search(r"dog\$': 2[45]\.\d% \(95% interval", repr(each)), name
        page = Page(each._repr_html_())
        assert "svg" in page.tags and DOG in page.text, name
        assert not page.tags & {"script", "html", "body", "meta"} and "id" not in page.attributes, name


def test_no_style_reaches_the_notebook(shown):
    (style,) = re.findall("<style>(.*?)</style>", shown["result"]._repr_html_())
    rules = [rule.strip() for rule in re.findall(r"([^{}]+)\{", style)]
    selectors = [selector for rule in rules if not rule.startswith("@media") for selector in rule.split(",")]
    assert len(selectors) > 50 and all(selector.startswith(".reprior-view") for selector in selectors)


def test_each_table_is_a_frame_of_the_same_figures(shown):
    result = shown["result"]
    frames = shown["adaptation"].frames()
    performance = frames["performance"].row(by_predicate=pl.col("class") == DOG, named=True)
    assert (performance["recall_low"], performance["recall_high"]) == (
        result.estimated_performance.per_class[DOG].recall_interval
    )
    assert frames["confusion_matrix"].filter(true=DOG, predicted=DOG)["rows"].item() == 30
    assert frames["segments"].equals(result.segments_frame())

    for audit in shown["audit"], shown["client's audit"]:
        frames = audit.frames()
        assert frames["items"]["label"].eq(DOG).sum() == 30
        assert frames["segments"].filter(pl.col("class") == DOG)["target_counts"].to_list() == pytest.approx([15, 15])
    assert shown["estimate"].to_frame().filter(pl.col("class") == DOG)["target_prior_high"].item() == pytest.approx(
        0.25
    )

    frames = shown["series"].frames()
    assert frames["alerts"].select("rule_class", "state").rows() == [(DOG, "firing")]
    assert frames["trend"]["direction"].to_list() == ["unclear", "unclear"]
    assert frames["segments"].select("period", "segment", "class").n_unique() == 8


def test_a_number_s_quantiles_are_a_frame():
    audit = reprior.measure(pl.DataFrame({"label": np.arange(101.0)}), label_kind="number", random_labels=True)
    assert "mean: 50.00" in repr(audit)
    median = audit.frames()["quantiles"].filter(level=0.5).row(0, named=True)
    assert median["target_low"] <= median["target"] == pytest.approx(50, abs=1)


def test_what_has_no_figures_yet_or_a_thousand_classes_stays_short():
    waiting = reprior.measure(PETS.drop("label"), rows=10)
    assert "10 drawn rows wait" in repr(waiting) and "10 rows are drawn" in waiting._repr_html_()
    assert "Periods: 0" in repr(reprior.Series()) and reprior.Series().frames()["periods"].is_empty()
    many = reprior.measure(pl.DataFrame({"label": [f"class {row}" for row in range(150)] * 2}), random_labels=True)
    assert len(repr(many)) < 600 and "largest of 150 classes" in many._repr_html_()


def test_the_example_notebook_runs(tmp_path):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}), ipython_dir=str(tmp_path))
    charts = 0
    with chdir(tmp_path):
        for cell in cells:
            outcome = shell.run_cell(cell.source)
            outcome.raise_error()
            formats, _ = shell.display_formatter.format(outcome.result)
            charts += "<svg" in formats.get("text/html", "")
    assert charts == 3
