import io
import pathlib
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from reprior.audit import handouts, sheets, steps
from reprior.audit.comparison import compare_segments
from reprior.audit.contents import row_contents
from reprior.core.audits import (
    AuditOptions,
    AuditSize,
    Joining,
    LabelOptions,
    NextItem,
    NextRequest,
    Rater,
    RowLabel,
    SegmentComparison,
    SheetFormat,
)
from reprior.core.errors import NotFoundError
from reprior.core.series import Key
from reprior.store import Store
from reprior.store.records import AuditRecord
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import describe_download, download
from reprior_service.examples import AUDIT, JOB_ID, NEXT_ITEM, SEGMENT_COMPARISON, AuditId, example_response
from reprior_service.problems import invalid_request
from reprior_service.resources import Cursor, Limit, ListQuery, Resource, View, add_resource_routes
from reprior_service.uploads import is_multipart, read_upload
from reprior_service.views import Audit

router = APIRouter(prefix="/v1/audits", tags=["audits"])

Format = Annotated[
    SheetFormat, Query(description="A CSV to fill in, Label Studio's tasks, or a zip of the CSV and the pictures.")
]
RaterQuery = Annotated[
    Rater | None, Query(description="Show only this rater's labels, and put their name on each row.")
]
IdFilter = Annotated[str | None, Query(pattern="^[0-9a-f]{32}$", description="List only the audits of this one.")]


class AuditRequest(Joining, AuditOptions, frozen=True):
    dataset: str | None = Field(None, description="The id of the rows to measure. They need no source and no model.")
    job: str | None = Field(None, description="In place of `dataset`: a job that has succeeded on a target.")


class Labels(LabelOptions, frozen=True):
    labels: list[RowLabel] = Field(fail_fast=True)


@router.post(
    "",
    status_code=201,
    responses=example_response(AUDIT, 201),
    openapi_extra=describe_body(json=AuditRequest, example={"job": JOB_ID, "rows": 100}),
)
async def create_audit(request: Request, response: Response, context: Context, workspace: Workspace) -> Audit:
    """Draw rows of a dataset, or of a finished job's target, for you to label.

    Their labels give an estimate that holds however wrong the judges or the job are. The items are in a random order,
    so you can stop at any one. While the audit exists, neither its dataset nor its job can be deleted, and retention
    spares them too.

    With `series` and `period`, an audit of a dataset joins a series as a job does, and its raters choose from the
    series' classes. A period that has labels of other rows is a 409 without `replace`. Several audits of one period's
    rows are pooled.
    """
    body = await read_json(request, AuditRequest)
    options = AuditOptions(**body.model_dump(include=set(AuditOptions.model_fields)))
    if (body.series is None) != (body.period is None):
        raise invalid_request("`series` and `period` go together: a series' name, and this audit's place in it.")
    if body.series and body.job:
        raise invalid_request("An audit of a job counts for that job's period. Leave `series` and `period` out.")
    if body.job is not None and body.dataset is None:
        audit = await context.compute(context.auditing.start_for_job, workspace, body.job, options)
    elif body.dataset is not None and body.job is None:
        audit = await context.compute(context.auditing.start_for_dataset, workspace, body.dataset, options, body)
    else:
        raise invalid_request("Give either a `dataset` or a `job` to audit.")
    response.headers["Location"] = f"{router.prefix}/{audit.id}"
    return Audit.of(audit)


async def _list_query(
    limit: Limit = 100,
    cursor: Cursor = None,
    job: IdFilter = None,
    dataset: IdFilter = None,
    series: Annotated[Key | None, Query(description="List only the audits that count for this series.")] = None,
    period: Annotated[Key | None, Query(description="With `series`: only those of this period.")] = None,
    view: View = "full",
) -> ListQuery:
    if period and not series:
        raise invalid_request("`period` needs its `series`.")
    filters = {"job": job, "target": dataset, "series": series, "period": period}
    return ListQuery(limit, cursor, is_brief=view == "brief", filters=filters)


def _view(store: Store, records: Sequence[AuditRecord], is_brief: bool) -> list[Audit]:
    left_out: dict[str, Any] = {"items": []} if is_brief else {}
    return [Audit.of(record).model_copy(update=left_out) for record in records]


add_resource_routes(
    router,
    Resource(
        noun="audit",
        collection=lambda store: store.audits,
        example=AUDIT,
        view=_view,
        list_query=_list_query,
        list_note="In the brief view, each audit's `items` is empty.",
        get_note="Its `estimate` is null until there is a label.",
        delete_note="Its labels are deleted with it, though a period that has no job and no other audit keeps its "
        "figures. The answer is a 409 while a queued or running job needs it.",
    ),
)


@router.post(
    "/{audit_id}/labels",
    responses=example_response(AUDIT),
    openapi_extra=describe_body(json=Labels, example={"labels": [{"row": 17, "label": "cat"}]}, form=LabelOptions),
)
async def label_audit(audit_id: AuditId, request: Request, context: Context, workspace: Workspace) -> Audit:
    """Add or correct labels. Send them as JSON, or send the items' file, filled in, as `file`.

    A label replaces the same rater's earlier one, and null takes it back. The file may come back re-sorted, partly
    filled, and in any table format. A blank label in it changes nothing. Several people can label one audit at once.

    A class may be written in another letter case or spacing. Words such as `skip`, `N/A` and `?` mark a row as skipped.
    A label that is one letter off a class of five letters or more is taken for a slip and refused, unless `new_classes`
    names it. Any other label is a new class. A label for a row that was not drawn is refused, and so are two labels of
    one rater for one row, and a sheet of another audit. The 422 then names the row, and no label is taken.

    A sheet that contradicts a label which was given after it was downloaded gets a 409 that names those rows.
    `on_conflict` settles which label stands. A later copy of a sheet may correct that sheet's own labels.
    """
    audit = await context.compute(context.store.audits.get, workspace, audit_id)
    if is_multipart(request):
        async with context.scratch_file() as path:
            options, _ = await read_upload(request, LabelOptions, path, "max_json_bytes")
            labels = await context.compute(_read_sheet, context, audit, path, options.rater)
    else:
        body = await read_json(request, Labels)
        options = body
        labels = body.labels
    step = partial(steps.label, labels=labels, options=options, settings=context.settings)
    return Audit.of(await context.compute(context.auditing.change, audit, step))


def _read_sheet(context: Context, audit: AuditRecord, path: pathlib.Path, sender: str | None) -> list[RowLabel]:
    with context.auditing.rows_of(audit) as rows:
        return sheets.read_labels(path, audit.state, rows, context.settings, sender)


@router.post(
    "/{audit_id}/next",
    response_model=NextItem,
    responses=example_response(NEXT_ITEM) | {204: {"description": "No row is free."}},
    openapi_extra=describe_body(json=NextRequest, example={"rater": "ann"}),
)
async def next_item(audit_id: AuditId, request: Request, context: Context, workspace: Workspace) -> NextItem | Response:
    """Get one row to label, which no other rater gets for ten minutes. Send its label with the same `rater`."""
    await context.compute(context.store.audits.get, workspace, audit_id)
    body = await read_json(request, NextRequest)

    def hand_out() -> NextItem | None:
        audit = context.store.audits.change(workspace, audit_id, partial(handouts.hand_out, request=body))
        with context.auditing.rows_of(audit) as rows:
            return handouts.held_item(audit.state, body.rater, rows)

    return await context.compute(hand_out) or Response(status_code=204)


@router.get("/{audit_id}/compare", responses=example_response(SEGMENT_COMPARISON))
def compare_audit_segments(
    audit_id: AuditId,
    context: Context,
    workspace: Workspace,
    segment: Annotated[str, Query(description="A value of the audit's `by`.", examples=["A"])],
    other: Annotated[str, Query(alias="with", description="Another.", examples=["B"])],
) -> SegmentComparison:
    """Get one segment's shares less another's. Rows that have one value of `group_column` in both are paired."""
    audit = context.store.audits.get(workspace, audit_id)
    return compare_segments(context.auditing.frame_of(audit), audit.state, segment, other)


@router.post(
    "/{audit_id}/extend",
    responses=example_response(AUDIT),
    openapi_extra=describe_body(json=AuditSize, example={"rows": 50}),
)
async def extend_audit(audit_id: AuditId, request: Request, context: Context, workspace: Workspace) -> Audit:
    """Draw `rows` more rows, or as many as intervals no wider than `width` are expected to need."""
    audit = await context.compute(context.store.audits.get, workspace, audit_id)
    step = partial(steps.extend, size=await read_json(request, AuditSize))
    return Audit.of(await context.compute(context.auditing.change, audit, step))


@router.get(
    "/{audit_id}/items",
    **describe_download("csv", "json", "zip", example="row,id,age,audit,label\n17,17,4,a1f0c2d3e4b-e3b0c4,\n"),
)
def download_items(
    audit_id: AuditId, context: Context, workspace: Workspace, format: Format = "csv", rater: RaterQuery = None
) -> Response:
    """Download the rows to label, as a CSV to fill in or as JSON tasks for Label Studio.

    The CSV has `row`, `id`, each row's own columns, `audit`, and its `label` so far. Leave `audit` as it is: it ties
    the sheet to this audit and to the labels of this moment. No model's guess, judge's answer or label of the dataset's
    own is shown, nor is a picture's path. In the zip, each picture is named by its row.
    """
    audit = context.store.audits.get(workspace, audit_id)
    file = io.BytesIO()
    with context.auditing.rows_of(audit) as rows:
        sheets.write_items(audit.state, rows, file, format, rater)
    return download(file, f"audit-{audit.id}", "json" if format == "label-studio" else format)


@router.get("/{audit_id}/items/{row}", responses=example_response({"row": 17, "id": "17", "age": "4"}))
def get_item(
    audit_id: AuditId, row: Annotated[int, Path(examples=[17])], context: Context, workspace: Workspace
) -> dict[str, Any]:
    """Get the columns of one row that was drawn. A picture is given as a data URL under `image`."""
    audit = context.store.audits.get(workspace, audit_id)
    items = [item for item in audit.state.items if item.row == row]
    if not items:
        raise NotFoundError("not_found", f"Row {row} is not one of the audit's.")
    with context.auditing.rows_of(audit) as rows:
        return row_contents(items[0], rows)
