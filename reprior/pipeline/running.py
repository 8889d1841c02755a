"""Run one job, from datasets to result and model."""

from collections.abc import MutableMapping

import numpy as np

from reprior.artifact.model import Model
from reprior.assessment.segments import segment_rows
from reprior.audit.audit import check_same_target
from reprior.core.audits import AuditState
from reprior.core.errors import InvalidInputError
from reprior.core.installs import importing_for
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.core.terminal import ProgressCallback
from reprior.io.dataset import Dataset
from reprior.io.spelling import respelled
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.checks import check_audit, check_job, trains_on_rows
from reprior.pipeline.from_audit import split_target, with_audit
from reprior.pipeline.prediction_sets import with_sets
from reprior.pipeline.reestimation import reestimate
from reprior.training.progress import ProgressMeter
from reprior.wrapping.own import OwnClassifier


def run_job(
    source: Dataset | None,
    target: Dataset | None,
    options: JobOptions,
    settings: Settings,
    *,
    model: Model | None = None,
    classifier: OwnClassifier | None = None,
    target_labeled: Dataset | None = None,
    audit: AuditState | None = None,
    progress: ProgressCallback | None = None,
    checkpoints: MutableMapping[str, bytes] | None = None,
) -> Adaptation:
    """Given the `checkpoints` of an earlier attempt at the same job, the fits that it finished are not repeated."""
    classes = model.classes if model else (source and source.summary.class_counts) or ()
    target, target_labeled = (None if rows is None else respelled(rows, classes) for rows in (target, target_labeled))
    meter, described, audited = ProgressMeter(progress), classifier.description if classifier else None, None
    if audit is not None:
        audited = check_audit(audit, target is not None, target_labeled is not None, options)
        assert target is not None
        check_same_target(audit, target)
        if (audit.label_kind == "number") != bool(
            model.manifest.number_scale if model else source and source.has_numbers
        ):
            raise InvalidInputError("wrong_target", "The audit's labels are of another label_kind than this job's.")
        if model is not None and model.manifest.by:  # The audit's one prior replaces those of the segments.
            model = model.revised(np.array([model.manifest.prior[name] for name in model.classes]))
        learns = source is not None and trains_on_rows(source.kind, described) and options.method == "auto"
        target, target_labeled = split_target(target, audit, learns)
    meter.show("preparing")
    summaries = [None if dataset is None else dataset.summary for dataset in (source, target, target_labeled)]
    check_job(summaries[0], summaries[1], summaries[2], options, settings, model.manifest if model else None, described)
    if target is not None and options.by:
        segment_rows(target, options.by)  # Too many are refused before the training, not after it.
    if model is not None:
        adapted = reestimate(model, target, options, meter)
    else:
        assert source is not None
        # Imported late: it loads torch and LightGBM, which a job from a model does without.
        with importing_for("Training"):
            from reprior.learners.devices import full_precision
            from reprior.pipeline.fitting import fit_and_adapt

        checkpoints = {} if checkpoints is None else checkpoints
        with full_precision():
            adapted = fit_and_adapt(
                source, target, target_labeled, options, settings, meter, checkpoints, classifier, audit is not None
            )
    if audited is not None and target is not None:
        adapted = with_audit(adapted, audited, target, source)
    return with_sets(adapted)
