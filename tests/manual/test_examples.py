"""The manual's examples.

A page's `bash` blocks run as one script, and then its `python` blocks as one program. Blocks marked `sh` or `py` are
only shown.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from tests.cli.commands import environment
from tests.support.installation import ROOT
from tests.support.servers import find_program

pytestmark = pytest.mark.slow

TARGET = {"fine": 0.3, "worn": 0.5, "broken": 0.2}
LATER = {"fine": 0.5, "worn": 0.2, "broken": 0.3}


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL))


@pytest.fixture
def run(service, tmp_path):
    """Gives what the script printed, and the program's variables. Only the service's port differs from the page."""
    for program in "curl", "jq":
        find_program(program)
    (tmp_path / ".curlrc").write_text("fail-with-body\nnoproxy = 127.0.0.1\n")
    settings = environment(
        CURL_HOME=str(tmp_path), PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )

    def run_page(name):
        text = (ROOT / name).read_text(encoding="utf-8").replace("http://127.0.0.1:8000", service.url)
        command = ["bash", "-euo", "pipefail", "-c", blocks(text, "bash")]
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        variables = {}
        with chdir(tmp_path):
            exec(compile(blocks(text, "python"), name, "exec"), variables)
        return done.stdout, variables

    return run_page


def last_object(printed):
    return json.loads(printed[printed.rindex("{") : printed.rindex("}") + 1])


def test_the_readme(run, tmp_path):
    printed, made = run("README.md")
    assert made["audit"].estimate.target_prior == pytest.approx(LATER, abs=0.1)
    assert last_object(printed) == pytest.approx(TARGET, abs=0.07)
    assert "The class proportions have shifted." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_on_audits(run, tmp_path):
    audit = run("docs/audits.md")[1]["audit"]
    assert audit.estimate.target_prior == pytest.approx(LATER, abs=0.1)
    assert audit.compare("south", "north").change["fine"].direction == "down"
    assert len((tmp_path / "reprior-audit/items-100.csv").read_text().splitlines()) == 101


def test_the_tutorial_and_serving_its_model(run, tmp_path):
    run("docs/tutorial.md")
    june, july, miscalibrated = (
        json.loads((tmp_path / name / "result.json").read_text()) for name in ("june", "july", "miscalibrated")
    )
    assert june["target_prior"] == pytest.approx(TARGET, abs=0.07)
    assert set(june["segments"]) == {"north", "south"}
    assert july["target_prior"] == pytest.approx(LATER, abs=0.07)
    verdicts = [result["diagnosis"]["verdict"] for result in (june, july, miscalibrated)]
    assert verdicts == ["label_shift", "label_shift", "other_shift"]
    assert "temperature" in [column["name"] for column in miscalibrated["diagnosis"]["moved_columns"]]
    audited = json.loads((tmp_path / "miscalibrated/audit.json").read_text())["estimate"]
    assert audited["target_prior"] == pytest.approx(LATER, abs=0.1)

    # This page goes on with the tutorial's files.
    printed, _ = run("docs/serving.md")
    assert '[\n  "broken"\n]' in printed
    assert len(json.loads((tmp_path / "predictions.json").read_text())["labels"]) == 1000
    assert last_object(printed) == pytest.approx(TARGET, abs=0.07)


def test_the_python_page(run):
    _, made = run("docs/python.md")
    for name, truth in {"adapted": TARGET, "job": TARGET, "later": LATER, "again": LATER}.items():
        assert made[name].result.target_prior == pytest.approx(truth, abs=0.07)
    assert made["classifier"].result_.target_prior == pytest.approx(LATER, abs=0.07)


def test_the_page_on_a_model_of_ones_own(run):
    assert run("docs/own-model.md")[1]["adapted"].result.target_prior == pytest.approx(TARGET, abs=0.07)


def test_the_page_on_series(run, tmp_path):
    assert last_object(run("docs/series.md")[0])["direction"] == "down"
    assert "<b>Alert.</b> In 2026-07" in (tmp_path / "machines.html").read_text(encoding="utf-8")
