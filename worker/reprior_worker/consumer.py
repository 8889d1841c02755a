"""The Celery worker. Its one thread supervises a child, since a forked pool can have neither children nor CUDA.

While a job runs, that thread takes no message that an idle worker could act on.
"""

import logging
from collections.abc import Callable

from celery import Celery
from celery.worker.consumer import Consumer
from kombu import Connection

from reprior.store.queue import TASK

log = logging.getLogger(__name__)


class EagerConsumer(Consumer):
    def ensure_connected(self, conn: Connection) -> Connection:
        """Celery's own retries slow to one in 32 seconds, and jobs would wait that long for a broker that is back."""
        return conn.ensure_connection(_report, max_retries=None, interval_start=1, interval_step=1, interval_max=2)


def _report(error: Exception, interval: float) -> None:
    log.warning("The broker does not answer: %r", error)


def consume(app: Celery, work: Callable[[str], None]) -> None:
    @app.task(name=TASK, shared=False)
    def run_job(job_id: str) -> None:
        work(job_id)

    app.set_default()
    app.WorkController(
        pool_cls="solo",
        concurrency=1,
        consumer_cls=EagerConsumer,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
