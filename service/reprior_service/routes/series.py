from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from reprior.core.answers import SplitPage
from reprior.core.series import Comparison, Key, SeriesFigures
from reprior.report import render_series
from reprior_service import examples
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import describe_download, download_csv, report_page
from reprior_service.examples import SERIES, example_response
from reprior_service.resources import Resource, add_resource_routes
from reprior_service.rules import RULES_BODY, read_rules
from reprior_service.submitting import JobRequest, submit_periods
from reprior_service.views import Job

router = APIRouter(prefix="/v1/series", tags=["series"])

Name = Annotated[str, Path(examples=["pets"])]
PeriodName = Annotated[str, Path(examples=["2026-03"])]
NewName = Annotated[Key, Path(examples=["pets"])]
PERIODS = {"model": examples.MODEL_ID, "target": examples.TARGET_ID, "date_column": "seen", "every": "month"}
Width = Annotated[
    float | None,
    Query(
        gt=0, allow_inf_nan=False, description="The width of a share's interval, or of a mean's, that `advice` aims at."
    ),
]


async def _get_query(width: Width = None) -> dict[str, Any]:
    return {"width": width}


add_resource_routes(
    router,
    Resource(
        noun="series",
        collection=lambda store: store.series,
        example=SERIES,
        list_example=examples.SERIES_SUMMARY,
        get_query=_get_query,
        order="in the order of their names",
        list_note="A series is created by the first job or audit that names it, or by setting its rules.",
        get_note="It has its `periods`, its `trend`, its `advice`, its `rules` and its `alerts`. Each period has its "
        "`target_prior` with an interval, its number of `labels`, its `change` against the one before, and with `by` "
        "its `segments`. Its figures come from its own rows and from the labels of this and earlier periods. A job "
        "joins its series when it succeeds, and a later job replaces its period's earlier one. Several audits of a "
        "period's rows are pooled.",
        delete_note="Its periods, rules and alerts are deleted with it. Its jobs and audits stay, and a job "
        "that is still under way joins no series.",
    ),
)


@router.get(
    "/{name}/report", response_class=HTMLResponse, responses=example_response(examples.REPORT, media_type="text/html")
)
def get_series_report(name: Name, context: Context, workspace: Workspace, width: Width = None) -> Response:
    """Get a chart for each class, as one HTML page that loads nothing and runs no script."""
    return report_page(render_series(context.store.series.get(workspace, name, width)))


@router.get("/{name}/csv", **describe_download("csv", example="period,class,target_prior,…\n"))
def download_series(name: Name, context: Context, workspace: Workspace) -> Response:
    """Download a CSV with a row for each period and class, and with `by` for each segment too."""
    return download_csv(context.store.series.get(workspace, name).to_frame(), "series")


@router.post(
    "/{name}/periods",
    status_code=202,
    responses=example_response(SplitPage(items=[examples.QUEUED], next_cursor=None, skipped=["2026-02"]), 202),
    openapi_extra=describe_body(json=JobRequest, example=PERIODS),
)
async def add_periods(name: NewName, request: Request, context: Context, workspace: Workspace) -> SplitPage[Job]:
    """Split a `target` by its `date_column`, and queue a job for `every` day, week or month that has rows.

    It queues up to 400 jobs, or none if any cannot be queued. The other fields are a job's. With a `model` nothing is
    trained, and the periods compare most closely.

    Without `replace`, a period that exists or has a job under way is left as it is, and named in `skipped`.

    Periods are named as `2026-03-31`, `2026-W14` (ISO weeks) or `2026-03`. Every row needs a date, which counts as it
    is written, whatever its time zone. Row ids, and an audit's `row`, count in the whole file.
    """
    order = await read_json(request, JobRequest)
    has_workers = await to_thread.run_sync(context.store.workers.any_live)
    jobs, skipped = await context.compute(submit_periods, context.store, workspace, order, name)
    return SplitPage(items=[Job.of(job, has_workers) for job in jobs], next_cursor=None, skipped=list(skipped))


@router.get("/{name}/periods/{period}/compare", responses=example_response(examples.COMPARISON))
def compare_periods(
    name: Name,
    period: PeriodName,
    other: Annotated[str, Query(alias="with", examples=["2025-03"])],
    context: Context,
    workspace: Workspace,
) -> Comparison:
    """Get the change between any two periods: this one less the other. It works after their jobs are deleted too."""
    return context.store.series.compare(workspace, name, period, other)


@router.delete("/{name}/periods/{period}", status_code=204)
def delete_period(name: Name, period: PeriodName, context: Context, workspace: Workspace) -> None:
    """Remove one period from the series. Its job and its audits stay."""
    context.store.series.delete_period(workspace, name, period)


@router.put("/{name}/rules", responses=example_response(SERIES), openapi_extra=RULES_BODY)
async def set_series_rules(name: NewName, request: Request, context: Context, workspace: Workspace) -> SeriesFigures:
    """Replace the rules of a series. If the series does not exist yet, this creates it.

    A rule is a `class` with `above` or `below`, a `verdict`, or for grades and numbers `mean_above` or `mean_below`. An
    alert fires when the whole interval is past the threshold. It is `cleared` when the estimate itself is back, and
    only then can the rule fire again. It is `withdrawn` when its rule is removed, or its period is replaced by one that
    does not break the rule. A new rule fires at once if the latest periods break it.

    With `segment`, a rule watches that value of the periods' `by`, and with `*` each of them.

    The latest 1,000 alerts are kept. With a `webhook`, each is also delivered as `alert.fired`.
    """
    rules, revision = await read_rules(request, context)
    await to_thread.run_sync(context.store.series.set_rules, workspace, name, rules, revision)
    return await to_thread.run_sync(context.store.series.get, workspace, name)
