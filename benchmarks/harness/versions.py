"""Run a measurement with the library of another commit."""

import io
import multiprocessing
import subprocess
import sys
import tarfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[2]


def library_at(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit, "reprior"], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def in_new_process(library: Path, measure: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    """A spawned process imports from its parent's path."""
    sys.path.insert(0, str(library))
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(measure, *arguments).result()
    finally:
        sys.path.pop(0)
