"""Refuse a job before it runs, if the summaries of its datasets show that it cannot work."""

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import no_reference
from reprior.assessment.class_order import IF_ORDER_IS_RIGHT
from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.catalogue import LABEL_SHIFT_METHODS, PIXEL_LEARNERS
from reprior.core.classifiers import ClassifierDescription
from reprior.core.decisions import cost_matrix, prior_vector
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.options import JobOptions, LearnerOptions
from reprior.core.ordered import Labels, not_for_tags
from reprior.core.read_options import Kind
from reprior.core.settings import Settings
from reprior.features.binding import bind_columns, match_classes
from reprior.features.choices import encoder_for, feature_columns, is_pictures
from reprior.io.cells.ordered_labels import USE_NUMBER, require_ordered
from reprior.io.dataset import Summary
from reprior.io.labels.classes import require_clear_labels
from reprior.io.spelling import respelled_counts
from reprior.io.table import name_key
from reprior.pipeline.column_validation import ExpectedInput, check_input
from reprior.pipeline.label_validation import check_label_kind, check_number_options
from reprior.pipeline.weighting import check_weighted_method

FEWEST_NUMBERS = 10
# The options that a job from a model takes. The others are for training.
MODEL_OPTIONS = {"estimator", "target_prior", "costs", "by", "seed", "assume", "coverage"}


def check_job(
    source: Summary | None,
    target: Summary | None,
    target_labeled: Summary | None,
    options: JobOptions,
    settings: Settings,
    model: Manifest | None = None,
    classifier: ClassifierDescription | None = None,
) -> Labels:
    if classifier and source is None:
        raise InvalidInputError("source_or_model", "A `classifier` needs a `source`: labelled rows to measure it on.")
    if (source is None) == (model is None):
        raise InvalidInputError("source_or_model", "A job needs either a source or a model, and not both.")
    if (target is None) == (options.target_prior is None):
        raise InvalidInputError("target_or_prior", "A job needs either a target or a target_prior, and not both.")
    summaries = [summary for summary in (source, target, target_labeled) if summary is not None]
    if any(summary.label_kind == "tags" for summary in summaries):
        raise not_for_tags()
    if any(column.type == "weight" for summary in summaries for column in summary.columns or ()):
        check_weighted_method(options)
    if source is not None:
        labels, expected = _check_training(source, target_labeled, options, settings, classifier)
    else:
        assert model is not None
        _check_model(model, target_labeled, options)
        labels = Labels(model.classes, model.label_scale.kind if model.label_scale else "class")
        expected = ExpectedInput.of_model(model)
    # These two calls refuse costs and proportions that do not fit the classes.
    cost_matrix(options.costs, labels.classes)
    if options.target_prior is not None:
        prior_vector(options.target_prior, labels.classes)
        if options.method not in ("auto", "posthoc") or options.by:
            raise _mismatch("With target_prior there is no target, so the method is `auto` or `posthoc`, without `by`.")
    if target is not None:
        check_input(expected, target, "target")
        _check_segments(target, options)
    return labels


def check_one_source(source: object) -> None:
    """A job that has `sources` takes no `source`."""
    if source is not None:
        raise InvalidInputError("source_or_model", "A job takes either `source` or `sources`, and not both.")


def check_one_dataset(*others: object) -> None:
    """A job that has a `dataset` takes none of these other inputs."""
    if any(other is not None for other in others):
        raise InvalidInputError(
            "source_or_model", "`dataset` is both the source and the target, so the job takes no other, and no model."
        )


def trains_on_rows(kind: Kind, classifier: ClassifierDescription | None) -> bool:
    """False where the job is given scores or a fitted classifier, and so learns nothing from the rows."""
    return kind != "scores" and not (classifier and classifier.is_fitted)


def check_audit(audit: AuditState, has_target: bool, has_labeled: bool, options: JobOptions) -> AuditEstimate:
    if audit.estimate is None:
        raise InvalidInputError("no_labels", "The audit has no labels yet. Label its rows first.")
    has_other_evidence = has_labeled or options.by or options.chosen_assumption != "auto"
    if has_other_evidence or not has_target or not options.estimates_prior:
        raise _mismatch(
            "A job with an audit needs that audit's target, and a method that estimates proportions. It takes no "
            "target_labeled, `by` or `assume`."
        )
    return audit.estimate


def _check_training(
    source: Summary,
    target_labeled: Summary | None,
    options: JobOptions,
    settings: Settings,
    classifier: ClassifierDescription | None,
) -> tuple[Labels, ExpectedInput]:
    check_label_kind(source, target_labeled, options, classifier is not None)
    # A classifier that names its classes settles them.
    if not (classifier and classifier.classes):
        require_clear_labels(source.warnings)
    _check_source(source, options)
    _check_scores(source, options)
    if classifier:
        columns = _check_classifier(classifier, source, options)
    else:
        columns = _check_learner(source, options, settings)
    expected = ExpectedInput.of_source(source, columns)
    classes = list(source.class_counts or ())
    if target_labeled is not None and source.label_kind != "number":
        counts = respelled_counts(target_labeled, classes)
        target_labeled = target_labeled.model_copy(update={"class_counts": counts})
        classes = list(dict.fromkeys([*classes, *(counts or ())]))
    _check_labeled(source, expected, target_labeled, options, trains_on_rows(source.kind, classifier))
    return Labels(classes, source.label_kind), expected


def _check_source(source: Summary, options: JobOptions) -> None:
    if not source.class_counts:
        raise InvalidInputError(
            "no_labels",
            "The source has no labels. Name its label column in label_column, give its NPZ an array y, "
            "or put its pictures in a folder per class.",
        )
    labelled_rows = sum(source.class_counts.values())
    if source.label_kind == "number":
        if labelled_rows < FEWEST_NUMBERS:
            raise InvalidInputError("too_few_rows", f"A label that is a number needs {FEWEST_NUMBERS} labelled rows.")
    elif len(source.class_counts) == 1:
        raise InvalidInputError(
            "one_class", f"The source has only one class, {quoted(source.class_counts)}. It needs two or more."
        )
    if 2 * len(source.class_counts) > labelled_rows:
        raise InvalidInputError(
            "too_few_rows",
            f"The source has {len(source.class_counts)} classes in {labelled_rows} labelled rows. "
            "Check that the label column holds classes, and send more rows of each. " + USE_NUMBER,
        )
    label_columns = [name_key(column.name) for column in source.columns or () if column.type == "label"]
    if options.by and name_key(options.by) in label_columns:
        raise InvalidInputError("bad_segments", f"`by` cannot be the label column, {options.by!r}.")
    if source.groups == 1:
        raise InvalidInputError(
            "one_group", "The source's rows are all in one group, so none can be held out. Check group_column."
        )


def _check_scores(source: Summary, options: JobOptions) -> None:
    """An upload only warns of these, since its file may be a target."""
    for notice in source.warnings:
        if notice.code == "class_without_rows":
            raise InvalidInputError(notice.code, notice.message)
        if notice.code == "scores_reversed" and not options.trust_scores:
            raise InvalidInputError(notice.code, f"{notice.message} {IF_ORDER_IS_RIGHT}")


def _check_classifier(classifier: ClassifierDescription, source: Summary, options: JobOptions) -> list[str] | None:
    """Returns the columns that the classifier takes."""
    if source.kind == "scores" or options.learner != LearnerOptions():
        raise InvalidInputError(
            "learner_mismatch", "A `classifier` takes the place of the `learner`, and needs rows, not scores."
        )
    if options.time_budget:
        raise _mismatch("Your own classifier has no steps that the job could save, so it takes no `time_budget`.")
    methods = ("auto", "posthoc", "none") if classifier.is_fitted else LABEL_SHIFT_METHODS
    if options.method not in methods:
        state = "fitted" if classifier.is_fitted else "own"
        raise _mismatch(f"With your {state} classifier, the method is one of {quoted(methods)}.")
    if classifier.classes:
        match_classes(classifier.classes, list(source.class_counts or ()))
    columns = bind_columns(classifier, source, options.by)
    if columns == []:
        raise InvalidInputError("no_features", "The source has no column for the classifier.")
    if options.by and name_key(options.by) in map(name_key, columns or ()):
        raise InvalidInputError(
            "bad_segments", f"The classifier takes the column {options.by!r}, so estimates by it would be wrong."
        )
    return columns


def _check_learner(source: Summary, options: JobOptions, settings: Settings) -> list[str] | None:
    """Returns the columns that the job learns from."""
    if source.kind == "table" and not feature_columns(source, options):
        unused = [f" {each.name!r} is not used: {each.reason}." for each in source.columns or () if each.reason]
        raise InvalidInputError(
            "no_features",
            f"The source has no column to learn from.{''.join(unused[:3])} column_types overrides a guess.",
        )
    if options.learner.name in PIXEL_LEARNERS and not is_pictures(source.shape):
        raise InvalidInputError("learner_mismatch", f"The learner `{options.learner.name}` needs pictures. Use `auto`.")
    if options.method in ("diw", "dann") and (options.learner.name == "trees" or source.kind == "scores"):
        raise InvalidInputError(
            "learner_mismatch", f"`{options.method}` trains a network, so it takes neither `trees` nor scores."
        )
    encoder_for(source, options, settings)  # It refuses an encoder that cannot be used.
    return None if source.columns is None else [column.name for column in feature_columns(source, options)]


def _check_labeled(
    source: Summary, expected: ExpectedInput, target_labeled: Summary | None, options: JobOptions, trains: bool
) -> None:
    if target_labeled is None:
        if options.method == "diw":
            raise _mismatch("The method `diw` needs a few labelled target rows, in target_labeled.")
        return
    check_input(expected, target_labeled, "target_labeled dataset")
    if options.method not in ("auto", "diw", "mechanism"):
        raise _mismatch("Only the methods `auto`, `diw` and `mechanism` learn from target_labeled.")
    if not target_labeled.class_counts:
        raise InvalidInputError("no_labels", "The target_labeled dataset has no labels. Name its label_column.")
    if source.label_kind == "number":
        return
    if source.class_order:
        require_ordered(target_labeled.class_counts, source.class_order)
    unknown = sorted(target_labeled.class_counts.keys() - (source.class_counts or {}).keys())
    if unknown and (not trains or options.method == "diw"):
        raise InvalidInputError(
            "unknown_class",
            f"target_labeled has classes that the source lacks: {quoted(unknown)}. "
            "Only the method `auto` can learn new classes, and not from a model that is given. Remove them.",
        )


def _check_model(model: Manifest, target_labeled: Summary | None, options: JobOptions) -> None:
    if not model.has_reference:
        raise no_reference()
    if "transfer" in model.learners:
        raise _mismatch(
            "The model was fitted to one target's labelled rows, so it cannot estimate another. Use it to predict, "
            "or run its job again with the new target's."
        )
    given = options.model_dump(include=set(JobOptions.model_fields), exclude_defaults=True)
    # `posthoc` is what a job from a model does, so it may be asked for.
    unused = [name for name, value in given.items() if name not in MODEL_OPTIONS and value != "posthoc"]
    if target_labeled is not None:
        unused.append("target_labeled")
    if unused:
        raise _mismatch(f"A job from a model trains nothing, so it has no use for {quoted(unused)}.")
    if options.by and ExpectedInput.of_model(model).reads(options.by):
        raise InvalidInputError(
            "bad_segments",
            f"The model learned from the column {options.by!r}, so estimates by it would be wrong. "
            "Run the model's own job with `by`, or with that column in ignore_columns.",
        )
    if model.number_scale:
        check_number_options(options)


def _check_segments(target: Summary, options: JobOptions) -> None:
    if options.by is None:
        return
    if not options.estimates_prior:
        raise _mismatch(f"The method `{options.method}` estimates no proportions, so it takes no `by`.")
    names = [column.name for column in target.columns or () if column.type != "label"]
    names += target.metadata_columns or []
    if name_key(options.by) not in map(name_key, names):
        choices = f"Its columns are {quoted(names)}." if names else "Use a table, or pictures with `metadata`."
        raise InvalidInputError(
            "bad_segments", f"`by` must be a column of the target, and not its label: {options.by!r} is not. {choices}"
        )


def _mismatch(message: str) -> InvalidInputError:
    return InvalidInputError("method_mismatch", message)
