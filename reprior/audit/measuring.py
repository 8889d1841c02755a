"""`reprior.measure`: an audit of a dataset, with no source and no model."""

import os
from typing import Any

from reprior.audit import steps
from reprior.audit.audit import Audit, read_audit
from reprior.audit.frame import Frame
from reprior.audit.population import Population
from reprior.core.audits import AuditOptions
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import options_from, takes_fields
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.judges import with_likely_scores
from reprior.io.reading import read_dataset


@takes_fields(AuditOptions, ReadOptions)
def measure(
    data: Any,
    *,
    metadata: Any = None,
    resume: str | os.PathLike[str] | None = None,
    settings: Settings | None = None,
    **fields: Any,
) -> Audit:
    """Measure shares or a mean in a dataset, from a few labels and any cheap judges. This needs no torch.

    Parameters
    ----------
    data : path, data frame, array or list of records
        The rows to measure. They may hold `judge_columns`, a `weight_column`, and labels.
    metadata : path or data frame, optional
        A table about an archive's pictures.
    resume : path, optional
        A file that `Audit.save` wrote, to go on with. Give the same data and upload fields again.
    settings : Settings, optional
        Limits. The default comes from the REPRIOR_* variables.

    Returns
    -------
    Audit
        With the `items` to label, or with `random_labels` an `estimate` at once.

    Examples
    --------
    >>> posts = [{"flag": "spam" if row % 4 == 0 else "ok"} for row in range(1000)]
    >>> audit = reprior.measure(posts, judge_columns=["flag"], rows=100)
    >>> estimate = audit.label({item.row: posts[item.row]["flag"] for item in audit.items})
    >>> round(estimate.target_prior["spam"], 2)
    0.25
    """
    options = options_from(fields, AuditOptions)
    reading = options_from(fields, ReadOptions)
    state = None if resume is None else read_audit(resume)
    classes = state.declared_classes if state else options.classes
    reading = reading.model_copy(update={"keep_labels": reading.keep_labels + classes})
    if state and reading.id_column is None and all(item.id == str(item.row) for item in state.items):
        reading = reading.model_copy(update={"id_column": ""})
    dataset = with_likely_scores(read_dataset(data, reading, settings=settings, metadata=metadata))
    if state is None:
        frame = Frame(Population.of(dataset, options.by))
        return Audit(frame, dataset, steps.start(frame, options, dataset), settings)
    frame = Frame(Population.of(dataset, state.by))
    if state.fingerprint != frame.population.fingerprint:
        raise InvalidInputError(
            "wrong_target", "The audit was drawn from other rows. Give it the same data and the same upload fields."
        )
    return Audit(frame, dataset, state, settings)
