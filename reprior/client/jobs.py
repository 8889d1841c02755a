"""Start jobs, follow them, and fetch what they give."""

import time
import uuid
from typing import TYPE_CHECKING, Any

from reprior.client.answers import FinishedJob, JobInfo
from reprior.client.collection import Collection, Id, id_of
from reprior.core.errors import RepriorError, UnavailableError
from reprior.core.terminal import ProgressCallback, progress_bar

if TYPE_CHECKING:
    import polars as pl

POLL_SECONDS = 0.25


class Jobs(Collection[JobInfo]):
    def submit(
        self, source: Id | None = None, target: Id | None = None, *, idempotency_key: str | None = None, **fields: Any
    ) -> JobInfo:
        """Queue a job. `fields` are those of POST /v1/jobs, such as `model`, `target_prior` and `method`."""
        fields |= {"source": source, "target": target}
        body = {name: id_of(value) for name, value in fields.items() if value is not None}
        return self._ask("POST", self._route, json=body, key=idempotency_key or uuid.uuid4().hex)

    def wait(self, job: Id, progress: bool | ProgressCallback = True, patience: float = 60) -> FinishedJob:
        """Follow a job to its end, and raise if it fails or is cancelled.

        `progress` shows a bar, or is called with a stage and the share that is done. A job outlives a restart of the
        service, so `patience` seconds of outage pass.
        """
        if progress is True:
            with progress_bar() as bar:
                return self.wait(job, bar, patience)
        heard = time.monotonic()
        while True:
            try:
                answer = self.get(job)
            except UnavailableError:
                if time.monotonic() - heard > patience:
                    raise
            else:
                heard = time.monotonic()
                if answer.result:
                    return FinishedJob(**dict(answer))
                if answer.state == "cancelled":
                    raise RepriorError("cancelled", f"Job {answer.id} was cancelled.")
                if answer.state == "failed" and answer.error:
                    raise RepriorError(answer.error.code, answer.error.message)
                if progress:
                    warnings = " ".join(warning.message for warning in answer.warnings)
                    progress(warnings or answer.progress.stage, answer.progress.fraction)
            time.sleep(POLL_SECONDS)

    def cancel(self, job: Id) -> JobInfo:
        return self._ask("POST", self._at(job, "/cancel"), repeatable=True)

    def report(self, job: Id) -> str:
        """One self-contained HTML page."""
        return self._transport.send("GET", self._at(job, "/report")).text

    def predictions(self, job: Id) -> "pl.DataFrame":
        """The target's rows in order: `id`, `predicted_label`, `p_<class>`…, `pseudo_label`, `pseudo_weight`."""
        return self._frame(self._at(job, "/predictions"))

    def weights(self, job: Id) -> "pl.DataFrame":
        """The source's rows in order: `id`, `weight`."""
        return self._frame(self._at(job, "/weights"))

    def _frame(self, route: str) -> "pl.DataFrame":
        import polars as pl

        return pl.read_parquet(self._transport.send("GET", route, params={"format": "parquet"}).content)
