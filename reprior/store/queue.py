"""The broker, which only wakes workers. The job table is the truth, so a lost or repeated message does no harm."""

import logging
import sqlite3
from contextlib import closing
from typing import Any
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from kombu import Connection
from kombu.transport import sqlalchemy as sqlite_transport

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.store.database import BUSY_SECONDS, use_write_ahead_log

log = logging.getLogger(__name__)
TASK = "reprior.run_job"
QUEUE = "reprior"
# This cannot be one of the transport's options, since those go to create_engine, which would refuse it.
sqlite_transport.Transport.polling_interval = 0.1
SQLITE_OPTIONS = {"max_retries": 0, "max_overflow": -1, "connect_args": {"timeout": BUSY_SECONDS}}
REDIS_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5, "socket_keepalive": True}


class IsolatedCelery(Celery):
    """Celery would let another program's CELERY_BROKER_URL or CELERY_RESULT_BACKEND override ours."""

    def __init__(self, url: str) -> None:
        super().__init__("reprior", broker=url, backend="disabled", loader="app", set_as_current=False, fixups=[])
        self._url = url

    def connection_for_read(self, url: str | None = None, **options: Any) -> Connection:
        return super().connection_for_read(self._url, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Connection:
        return super().connection_for_write(self._url, **options)


def _with_certificate_checks(url: str) -> str:
    """By default Celery accepts any certificate. A URL that sets `ssl_cert_reqs` itself is respected."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(query))
    is_checked = "none" not in options["ssl_cert_reqs"].lower()
    options.setdefault("ssl_check_hostname", str(is_checked))
    return f"{address}?{urlencode(options)}"


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._file = None if settings.broker_url else settings.data_dir.resolve() / "queue.db"
        url = settings.broker_url or f"sqla+sqlite:///{self._file}"
        self.app = IsolatedCelery(_with_certificate_checks(url))
        self.app.conf.update(
            broker_transport_options=SQLITE_OPTIONS if url.startswith("sqla") else REDIS_OPTIONS,
            accept_content=["json"],
            task_serializer="json",
            task_default_queue=QUEUE,
            task_ignore_result=True,
            # 0 is no limit. With a limit, an acknowledgement lost in an outage would stop the worker for good.
            worker_prefetch_multiplier=0,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_connection_retry_on_startup=True,
        )

    def prepare(self) -> None:
        """The SQLite transport makes its tables on first use, which two processes cannot do at once."""
        if self._file:
            use_write_ahead_log(self._file)
            self.check()

    def send(self, job_id: str) -> bool:
        """Wake a worker. This never raises, since the job is already committed and an idle worker sends it again."""
        try:
            with self.app.connection_for_write() as connection:
                self.app.send_task(TASK, [job_id], connection=connection, retry=False, ignore_result=True)
        except Exception as error:  # Each transport has its own errors.
            log.warning("The broker took no message: %r", error, extra={"job_id": job_id})
            return False
        return True

    def check(self) -> None:
        try:
            with self.app.connection_for_write() as connection:
                connection.default_channel.queue_declare(QUEUE)
        except Exception as error:
            log.warning("The broker failed: %r", error)
            raise UnavailableError("broker_unavailable", "The broker does not answer. Jobs wait for it.") from error

    def prune(self) -> None:
        """The SQLite transport keeps every message that it has delivered."""
        if self._file:
            with closing(sqlite3.connect(self._file, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
                connection.execute("DELETE FROM kombu_message WHERE NOT visible")

    def close(self) -> None:
        self.app.close()
