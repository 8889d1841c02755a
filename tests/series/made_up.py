"""Periods whose jobs and labels are simulated directly, which is quick enough for thousands."""

import numpy as np
from scipy.stats import binomtest

from reprior.core.audits import AuditEstimate
from reprior.core.direct_estimates import DirectEstimate, DirectEstimates
from reprior.core.results import ErrorParts
from reprior.core.series import Figures, PartEvidence, PeriodEvidence, Reading
from reprior.series.figures import with_audit
from reprior.series.history import History

ROWS = 5000


def both(share, low, high):
    low, high = np.clip([low, high], 0, 1)
    return {
        "target_prior": {"a": share, "b": 1 - share},
        "target_prior_interval": {"a": (low, high), "b": (1 - high, 1 - low)},
    }


def job(share, margin=0.08, model="first", segments=None):
    """`segments` has each one's share."""
    reading = Reading(**both(share, share - margin, share + margin), verdict=None)
    error = np.hypot(margin / 1.96, np.sqrt(share * (1 - share) / ROWS))
    parts = {}
    for name, of_segment in (segments or {}).items():
        own = Reading(**both(of_segment, of_segment - margin, of_segment + margin), verdict=None)
        rows = ROWS // len(segments)
        parts[name] = PartEvidence(rows=rows, weight=rows / ROWS, independent_rows=rows, job=own)
    whole = PartEvidence(rows=ROWS, independent_rows=ROWS, job=reading)
    return Figures(
        **dict(reading),
        classes=["a", "b"],
        rows=ROWS,
        audited=False,
        errors=ErrorParts(of_target={"a": error, "b": error}, of_source={"a": 0, "b": 0}, source=model, model=model),
        evidence=PeriodEvidence(whole=whole, by="site" if parts else None, segments=parts),
        takes_earlier_labels=True,
    )


def counted(figures, hits, labels):
    """With so many random labels, of which `hits` are of the class a."""
    share = hits / labels
    variance = share * (1 - share) * (1 / labels - 1 / ROWS)
    shares = {
        "a": DirectEstimate(value=share, variance=variance),
        "b": DirectEstimate(value=1 - share, variance=variance),
    }
    audit = AuditEstimate.model_construct(
        **both(share, *binomtest(hits, labels).proportion_ci(method="wilson")),
        rows=ROWS,
        labeled=labels,
        agrees_with_job=None,
        direct=DirectEstimates(shares=shares, weight=1, effective_rows=ROWS),
    )
    return with_audit(figures, audit)


def history(periods):
    return History({str(number): figures for number, figures in enumerate(periods, 1)})
