"""A request to infer, and its answer."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import orjson
from fastapi import Response
from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import from_json

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.options import COSTS_HELP, COVERAGE_HELP, Costs, Coverage
from reprior.store import ModelRecord
from reprior_service.inference.tensors import Tensor, write_tensor
from reprior_service.prediction.queries import Answer
from reprior_service.query_bodies import PRIOR_HELP, Prior

JSON_LENGTH = "Inference-Header-Content-Length"
# There is only one version, since a model never changes and a name has one model at a time.
VERSION = "1"
# The protocol's parameters are scalars, so an object may come as JSON text.
AsText = BeforeValidator(lambda value: from_json(value) if isinstance(value, str) else value)
NoEffect = Annotated[Any, Field(description="Other servers' clients send it. It has no effect.")]


class RequestParameters(BaseModel, extra="allow"):
    target_prior: Annotated[Prior | None, AsText] = Field(None, description=PRIOR_HELP)
    costs: Annotated[Costs | None, AsText] = Field(None, description=COSTS_HELP)
    coverage: Coverage | None = Field(None, description=f"{COVERAGE_HELP} They are the output `sets`.")
    binary_data_output: bool = False
    content_type: NoEffect = None
    headers: NoEffect = None
    priority: NoEffect = None
    timeout: NoEffect = None


class OutputParameters(BaseModel, extra="allow"):
    binary_data: bool | None = None
    content_type: NoEffect = None


class RequestedOutput(BaseModel, extra="forbid"):
    name: Literal["probabilities", "label", "sets", "values"]
    parameters: OutputParameters | None = None


class InferenceRequest(BaseModel, extra="forbid"):
    id: str | None = None
    inputs: list[Tensor] = Field(min_length=1, fail_fast=True)
    outputs: list[RequestedOutput] | None = Field(None, max_length=4, description="Default: all.")
    parameters: RequestParameters | None = None
    model_name: NoEffect = None


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] = Field(description="`model_id`, and as JSON text, `classes` and any `warnings`.")
    outputs: list[Tensor]


def respond(request: InferenceRequest, model_name: str, model: ModelRecord, answer: Answer) -> Response:
    outputs = _outputs(request, answer)
    written = [write_tensor(name, outputs[name], as_binary) for name, as_binary in _wanted(request, outputs).items()]
    parameters = {"model_id": model.id, "classes": orjson.dumps(model.manifest.classes).decode()}
    if warnings := answer.warnings + _unknown_parameters(request):
        parameters["warnings"] = orjson.dumps([dict(warning) for warning in warnings]).decode()
    fields: dict[str, Any] = {"model_name": model_name, "model_version": VERSION}
    if request.id is not None:
        fields["id"] = request.id
    fields["parameters"] = parameters
    fields["outputs"] = [entry for entry, _ in written]
    head = orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
    if binary := b"".join(data for _, data in written):
        return Response(head + binary, headers={JSON_LENGTH: str(len(head))}, media_type="application/octet-stream")
    return Response(head, media_type="application/json")


def _outputs(request: InferenceRequest, answer: Answer) -> dict[str, Any]:
    """All the outputs that the answer has. Raises if the request asks for another."""
    requested = {output.name for output in request.outputs or ()}
    outputs: dict[str, Any] = {"probabilities": answer.probabilities, "label": answer.labels}
    if answer.sets is not None:
        outputs["sets"] = [orjson.dumps(names).decode() for names in answer.sets]
    elif "sets" in requested:
        raise InvalidInputError("invalid_request", "The output `sets` needs the parameter `coverage`.")
    if answer.values is not None:
        outputs["values"] = answer.values
    elif "values" in requested:
        raise InvalidInputError("invalid_request", "The output `values` needs a model whose label is a number.")
    return outputs


def _wanted(request: InferenceRequest, available: Iterable[str]) -> dict[str, bool]:
    """The outputs to send, each with whether to send it as binary."""
    binary_by_default = bool(request.parameters and request.parameters.binary_data_output)
    if not request.outputs:
        return dict.fromkeys(available, binary_by_default)
    wanted: dict[str, bool] = {}
    for output in request.outputs:
        as_binary = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = binary_by_default if as_binary is None else as_binary
    return wanted


def _unknown_parameters(request: InferenceRequest) -> list[Notice]:
    """The protocol allows any parameter, but an unknown one may be a misspelt `target_prior`."""
    given = [request.parameters, *(output.parameters for output in request.outputs or ())]
    names = [name for parameters in given if parameters for name in parameters.model_extra or ()]
    if not names:
        return []
    return [Notice(code="unknown_parameters", message=f"The parameters {quoted(names)} have no effect.")]
