"""The site that MkDocs builds, with the reference that is generated from the code."""

import re
from html import unescape

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from typer.main import get_command

import reprior
from reprior.cli.main import app
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.core.stream_options import StreamOptions
from tests.support.installation import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A strict build fails on any warning, such as a broken link or anchor."""
    folder = tmp_path_factory.mktemp("site")
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(folder), strict=True))
    return folder


def shown(site, page):
    """The words that a page of the reference sets as code."""
    html = (site / f"reference/{page}.html").read_text(encoding="utf-8")
    return {word for text in re.findall(r"<code>([^<]*)</code>", html) for word in re.split(r"[ ,]+", unescape(text))}


def test_every_option_and_setting_is_shown(site):
    for model in JobOptions, ReadOptions, StreamOptions:
        assert set(model.model_fields) <= shown(site, "options")
    assert {f"REPRIOR_{name.upper()}" for name in Settings.model_fields} <= shown(site, "settings")


def test_every_flag_is_shown(site):
    parameters = [each for command in get_command(app).commands.values() for each in command.params]
    flags = {flag for each in parameters for flag in each.opts if flag.startswith("--")}
    assert flags <= shown(site, "commands")


def test_the_python_api_is_shown(site):
    exported = {f"reprior.{name}" for name in reprior.__all__}
    assert exported | {"Model.predict", "client.jobs.submit", "client.jobs.list"} <= shown(site, "python")


def test_routes_results_and_codes_are_shown(site):
    assert {"/v1/jobs/{job_id}/cancel", "target_labeled", "cursor"} <= shown(site, "routes")
    assert set(reprior.Result.model_fields) <= shown(site, "result")
    assert {"other_shift", "disk_full"} <= shown(site, "codes")


def test_no_page_loads_anything_from_another_host(site):
    for page in site.rglob("*.html"):
        assert not re.findall(r'<(?:script|link|img)[^>]*="(?:https?:)?//[^>]*', page.read_text(encoding="utf-8"))
