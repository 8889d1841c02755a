import io
from collections.abc import Sequence
from typing import Annotated, Literal

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from reprior.core.series import Comparison, Figures, Key
from reprior.report import render_report
from reprior.series.change import compare_figures
from reprior.series.figures import figures_of
from reprior.store import JobRecord, Store
from reprior.store.records import JobState, Output
from reprior_service import examples
from reprior_service.bodies import MAX_IDEMPOTENCY_KEY_LENGTH, describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import MEDIA_TYPES, describe_download, download, download_csv, report_page
from reprior_service.examples import JobId, example_response
from reprior_service.resources import ListQuery, Resource, Search, add_resource_routes
from reprior_service.submitting import JobRequest, submit
from reprior_service.views import Job

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

Format = Annotated[
    Literal["csv", "parquet"],
    Query(description="CSV guards text against being run as a formula. Parquet holds it verbatim."),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=MAX_IDEMPOTENCY_KEY_LENGTH,
        description="The same key and body give the first job again.",
    ),
]
EVENTS = "".join(f"data: {job.model_dump_json()}\n\n" for job in (examples.QUEUED, examples.SUCCEEDED))
PREDICTIONS = "id,predicted_label,p_cat,p_dog,pseudo_label,pseudo_weight,novelty\n0,dog,0.02,0.98,dog,1.1,0.1\n"
WEIGHTS = "id,weight\n0,0.4\n1,2.8\n"


@router.post(
    "",
    status_code=202,
    responses=example_response(examples.QUEUED, 202),
    openapi_extra=describe_body(json=JobRequest, example={"source": examples.SOURCE_ID, "target": examples.TARGET_ID}),
)
async def create_job(
    request: Request, response: Response, context: Context, workspace: Workspace, idempotency_key: IdempotencyKey = None
) -> Job:
    """Start a job, and answer at once. The ids of a `source` and a `target` are enough.

    A job adapts a model from a `source`, several `sources` or a `model`, to a `target` or a known `target_prior`. One
    `dataset` can be both the source and the target, and your own `classifier` can take the place of the learners.

    The job is checked as far as it can be, and a fault is a 422. A full queue is a 429. The same `Idempotency-Key` and
    body give the first job again, and that key with another body is a 409.

    A job for a period that has labels is a 409 too, unless it has `replace`, or the same rows, which keep their labels.
    If the labels come while it waits, it succeeds with the warning `period_kept`, and does not join the series.
    """
    order = await read_json(request, JobRequest)
    # This is asked first, since nothing may fail between accepting a job and saying so.
    has_workers = await to_thread.run_sync(context.store.workers.any_live)
    # A job for a series has its target read, which is too slow for the threads that all requests share.
    run = context.compute if order.series else to_thread.run_sync
    job = await run(submit, context.store, workspace, order, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    request.state.job_id = job.id
    return Job.of(job, has_workers)


async def _list_query(query: Search, state: JobState | None = None, series: Key | None = None) -> ListQuery:
    query.filters |= {"state": state, "series": series}
    if query.is_brief:
        query.filters["without"] = ["result"]
    return query


def _view(store: Store, records: Sequence[JobRecord], is_brief: bool) -> list[Job]:
    # Workers matter only to a job that has not ended.
    has_workers = any(record.is_live for record in records) and store.workers.any_live()
    return [Job.of(record, has_workers) for record in records]


add_resource_routes(
    router,
    Resource(
        noun="job",
        collection=lambda store: store.jobs,
        example=examples.SUCCEEDED,
        list_example=examples.QUEUED,
        view=_view,
        list_query=_list_query,
        list_note="`state` and `series` filter the list. `q` also finds a job by its files, its series and its "
        "period. In the brief view `result` is null, but a job keeps its `verdict`.",
        get_note="It has its `state` and `progress`, and at the end its `result` or its `error`.",
        rename_note="The job's model inherits them when the job succeeds, and does not follow later changes.",
        delete_note="This also stops the work. The job's model stays, and its period in a series keeps its figures. "
        "The answer is a 409 while the job has an audit.",
    ),
)


@router.get("/{job_id}/compare", responses=example_response(examples.COMPARISON))
def compare_jobs(
    job_id: JobId,
    other: Annotated[str, Query(alias="with", examples=[examples.JOB_ID])],
    context: Context,
    workspace: Workspace,
) -> Comparison:
    """Get the change between two jobs: this job's target less the other's.

    Each class has a `difference`, its 95% `interval`, and a `direction`, which is `unclear` if the interval holds 0.
    The interval allows for the errors that the two jobs share. If a job has an audit with labels, the fullest one
    counts as it does in a series.
    """
    job = context.store.jobs.get(workspace, job_id)
    other_job = context.store.jobs.get(workspace, other)
    return compare_figures(_figures(context.store, job), _figures(context.store, other_job))


@router.post("/{job_id}/cancel", responses=example_response(examples.CANCELLED))
def cancel_job(job_id: JobId, context: Context, workspace: Workspace) -> Job:
    """Stop a queued or running job. Cancelling twice is fine, but once the job has succeeded or failed it is a 409."""
    return Job.of(context.store.jobs.cancel(workspace, job_id), has_workers=False)


@router.get("/{job_id}/events", **describe_download("events", example=EVENTS))
def follow_job(job_id: JobId, context: Context, workspace: Workspace) -> Response:
    """Follow a job with server-sent events, until it ends.

    The data of each event is the whole job. The first is sent at once, and another after each change.
    """
    job = context.store.jobs.get(workspace, job_id)
    events = context.job_events.follow(job, context.store.workers.any_live())
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, 200, headers, MEDIA_TYPES["events"])


@router.get("/{job_id}/predictions", **describe_download("csv", "parquet", example=PREDICTIONS))
def download_predictions(job_id: JobId, context: Context, workspace: Workspace, format: Format = "csv") -> Response:
    """Download the predictions for the target's rows, in their order.

    The columns are `id`, `predicted_label`, `p_<class>` for each class, `pseudo_label`, `pseudo_weight` and `novelty`.
    A job with `coverage` adds `prediction_set`, a JSON list, and a label that is a number adds `predicted_value`.

    In CSV, text that a spreadsheet would run as a formula gets a leading `'`.
    """
    return _output(context.store, context.store.jobs.get(workspace, job_id), "predictions", format)


@router.get("/{job_id}/weights", **describe_download("csv", "parquet", example=WEIGHTS))
def download_weights(job_id: JobId, context: Context, workspace: Workspace, format: Format = "csv") -> Response:
    """Download a weight for each of the source's rows, in their order, to train a model of your own with.

    The columns are `id` and `weight`. A job from a `model` has no source rows, so it has no weights.
    """
    return _output(context.store, context.store.jobs.get(workspace, job_id), "weights", format)


@router.get("/{job_id}/segments", **describe_download("csv", example="segment,rows,verdict,class,source_prior,…\n"))
def download_segments(job_id: JobId, context: Context, workspace: Workspace) -> Response:
    """For a job with `by`, download a CSV with a row for each segment and class."""
    job = context.store.jobs.get(workspace, job_id)
    return download_csv(job.require_result("segments").segments_frame(), f"segments-{job.id}")


@router.get(
    "/{job_id}/report", response_class=HTMLResponse, responses=example_response(examples.REPORT, media_type="text/html")
)
def get_report(job_id: JobId, context: Context, workspace: Workspace) -> Response:
    """Get the result in words and plots, as one HTML page that loads nothing and runs no script.

    If the job has an audit with labels, the page shows its estimate too.
    """
    job = context.store.jobs.get(workspace, job_id)
    audit = context.store.audits.estimate_for(job)
    return report_page(render_report(job.require_result("a report"), job.options, audit, job.heading))


def _figures(store: Store, job: JobRecord) -> Figures:
    return figures_of(job.require_result("proportions"), store.audits.estimate_for(job))


def _output(store: Store, job: JobRecord, name: Output, extension: str) -> StreamingResponse:
    if extension == "parquet":
        return download(io.BytesIO(store.jobs.output_parquet(job, name)), f"{name}-{job.id}", extension)
    return download_csv(store.jobs.output(job, name), f"{name}-{job.id}")
