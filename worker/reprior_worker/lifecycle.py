"""Start a worker's threads, and stop them on a signal."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.store import Store
from reprior_worker.consumer import consume
from reprior_worker.notifier import notify_due
from reprior_worker.reaper import Reaper
from reprior_worker.runner import Runner

log = logging.getLogger(__name__)


def run_worker(settings: Settings) -> int:
    """Return the exit status, which is 0 after a signal to stop, and 1 if one of the threads has died."""
    store = Store(settings)
    store.migrate()
    store.blobs.hold_temporary_files()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    runner = Runner(store, stopping)
    reaper = Reaper(store, runner, socket.gethostname())
    reaping = _start_thread(_repeat, reaper.reap, reaper.reap_seconds, stopping)
    threads = [
        reaping,
        _start_thread(_repeat, reaper.sweep, reaper.sweep_seconds, stopping),
        _start_thread(_repeat, lambda: notify_due(store), reaper.reap_seconds, stopping),
        _start_thread(consume, store.queue.app, runner.run_queued_jobs),
    ]
    log.info("The worker has started.", extra={"worker_id": runner.id})
    try:
        while not stopping.is_set() and all(thread.is_alive() for thread in threads):
            runner.keep_warm()
            time.sleep(0.1)
        return 0 if stopping.is_set() else 1
    finally:
        stopping.set()
        runner.close()
        reaping.join(5)  # A heartbeat after the next step would list this worker as live again.
        with suppress(UnavailableError):
            store.workers.retire(runner.id)
        log.info("The worker has stopped.", extra={"worker_id": runner.id})


def _start_thread(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _repeat(step: Callable[[], None], pause_seconds: float, stopping: threading.Event) -> None:
    """Take the step again and again until the worker stops, whether it fails or not."""
    while not stopping.is_set():
        try:
            step()
        except UnavailableError as error:
            log.warning(error.message)
        except Exception:
            log.exception("A routine step failed, and will be tried again.")
        stopping.wait(pause_seconds)
