from fastapi import APIRouter

from reprior.core.answers import Page
from reprior.store import WorkerRecord
from reprior_service.context import Context
from reprior_service.examples import WORKERS, example_response

router = APIRouter(prefix="/v1/workers", tags=["operation"])


@router.get("", responses=example_response(WORKERS))
def list_workers(context: Context) -> Page[WorkerRecord]:
    """List the live workers, with their devices and whether they are busy.

    They serve every workspace. While there is none, a waiting job has the warning `no_worker`.
    """
    return Page(items=context.store.workers.live(), next_cursor=None)
