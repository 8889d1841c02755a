"""`reprior audit` and `reprior measure`: one step of an audit that is kept in a folder, here or on a service."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from reprior.audit.audit import Audit
from reprior.audit.measuring import measure as measure_here
from reprior.cli.audit_flags import Step
from reprior.cli.display import show_audit, show_change, show_item, show_warnings
from reprior.cli.output import AUDIT, staging
from reprior.client import Client
from reprior.client.answers import AuditInfo
from reprior.core.audits import AuditSize, Joining, NextItem, SegmentComparison
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.files import write_whole
from reprior.core.read_options import ReadOptions
from reprior.core.terminal import print_message
from reprior.io.number_text import parse_whole_number

SETUP = "audit-setup.json"


class Setup(BaseModel):
    """What the first call settled, so that later ones need not repeat it."""

    reading: ReadOptions = ReadOptions()
    joining: Joining = Joining()
    audit_id: str | None = None  # On a service.


class RemoteAudit:
    """An audit on a service, with the methods of `Audit`."""

    def __init__(self, client: Client, state: AuditInfo) -> None:
        self._audits = client.audits
        self.state = state

    def label(self, labels: Any, **fields: Any) -> None:
        self.state = self._audits.label(self.state, labels, **fields)

    def extend(self, **size: Any) -> None:
        self.state = self._audits.extend(self.state, **size)

    def next(self, rater: str, second_opinion: bool) -> NextItem | None:
        return self._audits.next(self.state, rater, second_opinion=second_opinion)

    def compare(self, segment: str, other: str) -> SegmentComparison:
        return self._audits.compare(self.state, segment, other)

    def write_items(self, path: Path, rater: str | None) -> None:
        self._audits.write_items(self.state, path, rater)

    def save(self, path: Path) -> None:
        write_whole(path, self.state.model_dump_json(indent=1).encode())


def measure(
    rows: str, metadata: str | None, reading: ReadOptions, step: Step, joining: Joining, url: str | None, out: Path
) -> None:
    setup = setup_in(out, reading, url)
    if joining.model_fields_set and url is None:
        message = "--series needs --url. With no service, give each period its own --out, and run `reprior trend`."
        raise InvalidInputError("bad_option", message)
    if setup.audit_id is None:
        setup.joining = joining
    elif joining.model_fields_set and joining != setup.joining:
        raise InvalidInputError("bad_option", f"The audit in {out} is under way. Give another period its own --out.")
    fields = setup.reading.model_dump(exclude_unset=True)

    def start_there(client: Client) -> AuditInfo:
        dataset = client.datasets.upload(rows, metadata=metadata, **fields)
        return client.audits.create(dataset=dataset, **given_fields(step.options), **given_fields(joining))

    def open_here(resume: Path | None) -> Audit:
        return measure_here(rows, metadata=metadata, resume=resume, **given_fields(step.options), **fields)

    with advanced(out, setup, step, url, start_there, open_here, inputs=[rows, metadata]):
        pass


@contextmanager
def advanced(
    folder: Path,
    setup: Setup,
    step: Step,
    url: str | None,
    start_there: Callable[[Client], AuditInfo],
    open_here: Callable[[Path | None], Audit],
    inputs: Sequence[str | None],
) -> Iterator[Audit | RemoteAudit]:
    """The first call draws rows. Later ones take labels, or draw more if they give a size."""
    saved = folder / AUDIT
    is_new = not saved.exists()
    size = step.options.model_dump(include=set(AuditSize.model_fields), exclude_none=True)
    if not is_new and step.options.model_dump(exclude=set(AuditSize.model_fields), exclude_defaults=True):
        raise InvalidInputError(
            "bad_option", f"{saved} is under way, so its plan is fixed. Leave those flags out, or use another folder."
        )
    with ExitStack() as stack:
        audit: Audit | RemoteAudit
        if url is None:
            audit = open_here(None if is_new else saved)
        else:
            client = stack.enter_context(Client(url))
            audit = RemoteAudit(client, client.audits.get(setup.audit_id) if setup.audit_id else start_there(client))
            setup.audit_id = audit.state.id
        for labels in filter(None, (step.labels, _answers(step.answers))):
            audit.label(labels, **step.labelling.model_dump())
        if size and not is_new:
            audit.extend(**size)
        item = _next_item(audit, step) if step.wants_next else None
        with staging(folder, [AUDIT, SETUP], filter(None, (*inputs, step.labels))) as scratch:
            audit.save(scratch / AUDIT)
            (scratch / SETUP).write_text(setup.model_dump_json(indent=1, exclude_unset=True), encoding="utf-8")
        yield audit
        if step.wants_next:
            show_item(item, step.as_json)
        else:
            _show(audit, step)
            _offer_sheet(audit, step, folder)


def setup_in(folder: Path, reading: ReadOptions, url: str | None) -> Setup:
    if not (folder / SETUP).exists():
        if url and (folder / AUDIT).exists():
            raise InvalidInputError("bad_option", f"The audit in {folder} is not on a service. Leave --url out.")
        return Setup(reading=reading)
    setup = Setup.model_validate_json((folder / SETUP).read_bytes())
    if bool(url) != bool(setup.audit_id):
        remedy = "is on a service. Give its --url" if setup.audit_id else "is not on a service. Leave --url out"
        raise InvalidInputError("bad_option", f"The audit in {folder} {remedy}.")
    if reading.model_fields_set and reading != setup.reading:
        raise InvalidInputError(
            "bad_option", f"The audit in {folder} reads its file in another way. Leave those flags out."
        )
    return setup


def given_fields(options: BaseModel) -> dict[str, Any]:
    return options.model_dump(exclude_unset=True)


def _answers(assignments: Sequence[str]) -> Mapping[int, str]:
    answers = {}
    for assignment in assignments:
        row, equals, label = assignment.partition("=")
        number = parse_whole_number(row)
        if number is None or not equals:
            raise InvalidInputError("bad_option", f"--answer takes ROW=LABEL, not {quoted([assignment])}.")
        answers[number] = label
    return answers


def _next_item(audit: Audit | RemoteAudit, step: Step) -> NextItem | None:
    if step.labelling.rater is None:
        raise InvalidInputError("bad_option", "--next needs --rater, the name of whoever labels the row.")
    return audit.next(step.labelling.rater, second_opinion=step.second_opinion)


def _show(audit: Audit | RemoteAudit, step: Step) -> None:
    state = audit.state
    comparison = audit.compare(*step.compare) if step.compare else None
    if step.as_json:
        print((comparison or state).model_dump_json())
    elif comparison and step.compare:
        show_change(comparison.change, comparison.mean_change, " less ".join(step.compare))
    elif state.estimate:
        show_audit(state.estimate)
    show_warnings([*state.warnings, *(state.estimate.warnings if state.estimate else [])])


def _offer_sheet(audit: Audit | RemoteAudit, step: Step, folder: Path) -> None:
    count = len(audit.state.items)
    waiting = count - audit.state.labeled
    sheet = step.items or folder / f"items-{count}.csv"
    # One that exists may hold labels that have not been handed in yet.
    if (waiting or step.items) and not sheet.exists():
        audit.write_items(sheet, step.labelling.rater)
    if waiting:
        print_message(
            f"{waiting} rows wait for a label. Fill in {sheet}, and give it as --labels, without --rows or --by."
        )
