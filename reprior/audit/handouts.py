"""Hand each row to one rater at a time, so that no two label the same row by accident."""

from datetime import UTC, datetime, timedelta

from reprior.audit.contents import has_pictures, picture_url, records_of, shown_frame
from reprior.core.audits import AuditItem, AuditState, Handout, NextItem, NextRequest
from reprior.io.dataset import Dataset

HANDOUT_TIME = timedelta(minutes=10)


def hand_out(state: AuditState, request: NextRequest, now: datetime | None = None) -> AuditState:
    """The rater keeps the row that they hold, or gets the first free one. `held_item` then finds it."""
    now = now or datetime.now(UTC)
    wanted = [item for item in state.items if _wants_label(item, request)]
    held = (item for item in wanted if item.handout and item.handout.rater == request.rater)
    free = (item for item in wanted if item.handout is None or item.handout.until <= now)
    chosen = next(held, None) or next(free, None)

    def updated(item: AuditItem) -> AuditItem:
        if item is chosen:
            return item.model_copy(update={"handout": Handout(rater=request.rater, until=now + HANDOUT_TIME)})
        if item.handout and item.handout.rater == request.rater:
            return item.model_copy(update={"handout": None})
        return item

    return state.model_copy(update={"items": [updated(item) for item in state.items]})


def held_item(state: AuditState, rater: str, dataset: Dataset) -> NextItem | None:
    for item in state.items:
        if item.handout and item.handout.rater == rater:
            (columns,) = records_of(shown_frame([item], dataset))
            image = picture_url(item, dataset) if has_pictures(dataset) else None
            return NextItem(
                row=columns.pop("row"), id=columns.pop("id"), columns=columns, image=image, until=item.handout.until
            )
    return None


def _wants_label(item: AuditItem, request: NextRequest) -> bool:
    if request.second_opinion:
        return bool(item.votes) and request.rater not in item.votes and request.rater not in item.skipped_by
    return not item.votes and not item.skipped
