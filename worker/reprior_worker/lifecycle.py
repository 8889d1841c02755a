"""Start a worker's threads, and stop them on a signal."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.store import Store
from reprior_worker.consumer import consume
from reprior_worker.notifier import notify_due
from reprior_worker.reaper import Reaper
from reprior_worker.runner import Runner

log = logging.getLogger(__name__)


def run_worker(settings: Settings) -> int:
    """Return the exit status: 0 after a signal to stop."""
    store = Store(settings)
    stopping = threading.Event()
    store.migrate()
    store.blobs.hold_temporary_files()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    runner = Runner(store, stopping)
    reaper = Reaper(store, runner, socket.gethostname())

    def every(seconds: float, step: Callable[[], None]) -> None:
        while not stopping.is_set():
            try:
                step()
            except UnavailableError as error:
                log.warning(error.message)
            except Exception:
                log.exception("A routine step failed, and will be tried again.")
            stopping.wait(seconds)

    threads = [
        threading.Thread(target=consume, args=(store.queue.app, runner.work), daemon=True),
        threading.Thread(target=every, args=(reaper.reap_seconds, reaper.reap), daemon=True),
        threading.Thread(target=every, args=(reaper.sweep_seconds, reaper.sweep), daemon=True),
        threading.Thread(target=every, args=(reaper.reap_seconds, lambda: notify_due(store)), daemon=True),
    ]
    for thread in threads:
        thread.start()
    log.info("The worker has started.", extra={"worker_id": runner.id})
    try:
        while not stopping.is_set() and all(thread.is_alive() for thread in threads):
            runner.keep_warm()
            time.sleep(0.1)
        return 0 if stopping.is_set() else 1
    finally:
        stopping.set()
        runner.close()
        threads[1].join(5)  # A last heartbeat must not follow the retirement.
        with suppress(UnavailableError):
            store.workers.retire(runner.id)
        log.info("The worker has stopped.", extra={"worker_id": runner.id})
