"""Install Reprior away from the checkout."""

import subprocess
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def install(folder, arguments, cwd):
    """`pip install` into a new environment that borrows this one's dependencies. Returns its bin folder."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    # A folder named in a .pth file does not have its own .pth files read, so the editable checkout stays hidden.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin/python"
    flags = ["--no-index", "--no-build-isolation", "--no-compile", "--quiet"]
    subprocess.run([python, "-m", "pip", "install", *flags, *arguments], cwd=cwd, check=True)
    home = subprocess.check_output([python, "-P", "-c", "import reprior; print(reprior.__file__)"], text=True)
    assert Path(home.strip()).is_relative_to(packages)
    return folder / "bin"
