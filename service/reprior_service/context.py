"""What the routes are given."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from anyio import CancelScope, to_thread
from fastapi import Depends, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from reprior.core.errors import quoted
from reprior.store import Store
from reprior_service.auditing import Auditing
from reprior_service.importing import Imports
from reprior_service.job_events import JobEvents
from reprior_service.long_work import LongWork
from reprior_service.metrics import Metrics
from reprior_service.prediction.serving import ServedModels
from reprior_service.problems import invalid_request
from reprior_service.served_streams import ServedStreams
from reprior_service.uploads import is_arrow


class Installation:
    """What the requests of one API process share."""

    def __init__(self, store: Store) -> None:
        long_work = LongWork()
        self.store = store
        self.settings = store.settings
        self.metrics = Metrics(store)
        self.served = ServedModels(store)
        self.served_streams = ServedStreams(store, self.served, long_work)
        self.auditing = Auditing(store)
        self.imports = Imports(store.settings)
        self.job_events = JobEvents(store)
        self.compute = long_work.run

    @asynccontextmanager
    async def scratch_file(self) -> AsyncIterator[Path]:
        """A path for an upload, in a folder that lasts as long as the block. The client has no say in its name."""
        with ExitStack() as stack:
            yield stack.enter_context(self.store.blobs.scratch()) / "upload"
            # Removing gigabytes takes a while, so it is done outside the event loop.
            with CancelScope(shield=True):
                await to_thread.run_sync(stack.close)


async def _installation(request: Request) -> Installation:
    return request.app.state.installation


async def _workspace(request: Request) -> str:
    return request.state.workspace


def _query_parameters(dependant: Dependant) -> list[str]:
    names = [parameter.alias for parameter in dependant.query_params]
    for dependency in dependant.dependencies:
        names += _query_parameters(dependency)
    return names


async def _refuse_unknown_parameters(request: Request) -> None:
    """A field that was put in the URL by mistake would be ignored, and the answer would look right."""
    known = _query_parameters(request.scope["route"].dependant)
    if unknown := sorted(set(request.query_params) - set(known)):
        takes = ", ".join(known) or "none"
        raise invalid_request(f"Unknown query parameters: {quoted(unknown)}. This route takes {takes}.")


class DirectRoute(APIRoute):
    """A route that calls its endpoint directly, with the path's first id, the request, the context and the workspace.

    The endpoint must return a Response. FastAPI's own resolution of those four arguments takes a third of the time of
    a small prediction.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            if request.scope["query_string"] and not is_arrow(request):
                await _refuse_unknown_parameters(request)
            object_id = next(iter(request.path_params.values()))
            return await self.endpoint(object_id, request, request.app.state.installation, request.state.workspace)

        return handle


Context = Annotated[Installation, Depends(_installation)]
Workspace = Annotated[str, Depends(_workspace)]
# HTTPBearer only puts the scheme in the OpenAPI schema. `AccessControl` has checked the key before any route runs.
V1_DEPENDENCIES = [Depends(HTTPBearer(auto_error=False)), Depends(_refuse_unknown_parameters)]
