"""What a series keeps of a job and of an audit."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from reprior.core.audits import AuditedPriors, AuditEstimate, AuditState
from reprior.core.direct_estimates import DirectEstimate, DirectEstimates
from reprior.core.errors import InvalidInputError
from reprior.core.findings import Diagnosis, Novelty
from reprior.core.results import Result, Segment
from reprior.core.series import Figures, PartEvidence, PeriodEvidence, Reading, Shares
from reprior.numerics.weighted import Z_95
from reprior.series.change import errors_from_intervals
from reprior.series.narrowing import narrowed
from reprior.series.pooling import pooled_estimate


def figures_of(result: Result, audit: AuditEstimate | None = None) -> Figures:
    if result.target_prior_interval is None or result.target_counts is None:
        raise InvalidInputError(
            "not_estimated", "Only a job that estimated a target's proportions can be compared, or be in a series."
        )
    weighting = result.target_weighting
    effective_rows = weighting.effective_rows if weighting else result.target_rows
    independent_rows = (result.errors and result.errors.independent_rows) or effective_rows
    reading = _reading(result)
    whole = PartEvidence(
        rows=result.target_rows,
        independent_rows=independent_rows,
        job=reading,
        verdict_p_value=_verdict_p_value(result.diagnosis, result.novelty),
    )
    segments = {name: _job_segment(segment, result, whole) for name, segment in (result.segments or {}).items()}
    has_learned_from_audit = bool(result.correction and result.correction.basis == "audit")
    own = Figures(
        **dict(reading),
        classes=result.classes,
        rows=result.target_rows,
        weighting=weighting,
        audited=has_learned_from_audit,
        errors=result.errors or errors_from_intervals(reading, independent_rows),
        label_kind=result.label_kind,
        grades=result.label_scale.grades if result.label_scale else [],
        grade_values=result.label_scale.grade_values if result.label_scale else [],
        evidence=PeriodEvidence(whole=whole, by=result.by if segments else None, segments=segments),
        # Such a job's shares are its audit's, and no claim of its model.
        takes_earlier_labels=not has_learned_from_audit,
    )
    return with_audit(own, audit) if audit else own


def with_audit(job: Figures, audit: AuditEstimate) -> Figures:
    """Labels never widen the job's intervals, unless they contradict them."""
    found = narrowed(job, _shares(audit), agrees=audit.agrees_with_job is not False)
    errors = job.errors
    if set(found.classes_of_job) != set(job.classes):
        own_errors = errors_from_intervals(found.figures, job.independent_rows)
        errors = errors.model_copy(update={"of_target": own_errors.of_target, "of_source": own_errors.of_source})
    changes = {
        "audited": True,
        "rests_on_job": bool(found.classes_of_job) and not job.audited,
        "errors": errors,
        "evidence": job.evidence and _with_labels(job.evidence, audit),
    }
    return job.model_copy(update=dict(found.figures) | changes)


def figures_of_audits(states: Sequence[AuditState]) -> Figures | None:
    """For a period with no job, from its audits, oldest first. None until one has a label."""
    audit = pooled_estimate(states)
    if audit is None:
        return None
    state = max(reversed(states), key=lambda state: state.labeled)
    whole = _audited_part(audit)
    segments = {name: _audited_part(segment) for name, segment in (audit.segments or {}).items()}
    return Figures(
        **dict(_shares(audit)),
        verdict=None,
        classes=list(audit.target_prior),
        rows=audit.rows,
        audited=True,
        errors=errors_from_intervals(_shares(audit), whole.independent_rows),
        label_kind=state.label_kind,
        evidence=PeriodEvidence(whole=whole, by=state.by, segments=segments, judge_slopes=audit.judge_slopes),
        # With no judges there is no model's error to carry over, and the shares are free to move.
        takes_earlier_labels=audit.judge_slopes is not None,
    )


def with_stored_shares(renewed: Figures, stored: Figures) -> Figures:
    """A period that goes on showing what it has shown, and whose labels still teach the later ones."""
    return stored.model_copy(update={"evidence": renewed.evidence, "errors": renewed.errors})


def _reading(job: Result | Segment) -> Reading:
    assert job.target_prior_interval is not None
    return Reading(
        target_prior=job.target_prior,
        target_prior_interval=job.target_prior_interval,
        target_distribution=job.target_distribution,
        verdict=job.diagnosis.verdict if job.diagnosis else None,
    )


def _shares(audit: AuditedPriors) -> Shares:
    return Shares(**{name: getattr(audit, name) for name in Shares.model_fields})


def _job_segment(segment: Segment, result: Result, whole: PartEvidence) -> PartEvidence:
    total = sum((result.target_counts or {}).values())
    return PartEvidence(
        rows=segment.rows,
        weight=sum((segment.target_counts or {}).values()) / total,
        independent_rows=whole.independent_rows * segment.rows / whole.rows,
        job=_reading(segment),
        verdict_p_value=_verdict_p_value(segment.diagnosis, None),
    )


def _audited_part(audit: AuditedPriors) -> PartEvidence:
    direct = audit.direct or _direct_from_intervals(audit)
    return PartEvidence(
        rows=audit.rows,
        weight=direct.weight,
        independent_rows=direct.effective_rows,
        labels=audit.labeled,
        audit=_shares(audit),
        direct=direct,
    )


def _direct_from_intervals(audit: AuditedPriors) -> DirectEstimates:
    """For an estimate that was stored in version 1 of an audit's format."""

    def direct(value: float, interval: tuple[float, float]) -> DirectEstimate:
        return DirectEstimate(value=value, variance=(np.ptp(interval) / 2 / Z_95) ** 2)

    mean = audit.target_distribution
    return DirectEstimates(
        shares={name: direct(share, audit.target_prior_interval[name]) for name, share in audit.target_prior.items()},
        mean=direct(mean.mean, mean.mean_interval) if mean and mean.mean_interval else None,
        weight=1,
        effective_rows=audit.rows,
    )


def _with_labels(job: PeriodEvidence, audit: AuditEstimate) -> PeriodEvidence:
    """If the audit went by another column than the job, the segments stay the job's."""

    def joined(part: PartEvidence, audited: AuditedPriors) -> PartEvidence:
        of_audit = _audited_part(audited)
        return part.model_copy(update={"labels": of_audit.labels, "audit": of_audit.audit, "direct": of_audit.direct})

    whole = joined(job.whole, audit)
    audited = audit.segments or {}
    if not job.segments:
        segments = {name: _audited_part(segment) for name, segment in audited.items()}
        return PeriodEvidence(whole=whole, by=audit.by, segments=segments)
    if audit.by not in (None, job.by) or audited.keys() != job.segments.keys():
        return job.model_copy(update={"whole": whole})
    segments = {name: joined(part, audited[name]) for name, part in job.segments.items()}
    return PeriodEvidence(whole=whole, by=job.by, segments=segments)


def _verdict_p_value(diagnosis: Diagnosis | None, novelty: Novelty | None) -> float:
    """Each of several tests' p-values counts that many times."""
    if diagnosis is None or diagnosis.verdict not in ("label_shift", "other_shift"):
        return 0
    if diagnosis.verdict == "label_shift":
        return diagnosis.any_shift.p_value
    differences = filter(None, (diagnosis.remaining_in_scores, diagnosis.remaining_in_inputs))
    p_values = [difference.p_value for difference in differences]
    if novelty and novelty.share > novelty.interval[0] > 0:
        p_values.append(ndtr(-Z_95 * novelty.share / (novelty.share - novelty.interval[0])))
    return len(p_values) * min(p_values)
