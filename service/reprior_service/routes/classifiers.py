from collections.abc import Sequence

from fastapi import APIRouter, Request, Response
from pydantic import Field

from reprior.core.classifiers import ClassifierOptions
from reprior.core.keywords import options_from
from reprior.core.naming import MAX_NAME_LENGTH
from reprior.store import Store
from reprior.store.records import ClassifierRecord
from reprior.wrapping.hub import describe_hub
from reprior_service.bodies import describe_body
from reprior_service.context import Context, Workspace
from reprior_service.examples import CLASSIFIER, example_response
from reprior_service.prediction.sandbox import import_classifier
from reprior_service.problems import invalid_request
from reprior_service.resources import Resource, add_resource_routes
from reprior_service.uploads import read_optional_upload
from reprior_service.views import Classifier

router = APIRouter(prefix="/v1/classifiers", tags=["classifiers"])


class ClassifierForm(ClassifierOptions, frozen=True):
    hub: str | None = Field(None, description="One of the names in REPRIOR_CLASSIFIERS, in place of `file`.")
    name: str | None = Field(
        None, max_length=MAX_NAME_LENGTH, description="A name for people. The default is the file's name."
    )


@router.post(
    "",
    status_code=201,
    responses=example_response(CLASSIFIER, 201),
    openapi_extra=describe_body(json=ClassifierForm, example={"hub": "owner/model"}, form=ClassifierForm),
)
async def create_classifier(request: Request, response: Response, context: Context, workspace: Workspace) -> Classifier:
    """Add a classifier of your own, for jobs to adapt.

    Send either an ONNX graph as `file`, or as `hub` the name of a hub's model of text or pictures.

    `curl -F file=@model.onnx -F classes=cat,dog http://localhost:8000/v1/classifiers`
    """
    async with context.scratch_file() as path:
        form, file_name = await read_optional_upload(request, ClassifierForm, path, "max_artifact_bytes")
        options = options_from(dict(form), ClassifierOptions)
        if form.hub is None and path.exists():
            graph = path
            description = await context.compute(import_classifier, path, options, context.settings)
        elif form.hub is not None and not path.exists():
            graph = None
            description = await context.compute(describe_hub, form.hub, options, context.settings)
        else:
            raise invalid_request("Send either `file`, an ONNX graph, or `hub`, the name of a model.")
        description = description.model_copy(update={"name": form.name or file_name or form.hub})
        record = await context.compute(context.store.classifiers.create, workspace, description, graph)
    response.headers["Location"] = f"{router.prefix}/{record.id}"
    return Classifier.of(record)


def _view(store: Store, records: Sequence[ClassifierRecord], is_brief: bool) -> list[Classifier]:
    return [Classifier.of(record) for record in records]


add_resource_routes(
    router,
    Resource(
        noun="classifier",
        collection=lambda store: store.classifiers,
        example=CLASSIFIER,
        view=_view,
        delete_note="The models of its jobs stay. The answer is a 409 while a queued or running job needs it.",
    ),
)
