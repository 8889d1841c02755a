"""The Celery worker, which has one thread.

A process of Celery's forked pool could neither start a child nor use CUDA, so this thread supervises a child of our
own. While it does, it takes no message that an idle worker could act on.
"""

import logging
from collections.abc import Callable

from celery import Celery
from celery.worker.consumer import Consumer
from kombu import Connection

from reprior.store.queue import TASK

log = logging.getLogger(__name__)


class QuicklyReconnectingConsumer(Consumer):
    """Celery's own retries slow to one in 32 seconds, and jobs would wait that long for a broker that is back."""

    def ensure_connected(self, conn: Connection) -> Connection:
        return conn.ensure_connection(_log_outage, max_retries=None, interval_start=1, interval_step=1, interval_max=2)


def _log_outage(error: Exception, interval: float) -> None:
    log.warning("The broker does not answer: %r", error)


def consume(app: Celery, run_queued_jobs: Callable[[], None]) -> None:
    """Call `run_queued_jobs` for each message. A message only wakes the worker, whichever job it names."""

    @app.task(name=TASK, shared=False)
    def wake(job_id: str) -> None:
        run_queued_jobs()

    app.set_default()
    app.WorkController(
        pool_cls="solo",
        concurrency=1,
        consumer_cls=QuicklyReconnectingConsumer,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
