"""The body of a request to predict: JSON instances, a form with a file, or an Arrow table."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from fastapi import Request
from pydantic import Field, FiniteFloat, Json

from reprior.core.keywords import options_from
from reprior.core.options import COSTS_HELP, COVERAGE_HELP, PRIOR_HELP, Costs, Coverage, PredictOptions
from reprior.core.read_options import ReadOptions
from reprior_service.bodies import read_json
from reprior_service.context import Installation
from reprior_service.prediction.queries import Query
from reprior_service.uploads import is_arrow, is_multipart, read_bare_file, read_upload

Prior = dict[str, FiniteFloat]


class PredictRequest(PredictOptions):
    instances: list[Any] = Field(description='Raw rows: objects by column name, nested lists, or {"b64": …} pictures.')


class PredictForm(ReadOptions, frozen=True):
    """In a form, the fields of `PredictOptions` that are objects come as JSON text."""

    target_prior: Annotated[Json[Prior] | None, Field(description=PRIOR_HELP)] = None
    costs: Annotated[Json[Costs] | None, Field(description=COSTS_HELP)] = None
    coverage: Coverage | None = Field(None, description=COVERAGE_HELP)


Body = TypeVar("Body", bound=PredictRequest)
Form = TypeVar("Form", bound=PredictForm)


@asynccontextmanager
async def read_query(
    request: Request, context: Installation, json: type[Body], form: type[Form]
) -> AsyncIterator[tuple[Query, Body | Form]]:
    """The query, and all the fields that were sent. An uploaded file lasts as long as the block."""
    if not (is_multipart(request) or is_arrow(request)):
        body = await read_json(request, json)
        context.settings.enforce("max_predict_rows", len(body.instances), "Rows to predict")
        query = Query(
            instances=body.instances, target_prior=body.target_prior, costs=body.costs, coverage=body.coverage
        )
        yield query, body
        return
    async with context.scratch_file() as path:
        metadata = path.with_name("metadata")
        if is_arrow(request):
            fields = await read_bare_file(request, form, path, "max_upload_bytes")
        else:
            fields, _ = await read_upload(request, form, path, "max_upload_bytes", metadata)
        query = Query(
            file=path,
            options=options_from(dict(fields), ReadOptions),
            metadata=metadata if metadata.exists() else None,
            target_prior=fields.target_prior,
            costs=fields.costs,
            coverage=fields.coverage,
        )
        yield query, fields
