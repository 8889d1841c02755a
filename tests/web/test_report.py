import base64

import pytest

from reprior.report import render_report
from tests.report.results import HOSTILE, full_result, many_classes
from tests.web.browsers import only_chromium

pytestmark = [pytest.mark.slow, only_chromium]
# The width inside the margins of A4, in CSS pixels.
PAPER = 680
RESULTS = {"two": full_result([HOSTILE, "W" * 300]), "hundred": many_classes(100)}


@pytest.mark.parametrize("name", RESULTS)
def test_a_saved_report_fits_on_paper_and_loads_nothing(browser, tmp_path, name):
    path = tmp_path / "report.html"
    path.write_text(render_report(RESULTS[name]), encoding="utf-8")
    browser.get(path.as_uri())
    assert not browser.find_elements("css selector", "[src], [href], script")
    assert len(browser.find_elements("css selector", "#proportions tbody tr")) == len(RESULTS[name].classes)
    assert base64.b64decode(browser.print_page()).count(b"/Type /Page\n") in range(2, 21)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        browser.execute_script(f"document.body.style.width = '{PAPER}px'")
        assert browser.execute_script("return document.body.scrollWidth") == PAPER
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def test_a_mark_stands_at_its_value_on_the_axis(browser, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(render_report(full_result()), encoding="utf-8")
    browser.get(path.as_uri())

    def middle(xpath):
        box = browser.find_element("xpath", xpath).rect
        return box["x"] + box["width"] / 2

    for section, mark, tick in ("proportions", "after", "80%"), ("weights", "before", "1"):
        dog = middle(f"//*[@id='{section}']//tr[th='dog']//*[@class='{mark}']/*")
        assert dog == pytest.approx(middle(f"//*[@id='{section}']//*[name()='text'][.='{tick}']"), abs=1.5)
