from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from reprior.core.errors import UnavailableError
from reprior_service.context import Context
from reprior_service.examples import answers
from reprior_service.metrics import WorkspaceCollector

router = APIRouter(tags=["operation"])


@router.get("/healthz", responses=answers({"status": "ok"}))
async def healthz() -> dict[str, str]:
    """The process is alive. This touches nothing else."""
    return {"status": "ok"}


@router.get("/readyz", responses=answers(dict.fromkeys(("status", "database", "broker", "storage"), "ok")))
def readyz(context: Context) -> dict[str, str]:
    """The database, the broker and the storage answer. Otherwise a 503 names those that do not."""
    faults = context.store.readiness()
    if any(faults.values()):
        raise UnavailableError("not_ready", " ".join(f"{part}: {fault}" for part, fault in faults.items() if fault))
    return dict.fromkeys(("status", *faults), "ok")


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses=answers("reprior_queue_depth 2.0\n", media_type="text/plain"),
)
def metrics(request: Request, context: Context) -> Response:
    """In Prometheus's text format. With a workspace's key, also its streams' proportions and its alerts."""
    text = generate_latest(context.metrics.registry)
    if workspace := getattr(request.state, "workspace", None):
        text += generate_latest(WorkspaceCollector(context.store, workspace))
    return Response(text, media_type=CONTENT_TYPE_LATEST)
