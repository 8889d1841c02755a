"""Decide which classes a source's labels stand for. Where that is open, a warning asks, and a job refuses."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.io.cells.labels import USE_MISSING_LABELS, merge_warnings
from reprior.io.labels.markers import marker_meanings
from reprior.io.labels.spellings import canonical_values, merged_spellings, unwrapped_names

# Only these signs surely part tags. The others also stand in names such as "Home & Garden".
_BETWEEN_TAGS = re.compile(r"\s*[;|]\s*")
_PERHAPS_BETWEEN_TAGS = re.compile(r"\s*[;,|+&/]\s*")
USE_TAGS = "For each tag's share, audit an upload with label_kind=tags."


@dataclass(frozen=True)
class Classes:
    # For each label as it is written: its class, or None for no label.
    of_label: dict[str, str | None]
    # These are classes for now, but could stand for no label.
    unclear_markers: list[str]
    # These are classes for now, but some could be spellings of one.
    unclear_spellings: list[str]

    @classmethod
    def of(cls, counts: Mapping[str, int], kept: Collection[str]) -> Self:
        """`counts` has each label's number of rows. Those in `kept` are classes as they are written."""
        markers = marker_meanings(counts)
        plain = unwrapped_names([name for name in counts if name not in markers])
        of_label = {name: name if name in kept else plain.get(name, name) for name in counts}

        meanings = marker_meanings(_counts_of(of_label, counts))
        meanings = {name: meaning for name, meaning in meanings.items() if name not in kept}
        of_label = _renamed(of_label, {name: None for name, meaning in meanings.items() if meaning == "no label"})
        values = canonical_values(_counts_of(of_label, counts))
        of_label = _renamed(of_label, {name: value for name, value in values.items() if name not in kept})
        merged, unclear_spellings = merged_spellings(_counts_of(of_label, counts), kept)
        unclear_markers = [name for name, meaning in meanings.items() if meaning == "unclear"]
        return cls(_renamed(of_label, merged), unclear_markers, unclear_spellings)

    @property
    def warnings(self) -> list[Notice]:
        spellings = Counter(self.of_label.values())
        merged = [label for label, name in self.of_label.items() if name is not None and spellings[name] > 1]
        unlabelled = [label for label, name in self.of_label.items() if name is None]
        warnings = merge_warnings(merged) + unlabelled_warnings(unlabelled)
        if self.unclear_spellings:
            finding = f"The labels {quoted(self.unclear_spellings)} could be classes of their own, or spellings of one."
            remedy = "To keep all apart, send label_type=string. To merge some, name their spelling in keep_labels."
            warnings.append(unclear_labels(f"{finding} {remedy}"))
        return warnings


def _counts_of(of_label: Mapping[str, str | None], counts: Mapping[str, int]) -> Counter[str]:
    totals = Counter[str]()
    for label, name in of_label.items():
        if name is not None:
            totals[name] += counts[label]
    return totals


def _renamed(of_label: Mapping[str, str | None], changes: Mapping[str, str | None]) -> dict[str, str | None]:
    return {label: name and changes.get(name, name) for label, name in of_label.items()}


def unlabelled_warnings(markers: list[str]) -> list[Notice]:
    message = (
        f"Rows with the labels {quoted(markers)} count as unlabelled, as if those were in missing_labels. "
        "If they are real labels, name them in keep_labels."
    )
    return [Notice(code="unlabelled_rows", message=message)] if markers else []


def marker_questions(markers: list[str]) -> list[Notice]:
    finding = f"The labels {quoted(markers)} could be real, or stand for no label."
    remedy = f"{USE_MISSING_LABELS} If they are real, name them in keep_labels."
    return [unclear_labels(f"{finding} {remedy}")] if markers else []


def tag_warnings(classes: Collection[str]) -> list[Notice]:
    """`a; b` holds several tags where `a` is a class too, or a part of another one. `Troy, NY` does not."""
    parts = {name: set(_BETWEEN_TAGS.split(name)) - {""} for name in classes}
    uses = Counter(tag for tags in parts.values() for tag in tags if not tag.isdigit() or len(tags) == 1)
    if combined := [name for name, tags in parts.items() if len(tags) > 1 and any(uses[tag] > 1 for tag in tags)]:
        finding = f"Labels such as {quoted(combined, 3)} hold several tags, and a row has one class."
        return [unclear_labels(f"{finding} {USE_TAGS} To make each combination a class, send label_kind=class.")]
    parts = {name: set(_PERHAPS_BETWEEN_TAGS.split(name)) - {""} for name in classes}
    combined = [name for name, tags in parts.items() if len(tags) > 1 and not tags.isdisjoint(classes)]
    message = f"Labels such as {quoted(combined, 3)} may hold several tags. Each is a class of its own. {USE_TAGS}"
    return [Notice(code="several_tags", message=message)] if combined else []


def unclear_labels(message: str) -> Notice:
    return Notice(code="unclear_labels", message=message)


def require_clear_labels(warnings: Iterable[Notice]) -> None:
    """An upload only warns, since its file may be a target, whose labels are read by its source's classes."""
    if questions := [notice.message for notice in warnings if notice.code == "unclear_labels"]:
        raise InvalidInputError("unclear_labels", f"{' '.join(questions)} These are fields of the file's upload.")
