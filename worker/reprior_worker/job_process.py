"""The child: it loads torch once, then runs each job that its parent assigns. It never opens the database."""

import logging
import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path


def main() -> int:
    # Ctrl-C reaches the whole group, and it is for the parent to decide what follows.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # When memory runs out, Linux should take this process and spare the worker and the API.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # What libraries print must not mix with the reports.
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    assignments: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(assignments,), daemon=True).start()

    # These imports take seconds, during which the parent may die.
    from reprior.core.errors import RepriorError
    from reprior.core.installs import importing_for
    from reprior.core.logs import configure_logging
    from reprior.core.settings import Settings
    from reprior.store.blobs import Blobs
    from reprior_worker.messages import Assignment, Message, Ready

    def tell(report: Message) -> None:
        channel.write(report.model_dump_json().encode() + b"\n")
        channel.flush()

    settings = Settings()
    configure_logging(settings)
    try:
        with importing_for("A worker"):
            from reprior_worker.devices import own_device
            from reprior_worker.execution import execute, warm_up

        blobs = Blobs(settings)
        with own_device(settings) as device:
            settings = settings.model_copy(update={"device": device})
            warm_up()
            tell(Ready(device=device))
            while True:
                tell(execute(Assignment.model_validate_json(assignments.get()), blobs, settings, tell))
    except RepriorError as error:
        logging.getLogger("reprior_worker").error(error.message, extra={"code": error.code})
        return 1


def _listen(assignments: queue.Queue[bytes]) -> None:
    """The pipe closes when the parent dies, however it dies."""
    with os.fdopen(os.dup(0), "rb") as lines:
        for line in lines:
            assignments.put(line)
    os._exit(0)


if __name__ == "__main__":
    sys.exit(main())
