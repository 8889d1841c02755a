import io
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field

from reprior.audit import sheets, steps
from reprior.core.audits import AuditOptions, AuditSize, RowLabel
from reprior.core.errors import NotFoundError
from reprior.core.read_options import Names
from reprior.store import Store
from reprior.store.records import AuditRecord
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import describe_download, download
from reprior_service.examples import AUDIT, JOB_ID, AuditId, example_response
from reprior_service.resources import Cursor, Limit, ListQuery, Resource, View, add_resource_routes
from reprior_service.uploads import is_multipart, read_upload
from reprior_service.views import Audit

router = APIRouter(prefix="/v1/audits", tags=["audits"])

Format = Annotated[Literal["csv", "label-studio"], Query(description="A CSV to fill in, or Label Studio's tasks.")]
JobFilter = Annotated[str | None, Query(pattern="^[0-9a-f]{32}$", description="List only the audits of this job.")]


class AuditRequest(AuditOptions, frozen=True):
    job: str = Field(description="The id of a job that has succeeded on a target.")


class LabelsForm(BaseModel, extra="forbid"):
    new_classes: Names = Field([], description="Labels that are very like a known class, but are meant as new classes.")


class Labels(LabelsForm):
    labels: list[RowLabel] = Field(fail_fast=True)


@router.post(
    "",
    status_code=201,
    responses=example_response(AUDIT, 201),
    openapi_extra=describe_body(json=AuditRequest, example={"job": JOB_ID, "rows": 100}),
)
async def create_audit(request: Request, response: Response, context: Context, workspace: Workspace) -> Audit:
    """Draw rows of a finished job's target for you to label.

    Their labels give proportions and an accuracy that hold whatever has shifted. The items are in a random order, so
    you can stop at any one. While the audit exists, neither its job nor that job's target can be deleted, and
    retention spares them too.
    """
    body = await read_json(request, AuditRequest)
    audit = await context.compute(context.auditing.start, workspace, body.job, body)
    response.headers["Location"] = f"{router.prefix}/{audit.id}"
    return Audit.of(audit)


async def _list_query(
    limit: Limit = 100, cursor: Cursor = None, job: JobFilter = None, view: View = "full"
) -> ListQuery:
    return ListQuery(limit, cursor, is_brief=view == "brief", filters={"job": job})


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
        delete_note="Its labels are deleted with it. The answer is a 409 while a queued or running job needs it.",
    ),
)


@router.post(
    "/{audit_id}/labels",
    responses=example_response(AUDIT),
    openapi_extra=describe_body(json=Labels, example={"labels": [{"row": 17, "label": "cat"}]}, form=LabelsForm),
)
async def label_audit(audit_id: AuditId, request: Request, context: Context, workspace: Workspace) -> Audit:
    """Add or correct labels. Send them as JSON, or send the items' file, filled in, as `file`.

    A label that is sent again replaces the earlier one, and null takes it back. The file may come back re-sorted,
    partly filled, and in any table format. A blank label in it changes nothing. Several people can label one audit at
    once.

    A class may be written in another letter case or spacing. A label that is one letter off a class of five letters or
    more is taken for a slip and refused, unless `new_classes` names it. Any other label is a new class. A label for a
    row that was not drawn is refused, and so are two labels for one row. The 422 then names the row, and none of the
    request's labels is taken.
    """
    audit = await context.compute(context.store.audits.get, workspace, audit_id)
    if is_multipart(request):
        async with context.scratch_file() as path:
            form, _ = await read_upload(request, LabelsForm, path, "max_json_bytes")
            labels = await context.compute(sheets.read_labels_file, path, context.settings, audit.state.label_kind)
        new_classes = form.new_classes
    else:
        body = await read_json(request, Labels)
        labels = body.labels
        new_classes = body.new_classes
    step = partial(steps.label, labels=labels, new_classes=new_classes, settings=context.settings)
    return Audit.of(await context.compute(context.auditing.change, audit, step))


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


@router.get("/{audit_id}/items", **describe_download("csv", "json", example="row,id,age,label\n17,17,4,\n"))
def download_items(audit_id: AuditId, context: Context, workspace: Workspace, format: Format = "csv") -> Response:
    """Download the rows to label, as a CSV to fill in or as JSON tasks for Label Studio.

    The CSV has `row`, `id`, each row's own columns, and its `label` so far. The model's guess is never shown, nor are
    the target's own labels.
    """
    audit = context.store.audits.get(workspace, audit_id)
    file = io.BytesIO()
    with context.auditing.target_of(audit) as target:
        sheets.write_items(audit.state.items, target, file, format == "label-studio", audit.state.label_kind)
    return download(file, f"audit-{audit.id}", "csv" if format == "csv" else "json")


@router.get("/{audit_id}/items/{row}", responses=example_response({"row": 17, "id": "17", "age": "4"}))
def get_item(
    audit_id: AuditId, row: Annotated[int, Path(examples=[17])], context: Context, workspace: Workspace
) -> dict[str, Any]:
    """Get the columns of one row that was drawn. A picture is given as a data URL under `image`."""
    audit = context.store.audits.get(workspace, audit_id)
    items = [item for item in audit.state.items if item.row == row]
    if not items:
        raise NotFoundError("not_found", f"Row {row} is not one of the audit's.")
    with context.auditing.target_of(audit) as target:
        return sheets.row_contents(items, target)[0]
