"""One installation's database, files and queue."""

from collections.abc import Callable

from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.store.attempts import Attempts
from reprior.store.audits import Audits
from reprior.store.blobs import Blobs
from reprior.store.classifiers import Classifiers
from reprior.store.collection import Collection
from reprior.store.database import Database
from reprior.store.datasets import Datasets
from reprior.store.jobs import Jobs
from reprior.store.models import Models
from reprior.store.names import Names
from reprior.store.queue import Queue
from reprior.store.series import AllSeries
from reprior.store.streams import Streams
from reprior.store.webhooks import Webhooks
from reprior.store.workers import Workers


class Store:
    """Safe to share between threads. Every call blocks, and raises UnavailableError when a server or the disk fails.

    Another workspace's object raises NotFoundError, just as a missing one does.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.blobs = Blobs(settings, create=True)
        self.database = Database(settings, self.blobs.data_folder)
        self.queue = Queue(settings)
        self.series = AllSeries(self.database)
        self.names = Names(self.database)
        self.attempts = Attempts(self.database, self.queue, self.series, settings)
        self.webhooks = Webhooks(self.database, settings)
        self.workers = Workers(self.database, settings)

        self.datasets = Datasets(self.database, self.blobs)
        self.classifiers = Classifiers(self.database, self.blobs)
        self.jobs = Jobs(self.database, self.blobs, self.queue, self.series, settings)
        # Models come after jobs. Publishing hands a model's folder from its job's record to its own, and the sweep for
        # orphans would miss the folder in both if it read them in the other order.
        self.models = Models(self.database, self.blobs)
        self.audits = Audits(self.database, self.blobs, self.series)
        self.streams = Streams(self.database, self.blobs)

    @property
    def collections(self) -> list[Collection]:
        """The collections above, in their order. Retention, verification and the sweep for orphans go through them."""
        return [part for part in vars(self).values() if isinstance(part, Collection)]

    def migrate(self) -> None:
        """Bring the database up to date at a start. Any number of processes may do so at the same time."""
        self.database.require_reachable()
        with self.database.transaction(lock="migrations") as connection:
            self.database.upgrade(connection)
            self.queue.prepare()
        self.blobs.sweep_scratch()

    def readiness(self) -> dict[str, str | None]:
        """What is wrong with each of `database`, `broker` and `storage`, or None where nothing is."""
        checks = {"database": self.database.check, "broker": self.queue.check, "storage": self.blobs.check}
        return {name: _fault(check) for name, check in checks.items()}

    def close(self) -> None:
        self.queue.close()
        self.database.close()


def _fault(check: Callable[[], None]) -> str | None:
    try:
        check()
    except UnavailableError as error:
        return error.message
    return None
