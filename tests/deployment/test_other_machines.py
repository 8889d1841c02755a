"""Machines that lack something. Other systems are imitated by taking away what they do not have."""

import subprocess
import sys
import tomllib

import pytest

from reprior.core.children import module_command
from tests.cli.commands import environment
from tests.support.installation import ROOT
from tests.support.waiting import free_port

ADAPT = """
import numpy as np, reprior
x, y = np.repeat([[0.0, 1], [5, 2]], 40, axis=0) + np.random.default_rng(0).normal(size=(80, 2)), np.repeat([0, 1], 40)
"""


def run_without(modules, script, cwd, error="ModuleNotFoundError(name=name)"):
    lacking = f"""
import importlib.abc, sys
class Lacking(importlib.abc.MetaPathFinder):
    def find_spec(self, name, *rest):
        if name in {modules!r}:
            raise {error}
sys.meta_path.insert(0, Lacking())
"""
    done = subprocess.run(
        [sys.executable, "-c", lacking + script], cwd=cwd, env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_library_needs_no_unix_signals_and_no_openmp(tmp_path):
    script = f"""
import os, signal, torch
for name in "SIGHUP", "SIGALRM", "SIGKILL", "setitimer":
    delattr(signal, name)
del os.killpg
import reprior.cli.processes, reprior.client, reprior_service.prediction.confined
{ADAPT}
np.savez_compressed("source.npz", x=x, y=y)
adapted = reprior.adapt("source.npz", x[20:], effort=0.1, folds=2)
print([warning.code for warning in adapted.result.warnings], adapted.model.predict([[5, 2]]).labels)
"""
    printed = run_without(["lightgbm"], script, tmp_path, "OSError('Library not loaded: libomp.dylib')")
    assert "no_lightgbm" in printed and "['1']" in printed


@pytest.mark.slow
def test_the_light_install_has_the_client_estimates_models_and_the_api(tmp_path):
    script = f"""{ADAPT}
from fastapi.testclient import TestClient
from reprior.core.settings import Settings
from reprior_service.app import create_app
reprior.Client, reprior.load({str(ROOT / "tests/formats/1/model.zip")!r}).check()
logits = 5 * (x[:, 0] - 2.5)
print(round(reprior.estimate(logits, y, logits[30:], score_type="logit", positive_class=1).target_prior["1"], 1))
api = TestClient(create_app(Settings()), "http://localhost")
print(api.post("/v1/datasets", files={{"file": b"a,label\\n1.5,b\\n2.5,c"}}).status_code)
try:
    reprior.adapt(x, x, labels=y)
except reprior.UnavailableError as error:
    print(error.code)
"""
    heavy = ["torch", "lightgbm", "sklearn", "pandas", "pyarrow", "transformers", "onnxscript"]
    assert run_without(heavy, script, tmp_path).split() == ["0.8", "201", "not_installed"]


def requirements_of(folder):
    """Those of the project in the folder, with all its extras."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    requirements = set(project["dependencies"])
    for extra in project["optional-dependencies"].values():
        requirements.update(extra)
    return {requirement.replace("[standard]", "") for requirement in requirements}


def test_the_light_install_asks_for_the_same_versions():
    assert requirements_of(ROOT / "light") < requirements_of(ROOT)


@pytest.mark.slow
@pytest.mark.parametrize("package", ["reprior_service", "reprior_worker"])
@pytest.mark.parametrize("fault", ["folder", "driver", "server"])
def test_a_start_that_cannot_work_says_why_in_one_line(tmp_path, package, fault):
    (tmp_path / "psycopg.py").write_text("raise ModuleNotFoundError(name='psycopg')")
    database = {"REPRIOR_DATABASE_URL": f"postgresql://me:secret@127.0.0.1:{free_port()}/db"}
    settings, cause = {
        # Root may write anywhere, but not below a file.
        "folder": ({"REPRIOR_DATA_DIR": str(tmp_path / "psycopg.py/data")}, "Cannot write to the folder"),
        "driver": (database | {"PYTHONPATH": str(tmp_path)}, "extra `postgres`"),
        "server": (database, "does not answer"),
    }[fault]
    done = subprocess.run(
        module_command(package), cwd=tmp_path, env=environment(**settings), capture_output=True, text=True
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode != 0
    assert cause in line
    assert "secret" not in line
