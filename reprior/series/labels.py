"""A period's labels: how they count in its figures, and what may take its place."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from reprior.core.audits import AuditState
from reprior.core.errors import ConflictError, quoted
from reprior.core.series import Figures
from reprior.series.figures import with_audit
from reprior.series.pooling import pooled_estimate


class Audited(NamedTuple):
    """An audit of a period's rows."""

    state: AuditState
    # The own figures of the job that it was drawn from, which may be an earlier one than the period's.
    drawn_from: Figures | None


def period_figures(job: Figures, audits: Sequence[Audited]) -> Figures:
    """The job's own figures, with the labels of the audits, which are oldest first."""
    estimate = pooled_estimate([audit.state for audit in audits])
    if estimate is None:
        return job
    fullest = max(reversed(audits), key=lambda audit: audit.state.labeled)
    if earlier := fullest.drawn_from:
        has_same_classes = set(earlier.classes) == set(job.classes)
        # A job that learned from an audit only repeats what the labels said then.
        repeats_labels = job.audited and has_same_classes
        has_other_bins = job.label_kind == "number" and not has_same_classes
        if repeats_labels or has_other_bins:
            job = earlier.model_copy(update={"verdict": job.verdict})
    return with_audit(job, estimate)


def are_same_rows(digest: str | None, other: str | None) -> bool:
    """Rows that are not known count as different."""
    return digest is not None and digest == other


def check_replacement(period: str, *, has_labels: bool, keeps_labels: bool, replace: bool) -> None:
    if has_labels and not keeps_labels and not replace:
        raise ConflictError(
            "period_has_labels",
            f"The period {quoted([period])} has labels, which this job would drop. They stay only with the same rows "
            "in the same order. To take the period's place all the same, set `replace`.",
        )


def skipped_periods(periods: Iterable[str], existing: Collection[str], replace: bool) -> list[str]:
    """A split leaves the periods that exist, since a file may hold a few stray rows of a period that is complete."""
    return [] if replace else [period for period in periods if period in existing]
