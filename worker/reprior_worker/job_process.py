"""The child: it loads torch once, then runs each job that its parent assigns. It never opens the database."""

import gc
import logging
import queue
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from reprior.core.children import ParentProcess
from reprior.core.errors import RepriorError
from reprior.core.installs import importing_for
from reprior.core.logs import configure_logging
from reprior.core.settings import Settings


def main() -> int:
    parent = ParentProcess()
    # When memory runs out, Linux should take this process and spare the worker and the API.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    settings = Settings()
    configure_logging(settings)
    try:
        _run_jobs(parent, settings)
    except RepriorError as error:
        logging.getLogger("reprior_worker").error(error.message, extra={"code": error.code})
        return 1


def _run_jobs(parent: ParentProcess, settings: Settings) -> NoReturn:
    # These imports take seconds, so they come after this process has begun to watch for its parent's death.
    with importing_for("A worker"):
        from reprior.store.blobs import Blobs
        from reprior_worker.devices import own_device
        from reprior_worker.execution import execute, warm_up
        from reprior_worker.messages import Assignment, Ready, Report
        from reprior_worker.splits import IDLE_SECONDS, OpenSplits

        warm_up()
    # Otherwise every full collection walks all that was imported, which takes a quarter of a second.
    gc.freeze()

    def send(report: Report) -> None:
        parent.send(report.model_dump_json())

    blobs = Blobs(settings)
    splits = OpenSplits(blobs, settings)
    with own_device(settings) as device:
        settings = settings.model_copy(update={"device": device})
        send(Ready(device=device))
        while True:
            try:
                message = parent.receive(IDLE_SECONDS)
            except queue.Empty:
                splits.close()
            else:
                send(execute(Assignment.model_validate_json(message), blobs, settings, send, splits))


if __name__ == "__main__":
    sys.exit(main())
