"""`reprior demo`: the whole service, on the handwritten digits that come with scikit-learn."""

import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from reprior.cli.display import show_result, show_warnings
from reprior.cli.processes import Children, first_ended, require_free_port, running
from reprior.client import Client
from reprior.core.errors import RepriorError
from reprior.core.settings import Settings
from reprior.core.terminal import print_message, progress_bar

HOST = "127.0.0.1"
# Rows of each digit, from 0 to 9. What is rare in the source is common in the target.
SOURCE_ROWS = [150, 10] * 5
TARGET_ROWS = [24, 160] * 5


def run_demo(report_path: Path | None) -> None:
    with TemporaryDirectory(prefix="reprior-demo-") as scratch:
        folder = Path(scratch)
        port = require_free_port(HOST, 0)
        url = f"http://{HOST}:{port}"
        log = folder / "log"
        print_message(f"Starting the API and a worker at {url}, in a temporary folder.")
        with (
            log.open("wb") as file,
            running(HOST, port, _environment(folder), file) as children,
            Client(url, "") as client,
        ):
            source, target = write_digits(folder)
            print_message(f"The source has {sum(SOURCE_ROWS)} labelled digits, mostly even ones.")
            print_message(
                f"The target has {sum(TARGET_ROWS)} others, mostly odd ones. Its labels only score the result."
            )
            print_message("Adapting with the default options.")
            with progress_bar() as bar:

                def report(stage: str, fraction: float) -> None:
                    _require_alive(children, log)
                    bar(stage, fraction)

                while not _answers(url):
                    report("starting the service", 0)
                    time.sleep(0.2)
                job = client.adapt(source, target, progress=report)
            show_result(job.result)
            show_warnings(job.result.warnings)
            if report_path:
                report_path.write_text(client.jobs.report(job), encoding="utf-8")
                print_message(
                    f"The report is in {report_path}. For your own files: `reprior serve`, and open its page."
                )


def write_digits(folder: Path) -> tuple[Path, Path]:
    """A source and a target that share no picture."""
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    digits = [order[y[order] == digit] for digit in range(10)]
    source = np.concatenate([rows[:count] for rows, count in zip(digits, SOURCE_ROWS, strict=True)])
    target = np.concatenate([rows[-count:] for rows, count in zip(digits, TARGET_ROWS, strict=True)])
    np.savez(folder / "source.npz", x=x[source], y=y[source])
    np.savez(folder / "target.npz", x=x[target], y=y[target])
    return folder / "source.npz", folder / "target.npz"


def _environment(folder: Path) -> dict[str, str]:
    """The user's settings may point at a real database, which a demo must not touch."""
    others = {name: value for name, value in os.environ.items() if not name.upper().startswith("REPRIOR_")}
    return others | {"REPRIOR_DATA_DIR": str(folder / "data"), "REPRIOR_DEVICE": Settings().device}


def _answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", trust_env=False).is_success
    return False


def _require_alive(children: Children, log: Path) -> None:
    if ended := first_ended(children):
        for line in log.read_text(errors="replace").splitlines()[-30:]:
            print_message(line)
        raise RepriorError("process_ended", f"The {ended} ended. The last lines of the log are above.")
