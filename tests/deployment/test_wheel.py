import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest

from reprior.cli.demo import SOURCE_ROWS, TARGET_ROWS, write_digits
from tests.cli.commands import environment
from tests.support.installation import ROOT

PACKAGES = [ROOT / "reprior", ROOT / "service/reprior_service", ROOT / "worker/reprior_worker"]


def build_wheel(project, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=project, check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def files_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name and "__pycache__" not in name}


def install(wheel, folder):
    """Install into a new environment that borrows this one's dependencies. Returns its bin folder."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    # A folder named in a .pth file does not have its own .pth files read, so the editable checkout stays hidden.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "-q", wheel], check=True)
    home = subprocess.check_output([python, "-P", "-c", "import reprior; print(reprior.__file__)"], text=True)
    assert Path(home.strip()).is_relative_to(packages)
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(ROOT, tmp_path_factory.mktemp("dist"))


@pytest.mark.slow
def test_both_wheels_hold_every_file_of_the_three_packages_and_no_other(wheel, tmp_path):
    expected = {
        path.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert files_of(wheel) == expected
    assert files_of(build_wheel(ROOT / "light", tmp_path)) == expected


@pytest.mark.slow
def test_the_demo_runs_from_a_built_wheel(wheel, tmp_path):
    programs = install(wheel, tmp_path / "venv")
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
