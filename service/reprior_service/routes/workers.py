from fastapi import APIRouter

from reprior.core.answers import Page
from reprior.store import WorkerRecord
from reprior_service.context import Context
from reprior_service.examples import WORKERS, answers

router = APIRouter(prefix="/v1/workers", tags=["operation"])


@router.get("", responses=answers(WORKERS))
def list_workers(context: Context) -> Page[WorkerRecord]:
    """The live workers and their devices. They serve every workspace."""
    return Page(items=context.store.workers.live(), next_cursor=None)
