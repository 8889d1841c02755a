import io
import time
from collections.abc import AsyncIterator
from typing import Annotated, Literal

import anyio
from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from reprior.core.answers import Page
from reprior.core.errors import InvalidInputError, RepriorError
from reprior.core.options import JobOptions
from reprior.io.export import write_csv
from reprior.io.joining import joined_summary
from reprior.io.splitting import split_summary
from reprior.pipeline.checks import check_audit, check_job, check_one_dataset, check_one_source
from reprior.report import CONTENT_SECURITY_POLICY, render_report
from reprior.store import JobRecord, Order, Store
from reprior.store.datasets import by_domain
from reprior.store.records import LIVE_STATES, JobState, Output
from reprior.store.webhooks import require_allowed
from reprior_service import examples
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import MEDIA_TYPES, describe_download, download
from reprior_service.examples import JobId, answers
from reprior_service.views import MAX_KEY_LENGTH, Cursor, Job, Limit

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])
Format = Annotated[Literal["csv", "parquet"], Query(description="CSV guards against formulas. Parquet is verbatim.")]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=MAX_KEY_LENGTH, description="The same key and body give the first job again."),
]
EXAMPLE = {"source": examples.SOURCE_ID, "target": examples.TARGET_ID}
EVENTS = "".join(f"data: {job.model_dump_json()}\n\n" for job in (examples.QUEUED, examples.SUCCEEDED))
PREDICTIONS = "id,predicted_label,p_cat,p_dog,pseudo_label,pseudo_weight,novelty\n0,dog,0.02,0.98,dog,1.1,0.1\n"
WEIGHTS = "id,weight\n0,0.4\n1,2.8\n"
REPORT = "<!doctype html><html>…</html>"
POLL_SECONDS = 0.1
KEEP_ALIVE_SECONDS = 15


class JobRequest(JobOptions, Order, frozen=True, extra="forbid"):
    pass


@router.post(
    "",
    status_code=202,
    responses=answers(examples.QUEUED, 202),
    openapi_extra=describe_body(json=JobRequest, example=EXAMPLE),
)
async def create_job(
    request: Request, response: Response, context: Context, workspace: Workspace, idempotency_key: IdempotencyKey = None
) -> Job:
    """Adapt a model from a `source`, several `sources` or a `model`, to a `target` or a `target_prior`.

    One `dataset` can be both source and target, and your own `classifier` can take the place of our learners.

    What can be known to be wrong now is a 422.
    """
    order = await read_json(request, JobRequest)
    job = await to_thread.run_sync(_submit, context.store, workspace, order, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    request.state.job_id = job.id
    return job


@router.get("", responses=answers([examples.QUEUED]))
def list_jobs(
    context: Context, workspace: Workspace, limit: Limit = 100, cursor: Cursor = None, state: JobState | None = None
) -> Page[Job]:
    """Newest first."""
    page, has_workers = context.store.jobs.list(workspace, limit, cursor, state=state), context.store.workers.live()
    return Page(items=[Job.of(job, bool(has_workers)) for job in page.items], next_cursor=page.next_cursor)


@router.get("/{job_id}", responses=answers(examples.SUCCEEDED))
def get_job(job_id: JobId, context: Context, workspace: Workspace) -> Job:
    """Its progress, and at the end its result or its error."""
    return _view(context.store, context.store.jobs.get(workspace, job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: JobId, context: Context, workspace: Workspace) -> None:
    """This also stops the work. The job's model stays. A 409 while the job has an audit."""
    context.store.jobs.delete(workspace, job_id)


@router.post("/{job_id}/cancel", responses=answers(examples.CANCELLED))
def cancel_job(job_id: JobId, context: Context, workspace: Workspace) -> Job:
    """A 409 once the job has succeeded or failed."""
    return _view(context.store, context.store.jobs.cancel(workspace, job_id))


@router.get("/{job_id}/events", **describe_download("events", example=EVENTS))
def follow_job(job_id: JobId, context: Context, workspace: Workspace) -> Response:
    """Server-sent events. Each one's data is the job: now, and after each change. The stream ends with the job."""

    async def events(job: Job) -> AsyncIterator[str]:
        sent, sent_at = None, 0.0
        while True:
            if job != sent or time.monotonic() - sent_at > KEEP_ALIVE_SECONDS:
                yield ": waiting\n\n" if job == sent else f"data: {job.model_dump_json()}\n\n"
                sent, sent_at = job, time.monotonic()
            if job.state not in LIVE_STATES:
                return
            await anyio.sleep(POLL_SECONDS)
            try:
                job = await to_thread.run_sync(get_job, job_id, context, workspace)
            except RepriorError:  # Deleted, or the database is away. The client's next request is told which.
                return

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(get_job(job_id, context, workspace)), 200, headers, MEDIA_TYPES["events"])


@router.get("/{job_id}/predictions", **describe_download("csv", "parquet", example=PREDICTIONS))
def download_predictions(job_id: JobId, context: Context, workspace: Workspace, format: Format = "csv") -> Response:
    """The target's rows in order: `id`, `predicted_label`, `p_<class>`…, `pseudo_label`, `pseudo_weight`, `novelty`.

    With `coverage`, also `prediction_set`, a JSON list.
    """
    return _output(context.store, context.store.jobs.get(workspace, job_id), "predictions", format)


@router.get("/{job_id}/weights", **describe_download("csv", "parquet", example=WEIGHTS))
def download_weights(job_id: JobId, context: Context, workspace: Workspace, format: Format = "csv") -> Response:
    """The source's rows in order: `id`, `weight`. Use them to train a model of your own."""
    return _output(context.store, context.store.jobs.get(workspace, job_id), "weights", format)


@router.get("/{job_id}/report", response_class=HTMLResponse, responses=answers(REPORT, media_type="text/html"))
def get_report(job_id: JobId, context: Context, workspace: Workspace) -> Response:
    """The result in words and plots, as one page that loads nothing and runs no script."""
    job = context.store.jobs.get(workspace, job_id)
    policy = f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'self'; sandbox"
    audits = context.store.audits.list(workspace, job=job.id).items
    fullest = max((audit.state for audit in audits), key=lambda state: state.labeled, default=None)
    page = render_report(job.require_result("a report"), job.options, fullest.estimate if fullest else None)
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


def _submit(store: Store, workspace: str, order: JobRequest, idempotency_key: str | None) -> Job:
    if earlier := store.jobs.repeated(workspace, order, order, idempotency_key):
        return _view(store, earlier)
    source, target, labeled = (
        None if name is None else store.datasets.get(workspace, name).summary
        for name in (order.source, order.target, order.target_labeled)
    )
    if order.sources:
        check_one_source(source)
        parts = by_domain([store.datasets.get(workspace, name) for name in order.sources])
        source = joined_summary({name: record.summary for name, record in parts.items()})
    if order.dataset is not None:
        check_one_dataset(source, target, order.model)
        source, target = split_summary(store.datasets.get(workspace, order.dataset).summary)
    model = None if order.model is None else store.models.resolve(workspace, order.model)
    classifier = None if order.classifier is None else store.classifiers.get(workspace, order.classifier).description
    check_job(source, target, labeled, order, store.settings, model.manifest if model else None, classifier)
    if order.audit is not None:
        audit = store.audits.get(workspace, order.audit)
        check_audit(audit.state, target is not None, labeled is not None, order)
        if audit.target != order.target_dataset:
            raise InvalidInputError(
                "wrong_target", f"The audit is of the dataset {audit.target}. Give that as `target`."
            )
    if order.webhook is not None:
        require_allowed(order.webhook, store.settings)
    # Asked first: nothing may fail between accepting a job and saying so.
    has_workers = bool(store.workers.live())
    job = store.jobs.create(workspace, order, order, idempotency_key, model.id if model else None)
    return Job.of(job, has_workers)


def _view(store: Store, job: JobRecord) -> Job:
    return Job.of(job, job.is_live and bool(store.workers.live()))


def _output(store: Store, job: JobRecord, name: Output, extension: str) -> StreamingResponse:
    if extension == "parquet":
        file = io.BytesIO(store.jobs.output_parquet(job, name))
    else:
        write_csv(store.jobs.output(job, name), file := io.BytesIO())
    return download(file, f"{name}-{job.id}", extension)
