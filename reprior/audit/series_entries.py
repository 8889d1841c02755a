"""What each period of a series in this process is made of, and the file that holds all of them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from reprior.audit.audit import Audit
from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.errors import InvalidInputError, describe_validation
from reprior.core.series import Alert, Figures, Rule
from reprior.series.figures import figures_of_audits
from reprior.series.labels import Audited, period_figures

FORMAT_VERSION = 1


class SavedAudit(BaseModel):
    state: AuditState
    drawn_from: Figures | None


class SavedPeriod(BaseModel):
    job: Figures | None
    rows_digest: str | None
    audits: list[SavedAudit]


class SavedSeries(BaseModel):
    format_version: int = Field(ge=1, le=FORMAT_VERSION)
    name: str
    rules: list[Rule]
    alerts: list[Alert]
    periods: dict[str, SavedPeriod]


def read_series(path: str | os.PathLike[str]) -> SavedSeries:
    try:
        return SavedSeries.model_validate_json(Path(path).read_bytes())
    except ValidationError as error:
        message = f"This is not a series that this Reprior can load: {describe_validation(error.errors())}"
        raise InvalidInputError("bad_series", message) from error


@dataclass
class PeriodAudit:
    # An `Audit` may get more labels. A bare state has no rows, and stays as it is.
    audit: Audit | AuditState
    # The own figures of the job that it was drawn from.
    drawn_from: Figures | None

    @property
    def state(self) -> AuditState:
        return self.audit.state if isinstance(self.audit, Audit) else self.audit

    def is_continued_by(self, other: "PeriodAudit") -> bool:
        """Whether the other is this audit, at the same point or a later one."""
        if other.audit is self.audit:
            return True
        seen = {item.row for item in other.state.items if item.votes or item.replaced}
        has_all_labels = all(item.row in seen for item in self.state.items if item.votes)
        return self._is_saved_copy_of(other) and has_all_labels

    def is_restarted_by(self, other: "PeriodAudit") -> bool:
        """Whether the other is this audit as it was first drawn, with rows that this one has lost."""
        drawn = {item.row for item in self.state.items}
        is_fresh = not other.state.labeled and all(item.row in drawn for item in other.state.items)
        return self._is_saved_copy_of(other) and is_fresh

    def _is_saved_copy_of(self, other: "PeriodAudit") -> bool:
        return isinstance(self.audit, AuditState) and self.audit.sheet_key == other.state.sheet_key


@dataclass
class Entry:
    job: Figures | None
    rows_digest: str | None
    audits: list[PeriodAudit] = field(default_factory=list)

    @classmethod
    def of(cls, saved: SavedPeriod) -> Self:
        return cls(saved.job, saved.rows_digest, [PeriodAudit(each.state, each.drawn_from) for each in saved.audits])

    @property
    def saved(self) -> SavedPeriod:
        audits = [SavedAudit(state=each.state, drawn_from=each.drawn_from) for each in self.audits]
        return SavedPeriod(job=self.job, rows_digest=self.rows_digest, audits=audits)

    @property
    def estimates(self) -> list[AuditEstimate | None]:
        return [each.state.estimate for each in self.audits]

    @property
    def has_labels(self) -> bool:
        return any(self.estimates) or bool(self.job and self.job.audited)

    @property
    def fullest(self) -> PeriodAudit | None:
        """The audit to go on with. Of two with as many labels, it is the later."""
        return max(reversed(self.audits), key=lambda each: each.state.labeled, default=None)

    @property
    def figures(self) -> Figures | None:
        """None for a period with no job, until it has a label."""
        if self.job is None:
            return figures_of_audits([each.state for each in self.audits])
        return period_figures(self.job, [Audited(each.state, each.drawn_from) for each in self.audits])

    def followed_by(self, later: "Entry") -> "Entry":
        """Both as one, where they are of the same rows. An audit that both have is there once."""
        audits = self.audits
        for new in later.audits:
            audits = [old for old in audits if not old.is_continued_by(new)]
            restarted = next((old for old in audits if old.is_restarted_by(new)), None)
            if restarted and isinstance(new.audit, Audit):
                new.audit.state = restarted.state
                audits.remove(restarted)
            audits.append(new)
        return Entry(later.job or self.job, later.rows_digest or self.rows_digest, audits)
