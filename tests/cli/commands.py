"""Run `reprior` as a user does."""

import io
import os
import subprocess
import sys
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import httpx
import numpy as np
import polars as pl
import psutil
import pytest

from reprior.cli.main import main

REPRIOR = str(Path(sys.executable).with_name("reprior"))
QUICK = ["--method", "als", "--learner", "linear", "--set", "effort=0.05"]


def environment(**settings):
    return {name: value for name, value in os.environ.items() if not name.startswith("REPRIOR_")} | settings


def reprior(*arguments, cwd=".", **settings):
    """In this process, which saves importing everything again. A traceback would be an exception here."""
    command = ["reprior", *map(str, arguments)]
    (out, err) = (io.TextIOWrapper(io.BytesIO()) for _ in range(2))
    with (
        chdir(cwd),
        patch.dict(os.environ, environment(**settings), clear=True),
        patch.multiple(sys, argv=command, stdout=out, stderr=err, excepthook=sys.excepthook),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(
        command, ended.value.code, *(file.detach().getvalue().decode() for file in (out, err))
    )


def reprior_process(*arguments, cwd, **settings):
    """For the commands that replace their process or take over its signals."""
    command = [REPRIOR, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment(**settings), capture_output=True, text=True, timeout=600)


@contextmanager
def started(command, log, cwd=None, **settings):
    with log.open("ab") as file:
        process = psutil.Popen(
            list(map(str, command)), cwd=cwd, env=environment(**settings), stdout=file, stderr=file, process_group=0
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/readyz", trust_env=False).is_success
    return False


def write_pets(folder):
    """Two classes far apart: 3 to 1 in the source, 1 to 4 in the target. One id looks like a formula."""
    rng = np.random.default_rng(0)
    for name, cats, dogs in ("source", 150, 50), ("target", 40, 160):
        is_dog = np.arange(cats + dogs) >= cats
        frame = pl.DataFrame(
            {
                "tag": ["=1+1", *(f"{name}-{row}" for row in range(1, len(is_dog)))],
                "size": rng.normal(10 * is_dog).round(3),
                "age": rng.normal(size=len(is_dog)).round(3),
                "pet": np.where(is_dog, "dog", "cat"),
            }
        )
        frame.write_csv(folder / f"{name}.csv")
    return folder / "source.csv", folder / "target.csv"
