"""Refuse a job whose options or labelled rows do not go with its kind of label."""

from collections.abc import Collection

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.options import JobOptions
from reprior.core.ordered import (
    FEWEST_DOMAINS,
    FEWEST_LABELED,
    MOST_LABELED,
    LabelKind,
    check_decisions,
    not_for_numbers,
    too_few_domains,
)
from reprior.io.dataset import Summary

NUMBER_METHODS = ("auto", "posthoc", "reweight", "none", "covariate", "mechanism")


def check_label_kind(
    source: Summary, target_labeled: Summary | None, options: JobOptions, has_classifier: bool
) -> None:
    if target_labeled and target_labeled.class_counts:
        _check_same_kind(source, target_labeled.label_kind, target_labeled.class_counts)
    if source.label_kind != "number":
        if options.method == "mechanism":
            raise InvalidInputError(
                "method_mismatch",
                "The method `mechanism` needs a label that is a number: upload with label_kind=number.",
            )
        return
    if has_classifier:
        raise not_for_numbers("A `classifier`", "Send your model's predictions as a column of both files.")
    if len(source.class_counts or ()) == 1 and source.domains is None:
        raise constant_label()
    check_number_options(options)
    if options.method == "mechanism":
        _check_mechanism(source, target_labeled)


def check_number_options(options: JobOptions) -> None:
    check_decisions(True, options.costs, options.coverage)
    if options.method not in NUMBER_METHODS:
        raise not_for_numbers(f"The method `{options.method}`", f"Use one of {quoted(NUMBER_METHODS)}.")
    if options.target_prior is not None:
        raise not_for_numbers("A job's `target_prior`", "Give it a target.")
    if options.ratio is not None:
        raise not_for_numbers("`ratio`", "No row is pseudo-labelled.")


def constant_label() -> InvalidInputError:
    return InvalidInputError("one_class", "The source's labels are all the same number. Check label_column.")


def _check_same_kind(source: Summary, kind: LabelKind, classes: Collection[str]) -> None:
    """`kind` and `classes` are those of `target_labeled`."""
    if kind == "number" and source.label_kind != "number":
        raise InvalidInputError(
            "label_kind_mismatch", "target_labeled has label_kind=number, and the source has not. Upload them alike."
        )
    # Labels that were uploaded as classes are read again as numbers. That cannot work if none has a digit.
    has_digits = any(character.isdigit() for name in classes for character in name)
    if source.label_kind == "number" and kind != "number" and not has_digits:
        raise InvalidInputError(
            "not_a_number", f"The source's label is a number, but those of target_labeled are {quoted(classes)}."
        )


def _check_mechanism(source: Summary, target_labeled: Summary | None) -> None:
    if (source.domains or 0) < FEWEST_DOMAINS:
        raise too_few_domains(source.domains or 0)
    labeled = sum((target_labeled.class_counts or {}).values()) if target_labeled else 0
    if not FEWEST_LABELED <= labeled <= MOST_LABELED:
        raise InvalidInputError(
            "method_mismatch",
            f"The method `mechanism` needs {FEWEST_LABELED} to {MOST_LABELED} labelled target rows in target_labeled, "
            f"and has {labeled:,}. The method `auto` takes any number.",
        )
