import io
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field

from reprior.audit import sheets, steps
from reprior.core.answers import Page
from reprior.core.audits import AuditOptions, AuditSize, RowLabel
from reprior.core.errors import NotFoundError
from reprior.core.read_options import Names
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.downloads import describe_download, download
from reprior_service.examples import AUDIT, JOB_ID, AuditId, answers
from reprior_service.listing import View
from reprior_service.uploads import is_multipart, read_upload
from reprior_service.views import Audit, Cursor, Limit

router = APIRouter(prefix="/v1/audits", tags=["audits"])

Format = Annotated[Literal["csv", "label-studio"], Query(description="A CSV to fill in, or Label Studio's tasks.")]
LABELS = {"labels": [{"row": 17, "label": "cat"}]}


class AuditRequest(AuditOptions, frozen=True):
    job: str = Field(description="The id of a job that has succeeded on a target.")


class LabelsForm(BaseModel, extra="forbid"):
    new_classes: Names = Field([], description="Names that are very like a known class's, and yet no slip.")


class Labels(LabelsForm):
    labels: list[RowLabel] = Field(fail_fast=True)


@router.post(
    "",
    status_code=201,
    responses=answers(AUDIT, 201),
    openapi_extra=describe_body(json=AuditRequest, example={"job": JOB_ID, "rows": 100}),
)
async def create_audit(request: Request, response: Response, context: Context, workspace: Workspace) -> Audit:
    """Draw target rows to label. Their labels give proportions and an accuracy that hold under any shift."""
    body = await read_json(request, AuditRequest)
    audit = await context.compute(context.auditing.start, workspace, body.job, body)
    response.headers["Location"] = f"{router.prefix}/{audit.id}"
    return Audit.of(audit)


@router.get("", responses=answers([AUDIT]))
def list_audits(
    context: Context,
    workspace: Workspace,
    limit: Limit = 100,
    cursor: Cursor = None,
    job: Annotated[str | None, Query(pattern="^[0-9a-f]{32}$")] = None,
    view: View = "full",
) -> Page[Audit]:
    """Newest first. In the brief view, `items` is empty."""
    page = context.store.audits.list(workspace, limit, cursor, job=job)
    return Page(
        items=[Audit.of(audit).model_copy(update={"items": []} if view == "brief" else {}) for audit in page.items],
        next_cursor=page.next_cursor,
    )


@router.get("/{audit_id}", responses=answers(AUDIT))
def get_audit(audit_id: AuditId, context: Context, workspace: Workspace) -> Audit:
    return Audit.of(context.store.audits.get(workspace, audit_id))


@router.delete("/{audit_id}", status_code=204)
def delete_audit(audit_id: AuditId, context: Context, workspace: Workspace) -> None:
    """Its labels go with it."""
    context.store.audits.delete(workspace, audit_id)


@router.post(
    "/{audit_id}/labels",
    responses=answers(AUDIT),
    openapi_extra=describe_body(json=Labels, example=LABELS, form=LabelsForm),
)
async def label_audit(audit_id: AuditId, request: Request, context: Context, workspace: Workspace) -> Audit:
    """Add or correct labels, as JSON, or as the items' file filled in. If any is refused, none is taken."""
    audit = await context.compute(context.store.audits.get, workspace, audit_id)
    if is_multipart(request):
        async with context.scratch_file() as path:
            fields, _ = await read_upload(request, LabelsForm, path, "max_json_bytes")
            labels = await context.compute(sheets.read_labels_file, path, context.settings, audit.state.label_kind)
    else:
        fields = body = await read_json(request, Labels)
        labels = body.labels
    step = partial(steps.label, labels=labels, new_classes=fields.new_classes, settings=context.settings)
    return Audit.of(await context.compute(context.auditing.change, audit, step))


@router.post(
    "/{audit_id}/extend", responses=answers(AUDIT), openapi_extra=describe_body(json=AuditSize, example={"rows": 50})
)
async def extend_audit(audit_id: AuditId, request: Request, context: Context, workspace: Workspace) -> Audit:
    """Draw `rows` more, or as many as intervals no wider than `width` are expected to need."""
    audit = await context.compute(context.store.audits.get, workspace, audit_id)
    step = partial(steps.extend, size=await read_json(request, AuditSize))
    return Audit.of(await context.compute(context.auditing.change, audit, step))


@router.get("/{audit_id}/items", **describe_download("csv", "json", example="row,id,age,label\n17,17,4,\n"))
def download_items(audit_id: AuditId, context: Context, workspace: Workspace, format: Format = "csv") -> Response:
    """`row`, `id`, each row's own columns, and its `label` so far. The model's guess is not shown."""
    audit = context.store.audits.get(workspace, audit_id)
    file = io.BytesIO()
    with context.auditing.target_of(audit) as target:
        sheets.write_items(audit.state.items, target, file, format == "label-studio", audit.state.label_kind)
    return download(file, f"audit-{audit.id}", "csv" if format == "csv" else "json")


@router.get("/{audit_id}/items/{row}", responses=answers({"row": 17, "id": "17", "age": "4"}))
def get_item(
    audit_id: AuditId, row: Annotated[int, Path(examples=[17])], context: Context, workspace: Workspace
) -> dict[str, Any]:
    """One item's columns. A picture is a data URL under `image`."""
    audit = context.store.audits.get(workspace, audit_id)
    if not (items := [item for item in audit.state.items if item.row == row]):
        raise NotFoundError("not_found", f"Row {row} is not one of the audit's.")
    with context.auditing.target_of(audit) as target:
        return sheets.row_contents(items, target)[0]
