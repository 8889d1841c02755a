"""Which jobs and audits fit a series. All its jobs have the same classes, while an audit has only those that it met."""

from collections.abc import Sequence
from typing import NamedTuple

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.ordered import LabelKind, Labels
from reprior.core.series import Rule
from reprior.io.cells.labels import respellings
from reprior.series.alerts import check_rules
from reprior.series.change import require_same_classes

MEASURED = {"class": "classes", "ordinal": "classes", "number": "a number", "tags": "tags"}


class Members(NamedTuple):
    """What is known of a series' periods, and of the jobs that are about to make some."""

    kind: LabelKind
    classes: list[str]
    # None if it has only audits of datasets.
    job_classes: list[str] | None


def require_job_fits(job: Labels, members: Members | None, rules: Sequence[Rule]) -> None:
    check_rules(rules, [*job.classes, *(members.classes if members else ())], job.kind)
    if members and members.job_classes is not None:
        require_same_classes(job.classes, members.job_classes, "its series", (job.kind, members.kind))
    elif members:
        _require_alike(job, members)


def require_audit_fits(audit: Labels, members: Members | None, rules: Sequence[Rule]) -> None:
    if members:
        _require_alike(audit, members)
    elif audit.classes:
        check_rules(rules, audit.classes, audit.kind)


def check_new_rules(rules: Sequence[Rule], present: Sequence[Rule], members: Members | None) -> None:
    """A rule that is there may stay, though no period may have its class any more."""
    if members and members.classes:
        check_rules([rule for rule in rules if rule not in present], members.classes, members.kind)


def _require_alike(labels: Labels, members: Members) -> None:
    if MEASURED[labels.kind] != MEASURED[members.kind]:
        raise InvalidInputError(
            "different_classes", f"This measures {MEASURED[labels.kind]}, and its series {MEASURED[members.kind]}."
        )
    if labels.kind == "number" or not (labels.classes and members.classes):
        return
    respelled = {name: known for name, known in respellings(labels.classes, members.classes).items() if known}
    if respelled:
        raise InvalidInputError(
            "different_classes",
            f"This has the classes {quoted(respelled)}, which its series spells {quoted(respelled.values())}.",
        )
    if labels.kind != "tags" and set(labels.classes).isdisjoint(members.classes):
        raise InvalidInputError(
            "different_classes",
            f"This has the classes {quoted(labels.classes)}, and its series only others: {quoted(members.classes)}.",
        )
