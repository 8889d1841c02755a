"""The body of a request to predict: JSON instances, a form with a file, or an Arrow table."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from fastapi import Request
from pydantic import Field, FiniteFloat, Json

from reprior.artifact.manifest import Manifest
from reprior.core.installs import importing_for
from reprior.core.keywords import options_from
from reprior.core.options import COSTS_HELP, COVERAGE_HELP, PRIOR_HELP, Costs, Coverage, PredictOptions
from reprior.core.read_options import ReadOptions
from reprior_service.bodies import read_json
from reprior_service.context import Installation
from reprior_service.prediction.columns import takes_columns
from reprior_service.prediction.queries import Query
from reprior_service.uploads import is_arrow, is_multipart, read_bare_file, read_upload, read_url_fields

Prior = dict[str, FiniteFloat]
SMALL_ARROW_BYTES = 2**21


class PredictRequest(PredictOptions):
    instances: list[Any] = Field(description='Raw rows: objects by column name, nested lists, or {"b64": …} pictures.')


class PredictForm(ReadOptions, frozen=True):
    """In a form, the fields of `PredictOptions` that are objects come as JSON text."""

    target_prior: Annotated[Json[Prior] | None, Field(description=PRIOR_HELP)] = None
    costs: Annotated[Json[Costs] | None, Field(description=COSTS_HELP)] = None
    coverage: Coverage | None = Field(None, description=COVERAGE_HELP)


NO_OPTIONS = ReadOptions()
Body = TypeVar("Body", bound=PredictRequest)
Form = TypeVar("Form", bound=PredictForm)


@asynccontextmanager
async def read_query(
    request: Request, context: Installation, json: type[Body], form: type[Form]
) -> AsyncIterator[tuple[Query, Body | Form]]:
    """The query, and all the fields that were sent. An uploaded file lasts as long as the block."""
    if _is_json(request):
        body = await _read_instances(request, context, json)
        yield _with_decisions(Query(instances=body.instances), body), body
        return
    async with context.scratch_file() as path:
        metadata = path.with_name("metadata")
        if is_arrow(request):
            fields = await read_bare_file(request, form, path, "max_upload_bytes")
        else:
            fields, _ = await read_upload(request, form, path, "max_upload_bytes", metadata)
        options = options_from(dict(fields), ReadOptions)
        query = Query(file=path, options=options, metadata=metadata if metadata.exists() else None)
        yield _with_decisions(query, fields), fields


async def read_query_in_memory(request: Request, context: Installation, manifest: Manifest) -> Query | None:
    """In the form that is quickest for this model. If that is a file, this is None and `read_query` can follow."""
    if _is_json(request):
        body = await _read_instances(request, context, PredictRequest)
        return _with_decisions(Query.of_instances(body.instances, manifest), body)
    length = int(request.headers.get("content-length", 0))
    is_small = 0 < length <= min(SMALL_ARROW_BYTES, context.settings.max_upload_bytes)
    has_read_options = not PredictOptions.model_fields.keys() >= request.query_params.keys()
    if not (is_arrow(request) and is_small and takes_columns(manifest)) or has_read_options:
        return None
    with importing_for("Arrow", "Install it"):
        from reprior_service.prediction.arrow_columns import columns_from_arrow

    fields = read_url_fields(request, PredictForm)
    columns = columns_from_arrow(await request.body(), manifest, context.settings)
    return _with_decisions(Query(columns=columns, options=NO_OPTIONS), fields) if columns else None


def _is_json(request: Request) -> bool:
    return not (is_multipart(request) or is_arrow(request))


async def _read_instances(request: Request, context: Installation, json: type[Body]) -> Body:
    body = await read_json(request, json)
    context.settings.enforce("max_predict_rows", len(body.instances), "Rows to predict")
    return body


def _with_decisions(query: Query, fields: PredictRequest | PredictForm) -> Query:
    query.target_prior = fields.target_prior
    query.costs = fields.costs
    query.coverage = fields.coverage
    return query
