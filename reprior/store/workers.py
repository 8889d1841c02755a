"""Which workers are alive, and on what devices."""

from sqlalchemy import exists, select

from reprior.core.settings import Settings
from reprior.store.database import Database
from reprior.store.records import WorkerRecord
from reprior.store.tables import jobs, workers

LEASES_UNTIL_FORGOTTEN = 100


class Workers:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def live(self) -> list[WorkerRecord]:
        """The workers that have reported within one lease. They serve every workspace, so this names no job."""
        busy = exists().where(jobs.c.state == "running", jobs.c.worker_id == workers.c.id).label("busy")
        recent = workers.c.seen_at > self._database.now - self._settings.lease_seconds
        rows = self._database.run(select(workers, busy).where(recent).order_by(workers.c.id))
        return [WorkerRecord(**row) for row in rows]

    def any_live(self) -> bool:
        return bool(self.live())

    def beat(self, worker_id: str, host: str, device: str) -> None:
        """Record a worker's heartbeat."""
        now = self._database.now
        update = workers.update().filter_by(id=worker_id).values(seen_at=now, device=device)
        if not self._database.run(update.returning(workers.c.id)):
            insert = workers.insert().values(id=worker_id, host=host, device=device, started_at=now, seen_at=now)
            self._database.run(insert)

    def retire(self, worker_id: str) -> None:
        self._database.run(workers.delete().filter_by(id=worker_id))

    def forget_dead(self) -> None:
        long_ago = self._database.now - LEASES_UNTIL_FORGOTTEN * self._settings.lease_seconds
        self._database.run(workers.delete().where(workers.c.seen_at < long_ago))
