"""Start jobs, follow them, and fetch what they give."""

import time
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from reprior.client.answers import FinishedJob, JobInfo
from reprior.client.collection import Id, NamedCollection, id_of
from reprior.core.errors import RepriorError, UnavailableError
from reprior.core.keywords import takes_fields, without_nones
from reprior.core.options import JobOptions
from reprior.core.orders import Order
from reprior.core.series import Comparison
from reprior.core.terminal import ProgressCallback, progress_bar

if TYPE_CHECKING:
    import polars as pl

POLL_SECONDS = 0.25


class Jobs(NamedCollection[JobInfo]):
    @takes_fields(Order, JobOptions, code="invalid_request")
    def submit(
        self, source: Id | None = None, target: Id | None = None, *, idempotency_key: str | None = None, **fields: Any
    ) -> JobInfo:
        """Queue a job, and return at once. An object that the client gave works in place of its id.

        Parameters
        ----------
        source, target : str or DatasetInfo, optional
            The labelled rows, and the rows to adapt to.
        idempotency_key : str, optional
            The same key and request give the first job again.

        Returns
        -------
        JobInfo

        Examples
        --------
        >>> source = client.datasets.upload((X, y))
        >>> job = client.jobs.submit(source, target_prior={"sick": 0.5, "well": 0.5}, learner="linear")
        >>> client.jobs.wait(job, progress=False).result.importance_weights["sick"]
        10.0
        """
        body = job_body({"source": source, "target": target, **fields})
        return self._ask("POST", self._route, json=body, key=idempotency_key or uuid.uuid4().hex)

    def wait(self, job: Id, progress: bool | ProgressCallback = True, patience: float = 60) -> FinishedJob:
        """Follow a job to its end.

        Parameters
        ----------
        job : str or JobInfo
        progress : bool or callable
            Show a bar, or call this with a stage and the share that is done.
        patience : float
            The seconds of outage to sit out, since a job outlives a restart of the service.

        Returns
        -------
        FinishedJob

        Raises
        ------
        RepriorError
            If the job fails or is cancelled.
        """
        if progress is True:
            with progress_bar() as bar:
                return self.wait(job, bar, patience)
        last_answered = time.monotonic()
        while True:
            try:
                answer = self.get(job)
            except UnavailableError:
                if time.monotonic() - last_answered > patience:
                    raise
            else:
                last_answered = time.monotonic()
                if answer.result:
                    return FinishedJob(**dict(answer))
                _raise_if_ended(answer)
                if progress:
                    warnings = " ".join(warning.message for warning in answer.warnings)
                    progress(warnings or answer.progress.stage, answer.progress.fraction)
            time.sleep(POLL_SECONDS)

    def cancel(self, job: Id) -> JobInfo:
        """Stop a queued or running job, and return it."""
        return self._ask("POST", self._at(job, "/cancel"), repeatable=True)

    def compare(self, job: Id, other: Id) -> Comparison:
        """This job's target less the other's, as `reprior.compare` gives it."""
        return self._transport.ask(Comparison, "GET", self._at(job, "/compare"), params={"with": id_of(other)})

    def report(self, job: Id) -> str:
        """One self-contained HTML page."""
        return self._transport.send("GET", self._at(job, "/report")).text

    def predictions(self, job: Id) -> "pl.DataFrame":
        """The target's rows: `id`, `predicted_label`, `p_<class>`…, `pseudo_label`, `pseudo_weight`, `novelty`."""
        return self._frame(self._at(job, "/predictions"))

    def weights(self, job: Id) -> "pl.DataFrame":
        """The source's rows in order: `id`, `weight`."""
        return self._frame(self._at(job, "/weights"))

    def _frame(self, route: str) -> "pl.DataFrame":
        import polars as pl

        return pl.read_parquet(self._transport.send("GET", route, params={"format": "parquet"}).content)


def job_body(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The request for a job, with ids in place of the client's objects."""
    body: dict[str, Any] = {name: id_of(value) for name, value in without_nones(fields).items()}
    if "sources" in body:
        body["sources"] = [id_of(source) for source in body["sources"]]
    return body


def _raise_if_ended(job: JobInfo) -> None:
    if job.state == "cancelled":
        raise RepriorError("cancelled", f"Job {job.id} was cancelled.")
    if job.state == "failed" and job.error:
        raise RepriorError(job.error.code, job.error.message)
