from fastapi import APIRouter, Request, Response
from pydantic import Field

from reprior.core.answers import Page
from reprior.core.classifiers import ClassifierOptions
from reprior.core.keywords import options_from
from reprior.core.naming import MAX_NAME_LENGTH
from reprior.wrapping.hub import describe_hub
from reprior_service.bodies import describe_body
from reprior_service.context import Context, Workspace
from reprior_service.examples import CLASSIFIER, ClassifierId, answers
from reprior_service.prediction.sandbox import import_classifier
from reprior_service.problems import invalid_request
from reprior_service.uploads import read_fields
from reprior_service.views import Classifier, Cursor, Limit, Name

router = APIRouter(prefix="/v1/classifiers", tags=["classifiers"])


class ClassifierForm(ClassifierOptions, frozen=True):
    hub: str | None = Field(None, description="In place of `file`: one of the names in REPRIOR_CLASSIFIERS.")
    name: Name = None


@router.post(
    "",
    status_code=201,
    responses=answers(CLASSIFIER, 201),
    openapi_extra=describe_body(json=ClassifierForm, example={"hub": "owner/model"}, form=ClassifierForm),
)
async def create_classifier(request: Request, response: Response, context: Context, workspace: Workspace) -> Classifier:
    """Add a classifier of your own, for jobs to adapt: an ONNX graph, or a hub's model of text or pictures.

    `curl -F file=@model.onnx -F classes=cat,dog http://localhost:8000/v1/classifiers`
    """
    async with context.scratch_file() as path:
        form, file_name = await read_fields(request, ClassifierForm, path, "max_artifact_bytes")
        options = options_from(dict(form), ClassifierOptions)
        if path.exists() == (form.hub is not None):
            raise invalid_request("Send either `file`, an ONNX graph, or `hub`, the name of a model.")
        if form.hub is None:
            described = await context.compute(import_classifier, path, options, context.settings)
        else:
            described = await context.compute(describe_hub, form.hub, options, context.settings)
        named = described.model_copy(update={"name": form.name or file_name[:MAX_NAME_LENGTH] or form.hub})
        record = await context.compute(context.store.classifiers.create, workspace, named, None if form.hub else path)
    response.headers["Location"] = f"{router.prefix}/{record.id}"
    return Classifier.of(record)


@router.get("", responses=answers([CLASSIFIER]))
def list_classifiers(
    context: Context, workspace: Workspace, limit: Limit = 100, cursor: Cursor = None
) -> Page[Classifier]:
    """Newest first."""
    page = context.store.classifiers.list(workspace, limit, cursor)
    return Page(items=[Classifier.of(record) for record in page.items], next_cursor=page.next_cursor)


@router.get("/{classifier_id}", responses=answers(CLASSIFIER))
def get_classifier(classifier_id: ClassifierId, context: Context, workspace: Workspace) -> Classifier:
    return Classifier.of(context.store.classifiers.get(workspace, classifier_id))


@router.delete("/{classifier_id}", status_code=204)
def delete_classifier(classifier_id: ClassifierId, context: Context, workspace: Workspace) -> None:
    """Its jobs' models stay. A 409 while a queued or running job needs it."""
    context.store.classifiers.delete(workspace, classifier_id)
