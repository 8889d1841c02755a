"""`reprior worker --check`: a container's health check for a process that has no port."""

import socket
from contextlib import closing
from pathlib import Path

from reprior.core.errors import RepriorError
from reprior.core.settings import Settings
from reprior.store.store import Store


def require_live_worker(data_dir: Path | None) -> None:
    host = socket.gethostname()
    with closing(Store(Settings(data_dir=data_dir) if data_dir else Settings())) as store:
        if not any(worker.host == host for worker in store.workers.live()):
            raise RepriorError("no_worker", f"No worker on {host} has been heard from within a lease.")
