"""The body of a request to predict: JSON instances, or a form with a file."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Request
from pydantic import BaseModel, Field, FiniteFloat, Json, ValidationError

from reprior.core.decisions import COSTS_HELP, Costs
from reprior.core.errors import describe_validation
from reprior.core.read_options import ReadOptions
from reprior_service.bodies import Fields, limited_chunks
from reprior_service.context import Installation
from reprior_service.prediction.queries import Query
from reprior_service.problems import invalid_request
from reprior_service.uploads import is_multipart, read_upload

Prior = dict[str, FiniteFloat]
PRIOR_HELP = "A JSON object with every class's proportion. It replaces the model's `prior` for this request."


class PredictRequest(BaseModel, extra="forbid"):
    instances: list[Any] = Field(description='Raw rows: objects by column name, nested lists, or {"b64": …} pictures.')
    target_prior: Prior | None = Field(None, description=PRIOR_HELP)
    costs: Costs | None = Field(None, description=COSTS_HELP)


class PredictForm(ReadOptions, frozen=True):
    target_prior: Annotated[Json[Prior] | None, Field(description=PRIOR_HELP)] = None
    costs: Annotated[Json[Costs] | None, Field(description=COSTS_HELP)] = None


Body = TypeVar("Body", bound=PredictRequest)
Form = TypeVar("Form", bound=PredictForm)


@asynccontextmanager
async def read_query(
    request: Request, context: Installation, json: type[Body], form: type[Form]
) -> AsyncIterator[tuple[Query, Body | Form]]:
    """The query, and all the fields that were sent. An uploaded file lasts as long as the block."""
    if not is_multipart(request):
        body = parse_json(await read_body(request), json)
        context.settings.enforce("max_predict_rows", len(body.instances), "Rows to predict")
        yield Query(instances=body.instances, target_prior=body.target_prior, costs=body.costs), body
        return
    async with context.scratch_file() as path:
        path, metadata = path.absolute(), path.absolute().with_name("metadata")
        fields, _ = await read_upload(request, form, path, "max_upload_bytes", metadata)
        query = Query(file=path, target_prior=fields.target_prior, costs=fields.costs)
        query.options = ReadOptions(**fields.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True))
        query.metadata = metadata if metadata.exists() else None
        yield query, fields


async def read_body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise invalid_request("The body must not be compressed. Send it without Content-Encoding.")
    return b"".join([chunk async for chunk in limited_chunks(request, "max_json_bytes")])


def parse_json(body: bytes, model: type[Fields]) -> Fields:
    """Not in a thread: a parser holds the interpreter's lock throughout, so the event loop would wait all the same."""
    try:
        try:
            return model.model_validate(orjson.loads(body))
        except orjson.JSONDecodeError:
            # pydantic's parser takes twice as long, but it reads the NaN that Python's clients write.
            return model.model_validate_json(body)
    except ValidationError as error:
        raise invalid_request(describe_validation(error.errors())) from error
