"""Every failure as application/problem+json (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from reprior.core.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    QueueFullError,
    RepriorError,
    TooLargeError,
    UnavailableError,
    describe_validation,
)

MEDIA_TYPE = "application/problem+json"
# The Open Inference Protocol asks for plain JSON.
V2_MEDIA_TYPE = "application/json"
# The first class that fits counts, so a subclass stands before its base.
STATUSES = {
    TooLargeError: 413,
    InvalidInputError: 422,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    QueueFullError: 429,
    UnavailableError: 503,
}
ROUTING_FAULTS = {
    404: ("not_found", "There is no such route. /docs lists them."),
    405: ("method_not_allowed", "The route does not take this method. /docs lists those that it takes."),
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.")
    code: str = Field(description="A name for the cause, for programs. It is stable across releases.")
    error: str | None = Field(
        None, description="Under /v2 this repeats `detail`, since that protocol's clients look here."
    )


def problem_responses(media_type: str) -> dict[int | str, dict[str, Any]]:
    content = {media_type: {"schema": Problem.model_json_schema()}}
    return {
        "4XX": {"description": "The request is refused.", "content": content},
        "5XX": {"description": "The server cannot answer.", "content": content},
    }


def problem(scope: Scope, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A detail may quote a file's text, and a lone surrogate there has no UTF-8 form.
    detail = detail.encode(errors="backslashreplace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)
    media_type = MEDIA_TYPE
    if scope["path"].startswith("/v2"):
        body.error = detail
        media_type = V2_MEDIA_TYPE
    return Response(body.model_dump_json(exclude_none=True), status, headers, media_type)


def invalid_request(findings: str) -> InvalidInputError:
    return InvalidInputError("invalid_request", findings)


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(RepriorError)
    async def on_reprior_error(request: Request, error: RepriorError) -> Response:
        status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)
        headers = {"Retry-After": "10"} if status in (429, 503) else None
        return problem(request.scope, status, error.code, error.message, headers)

    @app.exception_handler(RequestValidationError)
    async def on_validation_error(request: Request, error: RequestValidationError) -> Response:
        return await on_reprior_error(request, invalid_request(describe_validation(error.errors())))

    @app.exception_handler(HTTPException)
    async def on_http_exception(request: Request, error: HTTPException) -> Response:
        code, detail = ROUTING_FAULTS.get(error.status_code, ("bad_request", error.detail))
        return problem(request.scope, error.status_code, code, detail, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def on_disconnect(request: Request, _: ClientDisconnect) -> Response:
        return problem(
            request.scope, 400, "incomplete_body", "The connection closed before the body was whole. Send it again."
        )
