from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from reprior.core.answers import Page
from reprior.core.series import Comparison, Key, SeriesFigures
from reprior.report import render_series
from reprior.store.series import SeriesSummary
from reprior_service import examples
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import describe_download, download_csv, report_page
from reprior_service.examples import SERIES, answers
from reprior_service.rules import RULES_BODY, read_rules
from reprior_service.submitting import JobRequest, submit_periods
from reprior_service.views import Cursor, Job, Limit

router = APIRouter(prefix="/v1/series", tags=["series"])

Name = Annotated[str, Path(examples=["pets"])]
PeriodName = Annotated[str, Path(examples=["2026-03"])]
NewName = Annotated[Key, Path(examples=["pets"])]
PERIODS = {"model": examples.MODEL_ID, "target": examples.TARGET_ID, "date_column": "seen", "every": "month"}


@router.get("", responses=answers([examples.SERIES_SUMMARY]))
def list_series(
    context: Context, workspace: Workspace, limit: Limit = 100, cursor: Cursor = None
) -> Page[SeriesSummary]:
    """In the order of their names. A job's `series` makes one."""
    page = context.store.series.list(workspace, limit, cursor)
    return Page(items=page.items, next_cursor=page.next_cursor)


@router.get("/{name}", responses=answers(SERIES))
def get_series(name: Name, context: Context, workspace: Workspace) -> SeriesFigures:
    """Each period's proportions, verdict and change. A period's audit counts, if it has one."""
    return context.store.series.get(workspace, name)


@router.delete("/{name}", status_code=204)
def delete_series(name: Name, context: Context, workspace: Workspace) -> None:
    """Its jobs stay."""
    context.store.series.delete(workspace, name)


@router.get("/{name}/report", response_class=HTMLResponse, responses=answers(examples.REPORT, media_type="text/html"))
def get_series_report(name: Name, context: Context, workspace: Workspace) -> Response:
    """A chart for each class, as one page that loads nothing and runs no script."""
    return report_page(render_series(context.store.series.get(workspace, name)))


@router.get("/{name}/csv", **describe_download("csv", example="period,class,target_prior,…\n"))
def download_series(name: Name, context: Context, workspace: Workspace) -> Response:
    """A row for each period and class."""
    return download_csv(context.store.series.get(workspace, name).to_frame(), "series")


@router.post(
    "/{name}/periods",
    status_code=202,
    responses=answers([examples.QUEUED], 202),
    openapi_extra=describe_body(json=JobRequest, example=PERIODS),
)
async def add_periods(name: NewName, request: Request, context: Context, workspace: Workspace) -> Page[Job]:
    """Split a `target` by its `date_column`, and queue a job for `every` day, week or month.

    The other fields are a job's. With a `model` nothing is trained, and the periods compare most closely.
    """
    order = await read_json(request, JobRequest)
    has_workers = bool(await to_thread.run_sync(context.store.workers.live))
    jobs = await context.compute(submit_periods, context.store, workspace, order, name)
    return Page(items=[Job.of(job, has_workers) for job in jobs], next_cursor=None)


@router.get("/{name}/periods/{period}/compare", responses=answers(examples.COMPARISON))
def compare_periods(
    name: Name,
    period: PeriodName,
    other: Annotated[str, Query(alias="with", examples=["2025-03"])],
    context: Context,
    workspace: Workspace,
) -> Comparison:
    """This period less any other, also once their jobs are gone."""
    return context.store.series.compare(workspace, name, period, other)


@router.delete("/{name}/periods/{period}", status_code=204)
def delete_period(name: Name, period: PeriodName, context: Context, workspace: Workspace) -> None:
    """Its job stays."""
    context.store.series.delete_period(workspace, name, period)


@router.put("/{name}/rules", responses=answers(SERIES), openapi_extra=RULES_BODY)
async def set_series_rules(name: NewName, request: Request, context: Context, workspace: Workspace) -> SeriesFigures:
    """Replace its rules, or make the series with them. One that the latest period breaks fires at once."""
    await to_thread.run_sync(context.store.series.set_rules, workspace, name, await read_rules(request, context))
    return await to_thread.run_sync(context.store.series.get, workspace, name)
