"""What the routes are given."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from anyio import CancelScope, to_thread
from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from reprior.core.errors import quoted
from reprior.store import Store
from reprior_service.auditing import Auditing
from reprior_service.job_events import JobEvents
from reprior_service.long_work import LongWork
from reprior_service.metrics import Metrics
from reprior_service.prediction.serving import ServedModels
from reprior_service.problems import invalid_request
from reprior_service.uploads import is_arrow


class Installation:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.settings = store.settings
        self.metrics = Metrics(store)
        self.served = ServedModels(store)
        self.auditing = Auditing(store)
        self.job_events = JobEvents(store)
        self.compute = LongWork().run

    @asynccontextmanager
    async def scratch_file(self) -> AsyncIterator[Path]:
        """Where an upload may be written. Its name owes nothing to the client."""
        with ExitStack() as stack:
            yield stack.enter_context(self.store.blobs.scratch()) / "upload"
            # Removing gigabytes takes a while.
            with CancelScope(shield=True):
                await to_thread.run_sync(stack.close)


async def _installation(request: Request) -> Installation:
    return request.app.state.installation


async def _workspace(request: Request) -> str:
    return request.state.workspace


async def _refuse_unknown_parameters(request: Request) -> None:
    """A field that was put in the URL by mistake would be ignored, and the answer would look right."""
    endpoint = request.scope["route"].dependant
    known = [parameter.alias for part in (endpoint, *endpoint.dependencies) for parameter in part.query_params]
    if unknown := sorted(set(request.query_params) - set(known)):
        takes = ", ".join(known) or "none"
        raise invalid_request(f"Unknown query parameters: {quoted(unknown)}. This route takes {takes}.")


class DirectRoute(APIRoute):
    """For an endpoint of (the path's first id, request, context, workspace) that returns a Response.

    FastAPI's own resolution of those four takes a third of the time of a small prediction.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            if request.scope["query_string"] and not is_arrow(request):
                await _refuse_unknown_parameters(request)
            context = await _installation(request)
            workspace = await _workspace(request)
            return await self.endpoint(next(iter(request.path_params.values())), request, context, workspace)

        return handle


Context = Annotated[Installation, Depends(_installation)]
Workspace = Annotated[str, Depends(_workspace)]
# HTTPBearer only puts the scheme in the OpenAPI schema: the gate has checked the key by then.
V1_DEPENDENCIES = [Depends(HTTPBearer(auto_error=False)), Depends(_refuse_unknown_parameters)]
