"""Put new labels into an audit's items, without losing any that were there."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from reprior.audit.names import LONGEST_NAME, ClassNames, number_in
from reprior.audit.votes import with_votes
from reprior.core.audits import UNNAMED, AuditItem, AuditState, LabelOptions, ReplacedLabel, RowLabel
from reprior.core.errors import ConflictError, InvalidInputError, Notice, quoted
from reprior.core.ordered import LabelKind
from reprior.io.cells.tags import tags_in, tags_text
from reprior.io.labels.spellings import spelling_key, unwrapped
from reprior.io.raters import classes_in
from reprior.io.table import cell_text

# More new classes than the first, or than the second where hardly any comes twice, are the wrong column's values.
MOST_NEW_CLASSES = 200
MOST_UNREPEATED_CLASSES = 40
# Among classes that only the labels name, one that this many rows of a request get is no slip for another.
NO_SLIP_COUNT = 3
MOST_REPLACED = 10


class SheetLabel(RowLabel, frozen=True):
    """A label from a sheet. `downloaded` is the `label_mark` of what the sheet's row held at first."""

    downloaded: str


class Answer(NamedTuple):
    label: str | None
    is_skip: bool
    # For a label from a sheet.
    downloaded: str | None = None


def label_mark(label: str | None) -> str:
    """A few letters that tell one label from another, and show neither."""
    return hashlib.sha256((label or "").encode(errors="replace")).hexdigest()[:6]


def with_labels(
    state: AuditState, labels: Iterable[RowLabel], options: LabelOptions, classes: list[str], is_open: bool = False
) -> list[AuditItem]:
    """`classes` are those known apart from any label, and `is_open` says that others are to be expected."""
    items = {item.row: item for item in state.items}
    labels = [label.model_copy(update={"rater": label.rater or options.rater or UNNAMED}) for label in labels]
    for label in labels:
        if label.row not in items:
            raise InvalidInputError("row_not_asked", f"Row {label.row} is not one of the audit's. See its `items`.")
    names = _class_names(state, labels, [*classes, *options.new_classes], is_open)

    answers: dict[tuple[int, str], Answer] = {}
    conflicts = []
    for label in labels:
        answer = _answer(label, names, state.label_kind)
        rater = label.rater or UNNAMED
        if isinstance(label, SheetLabel):
            item = items[label.row]
            answer = answer._replace(downloaded=label.downloaded)
            if _came_with_the_sheet(answer) and answer.label in (item.label, item.votes.get(rater)):
                continue
            if _is_stale(answer, item, rater) and options.on_conflict != "replace":
                conflicts.append(_change_text(item.row, answer.label, "now", _present(item, rater)))
                continue
        first = answers.setdefault((label.row, rater), answer)
        if first.label != answer.label:
            both = quoted([first.label or "", answer.label or ""])
            raise InvalidInputError("conflicting_labels", f"Row {label.row} is given twice, as {both}. Keep one.")
    if conflicts and options.on_conflict == "refuse":
        raise _stale_sheet(conflicts)

    for (row, rater), answer in answers.items():
        items[row] = _answered(items[row], rater, answer, state.label_kind)
    return list(items.values())


def _class_names(state: AuditState, labels: list[RowLabel], known: list[str], is_open: bool) -> ClassNames:
    if state.label_kind == "number":
        return ClassNames([])
    # A new class that only the corrected labels hold must not stand in the way of their correction.
    changing = {(label.row, label.rater) for label in labels}
    kept = {vote for item in state.items for rater, vote in item.votes.items() if (item.row, rater) not in changing}
    names = ClassNames([*known, *(name for vote in kept for name in classes_in(vote, state.label_kind))])

    written = Counter(text for label in labels for text in _texts(label, state.label_kind))
    new = {text: count for text, count in written.items() if not names.knows(text) and not names.is_skip(text)}
    distinct = len({spelling_key(text) for text in new})
    if distinct > MOST_NEW_CLASSES or (distinct > MOST_UNREPEATED_CLASSES and distinct > 0.8 * written.total()):
        raise InvalidInputError(
            "too_many_new_classes",
            f"The labels hold {distinct:,} different new classes, such as {quoted(new, 3)}. Is this the wrong column? "
            "If they are all meant, name them in `new_classes`. Numbers need an upload with label_kind=number.",
        )
    named_classes = ClassNames(known)
    for text, count in Counter(new).most_common():
        is_no_slip = is_open and count >= NO_SLIP_COUNT and not named_classes.near(text)
        if is_no_slip and len(text) <= LONGEST_NAME and not names.knows(text):
            names.add(text)
    return names


def _texts(label: RowLabel, label_kind: LabelKind) -> list[str]:
    """The names that a label is written with."""
    if label_kind == "tags":
        return tags_in(tags_text(label.label) or "-")
    text = cell_text(label.label)
    if isinstance(label.label, list) and len(label.label) < 2:
        text = "".join(map(cell_text, label.label))
    plain = unwrapped(text.strip()) or ""
    if (isinstance(label.label, list) and len(label.label) > 1) or plain.count(";") > text.count(";"):
        raise InvalidInputError(
            "unclear_label", f"Row {label.row} has several labels. That needs an upload with label_kind=tags."
        )
    if plain != text.strip():
        text = plain
    return [text] if text.strip() else []


def _answer(label: RowLabel, names: ClassNames, label_kind: LabelKind) -> Answer:
    texts = _texts(label, label_kind)
    if len(texts) == 1 and names.is_skip(texts[0]):
        return Answer(None, is_skip=True)
    is_blank = tags_text(label.label) is None if label_kind == "tags" else not texts
    if is_blank:
        return Answer(None, label.skipped)
    if label_kind == "number":
        return Answer(number_in(texts[0], label.row), is_skip=False)
    classes = [names.meant_by(text, label.row) for text in texts]
    return Answer(tags_text(classes) if label_kind == "tags" else classes[0], is_skip=False)


def _came_with_the_sheet(answer: Answer) -> bool:
    """Such a label is not the word of whoever sends the sheet back."""
    return answer.label is not None and label_mark(answer.label) == answer.downloaded


def _present(item: AuditItem, rater: str) -> str | None:
    """The label that this rater's sheet would show now."""
    return item.votes.get(rater, item.label if rater == UNNAMED else None)


def _is_stale(answer: Answer, item: AuditItem, rater: str) -> bool:
    """Whether a sheet's label would undo one that its sender has not seen."""
    present = _present(item, rater)
    if _came_with_the_sheet(answer):
        return bool(item.votes or item.replaced)
    if present in (None, answer.label) or label_mark(present) == answer.downloaded:
        return False
    # A later copy of the sheet that gave the present label may correct it. An earlier copy brings an old label back.
    is_old = answer.label is not None and ReplacedLabel(rater=rater, label=answer.label) in item.replaced
    return is_old or item.stamps.get(rater) != answer.downloaded


def replacement_warnings(before: list[AuditItem], after: list[AuditItem]) -> list[Notice]:
    """Two people may have filled in copies of one sheet, which cannot be told from one person's correction."""
    changes = [
        _change_text(old.row, new.votes.get(rater), "was", old.votes[rater])
        for old, new in zip(before, after, strict=True)
        for rater, stamp in old.stamps.items()
        if new.stamps.get(rater) == stamp and new.votes.get(rater) != old.votes[rater]
    ]
    message = (
        f"The sheet changed labels that an earlier copy of it gave: {_listed(changes)}. If the copies were different "
        "people's, send each with its `rater`."
    )
    return [Notice(code="labels_replaced", message=message)] if changes else []


def _change_text(row: int, label: str | None, when: str, other: str | None) -> str:
    return f"row {row} ({quoted([label or 'skip'])}, {when} {quoted([other or 'no label'])})"


def _listed(changes: list[str]) -> str:
    shown = "; ".join(changes[:8])
    return f"{shown}; and {len(changes) - 8} more" if len(changes) > 8 else shown


def _stale_sheet(conflicts: list[str]) -> ConflictError:
    return ConflictError(
        "stale_sheet",
        f"The sheet contradicts labels that were given after it was downloaded: {_listed(conflicts)}. None of its "
        "labels was taken. Send it with `on_conflict` set to `keep` to keep the audit's, or to `replace` to take "
        "the sheet's.",
    )


def _answered(item: AuditItem, rater: str, answer: Answer, label_kind: LabelKind) -> AuditItem:
    superseded = {rater}
    # Someone who changes the unnamed label on their sheet corrects it, and does not vote against it.
    if UNNAMED in item.votes and label_mark(item.votes[UNNAMED]) == answer.downloaded and answer.label is not None:
        superseded.add(UNNAMED)
    votes = {name: vote for name, vote in item.votes.items() if name not in superseded}
    stamps = {name: stamp for name, stamp in item.stamps.items() if name in votes}
    if answer.label is not None:
        votes[rater] = answer.label
        if answer.downloaded:
            stamps[rater] = answer.downloaded
    replaced = [ReplacedLabel(rater=name, label=vote) for name, vote in item.votes.items() if votes.get(name) != vote]
    skipped_by = [name for name in item.skipped_by if name != rater]
    if answer.is_skip and rater != UNNAMED:
        skipped_by.append(rater)
    item = with_votes(item, votes, label_kind)
    item.skipped = answer.is_skip and not votes
    item.skipped_by = skipped_by
    item.stamps = stamps
    item.replaced = [*item.replaced, *replaced][-MOST_REPLACED:]
    if item.handout and rater in (item.handout.rater, UNNAMED):
        item.handout = None
    return item
