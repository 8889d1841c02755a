"""Start jobs, follow them, and fetch what they give."""

import time
import uuid
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from reprior.client.answers import FinishedJob, JobInfo
from reprior.client.collection import Id, NamedCollection, id_of
from reprior.core.errors import RepriorError, UnavailableError
from reprior.core.keywords import picked, refusing_unknown
from reprior.core.options import Assumption, JobOptions
from reprior.core.series import Comparison, Every
from reprior.core.terminal import ProgressCallback, progress_bar

if TYPE_CHECKING:
    import polars as pl

POLL_SECONDS = 0.25
ORDER_FIELDS = ("name", "tags", "series", "period", "date_column", "every", "webhook")


class Jobs(NamedCollection[JobInfo]):
    @refusing_unknown("invalid_request")
    def submit(
        self,
        source: Id | None = None,
        target: Id | None = None,
        *,
        sources: Sequence[Id] | None = None,
        dataset: Id | None = None,
        classifier: Id | None = None,
        model: Id | None = None,
        audit: Id | None = None,
        target_labeled: Id | None = None,
        name: str | None = None,
        tags: Sequence[str] | None = None,
        series: str | None = None,
        period: str | None = None,
        date_column: str | None = None,
        every: Every | None = None,
        webhook: str | None = None,
        idempotency_key: str | None = None,
        method: str | None = None,
        estimator: str | None = None,
        assume: Assumption | None = None,
        learner: str | Mapping[str, Any] | None = None,
        ratio: float | None = None,
        beta: float | None = None,
        effort: float | None = None,
        time_budget: float | None = None,
        folds: int | None = None,
        seed: int | None = None,
        target_labeled_sampling: Literal["unknown", "random"] | None = None,
        target_prior: Mapping[str, float] | None = None,
        costs: Mapping[str, Mapping[str, float]] | None = None,
        coverage: float | None = None,
        by: str | None = None,
        reference: bool | None = None,
        keep_inputs: bool | None = None,
        gamma: float | None = None,
        alpha: float | None = None,
        strength: float | None = None,
    ) -> JobInfo:
        """Queue a job, and return at once.

        Parameters
        ----------
        source, target, target_labeled : str or DatasetInfo, optional
        sources : list of the same, optional
            In place of `source`. Each is a domain.
        dataset : str or DatasetInfo, optional
            In place of `source` and `target`: its labelled rows, and the others.
        classifier : str or ClassifierInfo, optional
            Your own, in place of a learner.
        model : str, ModelInfo or NameInfo, optional
            In place of `source`, to estimate again with no training.
        audit : str or AuditInfo, optional
            An audit of the target, to learn from.
        name, tags : optional
            For people. The job's model inherits them.
        series, period : str, optional
            A series that the job joins, and its place there, such as `2026-03`.
        date_column, every : str, optional
            The job takes only the target's rows of its `period`: see `series.add_periods`.
        webhook : str, optional
            An allowed URL that is told when the job ends.
        idempotency_key : str, optional
            The same key and request give the first job again. The other parameters are those of `reprior.adapt`.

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
        fields = picked(
            locals(),
            [
                "source",
                "target",
                "dataset",
                "classifier",
                "model",
                "audit",
                "target_labeled",
                *ORDER_FIELDS,
                *JobOptions.model_fields,
            ],
        )
        body: dict[str, Any] = {name: id_of(value) for name, value in fields.items()}
        body |= {} if sources is None else {"sources": [id_of(each) for each in sources]}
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
