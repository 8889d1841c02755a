import io
from typing import Annotated, Literal

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from reprior.core.answers import Page
from reprior.core.series import Comparison, Key
from reprior.report import render_report
from reprior.series.change import compare_figures, figures_of
from reprior.store import JobRecord, Store
from reprior.store.records import JobState, Output
from reprior_service import examples
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import MEDIA_TYPES, describe_download, download, download_csv, report_page
from reprior_service.examples import JobId, answers
from reprior_service.listing import RENAMING, Search, renamed
from reprior_service.submitting import JobRequest, submit
from reprior_service.views import MAX_KEY_LENGTH, Job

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
    # Asked first: nothing may fail between accepting a job and saying so.
    has_workers = bool(await to_thread.run_sync(context.store.workers.live))
    job = Job.of(await to_thread.run_sync(submit, context.store, workspace, order, idempotency_key), has_workers)
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    request.state.job_id = job.id
    return job


@router.get("", responses=answers([examples.QUEUED]))
def list_jobs(
    context: Context, workspace: Workspace, search: Search, state: JobState | None = None, series: Key | None = None
) -> Page[Job]:
    """Newest first. In the brief view, `result` is null."""
    page = search.of(context.store.jobs, workspace, without=["result"] * search.is_brief, state=state, series=series)
    has_workers = context.store.workers.live()
    return Page(items=[Job.of(job, bool(has_workers)) for job in page.items], next_cursor=page.next_cursor)


@router.get("/{job_id}", responses=answers(examples.SUCCEEDED))
def get_job(job_id: JobId, context: Context, workspace: Workspace) -> Job:
    """Its progress, and at the end its result or its error."""
    return _view(context.store, context.store.jobs.get(workspace, job_id))


@router.patch("/{job_id}", responses=answers(examples.SUCCEEDED), openapi_extra=RENAMING)
async def rename_job(job_id: JobId, request: Request, context: Context, workspace: Workspace) -> Job:
    """Change its name, its tags or both. Its model keeps those that it has."""
    job = await renamed(context.store.jobs, workspace, job_id, request)
    return await to_thread.run_sync(_view, context.store, job)


@router.get("/{job_id}/compare", responses=answers(examples.COMPARISON))
def compare_jobs(
    job_id: JobId,
    other: Annotated[str, Query(alias="with", examples=[examples.JOB_ID])],
    context: Context,
    workspace: Workspace,
) -> Comparison:
    """This job's target less the other's, allowing for the errors that they share. A job's audit counts, if it has
    one."""
    jobs = [context.store.jobs.get(workspace, each) for each in (job_id, other)]
    return compare_figures(
        *(figures_of(j.require_result("proportions"), context.store.audits.estimate_for(j)) for j in jobs)
    )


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
    job = context.store.jobs.get(workspace, job_id)
    events = context.job_events.follow(job, bool(context.store.workers.live()))
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, 200, headers, MEDIA_TYPES["events"])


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


@router.get("/{job_id}/segments", **describe_download("csv", example="segment,rows,verdict,class,source_prior,…\n"))
def download_segments(job_id: JobId, context: Context, workspace: Workspace) -> Response:
    """For a job with `by`: a row for each segment and class."""
    job = context.store.jobs.get(workspace, job_id)
    return download_csv(job.require_result("segments").segments_frame(), f"segments-{job.id}")


@router.get("/{job_id}/report", response_class=HTMLResponse, responses=answers(examples.REPORT, media_type="text/html"))
def get_report(job_id: JobId, context: Context, workspace: Workspace) -> Response:
    """The result in words and plots, as one page that loads nothing and runs no script."""
    job = context.store.jobs.get(workspace, job_id)
    audit = context.store.audits.estimate_for(job)
    return report_page(render_report(job.require_result("a report"), job.options, audit, job.heading))


def _view(store: Store, job: JobRecord) -> Job:
    return Job.of(job, job.is_live and bool(store.workers.live()))


def _output(store: Store, job: JobRecord, name: Output, extension: str) -> StreamingResponse:
    if extension == "parquet":
        return download(io.BytesIO(store.jobs.output_parquet(job, name)), f"{name}-{job.id}", extension)
    return download_csv(store.jobs.output(job, name), f"{name}-{job.id}")
