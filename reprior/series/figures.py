"""What a series keeps of a job and its audit."""

from reprior.core.audits import AuditState
from reprior.core.series import Figures
from reprior.series.change import _errors_from_intervals, figures_of, with_audit

__all__ = ["figures_of", "figures_of_audit", "with_audit", "with_stored_shares"]


def figures_of_audit(state: AuditState) -> Figures:
    estimate = state.estimate
    assert estimate is not None
    return Figures(
        classes=list(estimate.target_prior),
        rows=estimate.rows,
        audited=True,
        target_prior=estimate.target_prior,
        target_prior_interval=estimate.target_prior_interval,
        target_distribution=estimate.target_distribution,
        verdict=None,
        errors=_errors_from_intervals(estimate.target_prior, estimate.target_prior_interval, estimate.rows),
        label_kind=state.label_kind,
    )


def with_stored_shares(renewed: Figures, stored: Figures) -> Figures:
    return stored.model_copy(update={"evidence": renewed.evidence})
