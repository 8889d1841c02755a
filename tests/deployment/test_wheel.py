import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from reprior.cli.demo import SOURCE_ROWS, TARGET_ROWS, write_digits
from tests.cli.commands import environment
from tests.deployment.installing import ROOT, install


@pytest.mark.slow
def test_the_demo_runs_from_a_built_wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT], check=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    programs = install(tmp_path / "venv", ["--no-deps", wheel], tmp_path)  # The images' tests resolve the dependencies.
    with zipfile.ZipFile(wheel) as archive:
        packages = {name.split("/")[0] for name in archive.namelist() if ".dist-info/" not in name}
    assert packages == {"reprior", "reprior_service", "reprior_worker"}
    home = tmp_path / "home"
    home.mkdir()
    # The demo must keep away from the user's own installation, and clean up after itself.
    settings = environment(TMPDIR=str(home), REPRIOR_DATABASE_URL=f"sqlite:///{home}/real.db", REPRIOR_API_KEYS="a:b")
    done = subprocess.run(
        [programs / "reprior", "demo"], cwd=home, env=settings, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr

    rows = re.findall(r"^\s*\d\s+[\d.]+%\s+([\d.]+)%\s+([\d.]+)%", done.stdout, re.MULTILINE)
    true, estimated = np.array(rows, float).T / 100
    np.testing.assert_allclose(true, np.divide(TARGET_ROWS, sum(TARGET_ROWS)), atol=1e-4)
    assert np.abs(estimated - true).sum() / 2 < 0.2  # The source's own proportions are 0.81 away.
    before, after = map(float, re.search(r"([\d.]+)% before adaptation and ([\d.]+)% after", done.stdout).groups())
    assert after > before + 2
    assert not [*home.glob("real.db*"), *home.glob("reprior-*")]


def test_the_demos_source_and_target_share_no_picture(tmp_path):
    source, target = (np.load(path) for path in write_digits(tmp_path))
    assert np.bincount(source["y"]).tolist() == SOURCE_ROWS and np.bincount(target["y"]).tolist() == TARGET_ROWS
    assert not {row.tobytes() for row in source["x"]} & {row.tobytes() for row in target["x"]}
