from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from reprior.core.errors import UnavailableError
from reprior_service.context import Context
from reprior_service.examples import example_response
from reprior_service.metrics import WorkspaceCollector

router = APIRouter(tags=["operation"])


@router.get("/healthz", responses=example_response({"status": "ok"}))
async def healthz() -> dict[str, str]:
    """Check that the API's process is alive. This touches nothing else, and needs no key."""
    return {"status": "ok"}


@router.get("/readyz", responses=example_response(dict.fromkeys(("status", "database", "broker", "storage"), "ok")))
def readyz(context: Context) -> dict[str, str]:
    """Check that the database, the broker and the storage answer. A 503 names those that do not. This needs no key."""
    faults = context.store.readiness()
    if any(faults.values()):
        raise UnavailableError("not_ready", " ".join(f"{part}: {fault}" for part, fault in faults.items() if fault))
    return dict.fromkeys(("status", *faults), "ok")


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses=example_response("reprior_queue_depth 2.0\n", media_type="text/plain"),
)
def metrics(request: Request, context: Context) -> Response:
    """Get the metrics in Prometheus's text format.

    This needs no key. But where there are keys, only a scrape that sends one sees that workspace's streams and alerts.
    """
    text = generate_latest(context.metrics.registry)
    if workspace := getattr(request.state, "workspace", None):
        text += generate_latest(WorkspaceCollector(context.store, workspace))
    return Response(text, media_type=CONTENT_TYPE_LATEST)
