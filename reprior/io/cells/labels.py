"""Read cells as class labels, and warn where they may mean something else."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import polars as pl

from reprior.core.errors import Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text, canonical
from reprior.io.cells.numbers import MISSING_WORDS
from reprior.io.cells.tags import tag_counts, tags_in, tags_text
from reprior.io.number_text import ZERO_PADDED, is_number
from reprior.io.table import name_key

USE_MISSING_LABELS = "If they mark unlabelled rows, send them in missing_labels."
# What scikit-learn, PyTorch and statistics programs write for a row with no label.
_UNLABELLED = re.compile(r"-1|-100|-9+|un-?labell?ed", re.IGNORECASE)
# What people write for a row that they could not label, without spaces.
_SKIP_WORDS = {
    *("skip", "skipped", "n/a", "#n/a", "na", "n.a.", "nan", "null", "-", "--", "?", "??", "???"),
    *("unsure", "notsure", "idk", "don'tknow", "can'ttell", "cannottell", "tbd"),
}
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])")
_BETWEEN_TAGS = re.compile(r"\s*[;,|+&/]\s*")
_LIST_OF_TAGS = re.compile(r"""[\[({]\s*['"].*['"],?\s+['"].*['"]\s*[\])}]""")


def read_labels(cells: pl.Series, options: ReadOptions) -> tuple[pl.Series, list[Notice]]:
    """Each row's class, or null for an empty cell and for `missing_labels`. Words such as NA and None are classes.

    With label_kind=number the labels are left as they are written, for `read_number_labels`.
    """
    labels = as_text(cells)
    if options.missing_labels:
        missing = set(map(class_key, options.missing_labels))
        labels = _without(labels, [name for name in _distinct(labels) if class_key(name) in missing])
    if options.label_kind == "number":
        return labels, []
    if options.label_kind == "tags":
        labels = labels.replace({name: tags_text(name) for name in _distinct(labels)})
        labels = labels if options.label_type == "string" else _with_commonest_tags(labels)
        return labels, missing_label_warnings(labels)
    as_written = cells.cast(pl.String).set(labels.is_null(), None)
    if options.label_type == "string":
        return as_written, _class_warnings(as_written)
    labels = _merge_spellings(labels)
    names = _distinct(labels)
    if len(names) == 1 and _UNLABELLED.fullmatch(names[0]):
        message = (
            f"Every label is {quoted(names)}, so the rows count as unlabelled. label_type=string makes it a class."
        )
        return _without(labels, names), [Notice(code="unlabelled_rows", message=message)]
    return labels, _merge_warnings(labels, as_written) + _class_warnings(labels)


def class_key(name: str) -> str:
    """`Spam` and `spam` have one key, and so have `1` and `1.0`."""
    return canonical(name_key(name))


def is_skip_word(text: str) -> bool:
    return name_key(text).removeprefix("'").replace(" ", "").replace("’", "'") in _SKIP_WORDS


def with_commonest_spellings(labels: pl.Series) -> pl.Series:
    """Names that differ only in letter case or spacing become the commonest of them."""
    return labels.replace(_commonest_spellings(dict(labels.alias("label").drop_nulls().value_counts().iter_rows())))


def _with_commonest_tags(labels: pl.Series) -> pl.Series:
    spellings = _commonest_spellings(tag_counts(labels))
    return labels.replace({name: tags_text([spellings[tag] for tag in tags_in(name)]) for name in _distinct(labels)})


def _commonest_spellings(counts: dict[str, int]) -> dict[str, str]:
    commonest: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        commonest.setdefault(class_key(name), name)
    return {name: commonest[class_key(name)] for name in counts}


def respellings(labels: Iterable[str], classes: Collection[str]) -> dict[str, str | None]:
    """For another file's labels that are not classes: the one class that each spells, or None for no label."""
    classes_by_key = defaultdict(list)
    for name in classes:
        classes_by_key[_spelling_key(name)].append(name)
    candidates = {name: classes_by_key[_spelling_key(name)] for name in labels if name not in classes}
    unlabelled = [name for name, alike in candidates.items() if not alike and _UNLABELLED.fullmatch(name)]
    return dict.fromkeys(unlabelled) | {name: alike[0] for name, alike in candidates.items() if len(alike) == 1}


def _spelling_key(name: str) -> str:
    """`Not spam`, `not_spam` and `NotSpam` have one key, and so have `1`, `01`, `1.0` and `True`."""
    key = canonical(_BETWEEN_WORDS.sub("", name_key(name)).rstrip("."))
    return {"true": "1", "false": "0"}.get(key, key)


def _distinct(labels: pl.Series) -> list[str]:
    return labels.drop_nulls().unique().sort().to_list()


def _without(labels: pl.Series, names: list[str]) -> pl.Series:
    return labels.set(labels.is_in(names).fill_null(False), None)


def _merge_spellings(labels: pl.Series) -> pl.Series:
    labels = labels.str.normalize("NFC")
    names = _distinct(labels)
    if not (all(map(is_number, names)) or all(name.lower() in ("true", "false") for name in names)):
        return labels
    # A code such as 007 is a name, which predictions must give back as it was written.
    return labels.replace({name: canonical(name) for name in names if not re.fullmatch(ZERO_PADDED, name)})


def _merge_warnings(labels: pl.Series, as_written: pl.Series) -> list[Notice]:
    pairs = pl.DataFrame({"label": labels, "written": as_written}).drop_nulls().unique().sort("label", "written")
    merged = pairs.filter(pl.col("label").is_duplicated())["written"].to_list()
    message = f"Spellings of one label were merged: {quoted(merged)}. label_type=string keeps them apart."
    return [Notice(code="labels_merged", message=message)] if merged else []


def _class_warnings(labels: pl.Series) -> list[Notice]:
    names = _distinct(labels)
    return _similarity_warnings(names) + _marker_warnings(names) + _tag_warnings(names) + missing_label_warnings(labels)


def _similarity_warnings(names: list[str]) -> list[Notice]:
    by_key = defaultdict(list)
    for name in names:
        by_key[_spelling_key(name.replace(" ", ""))].append(name)
    similar = [name for alike in by_key.values() if len(alike) > 1 for name in alike]
    message = f"The labels {quoted(similar)} differ only by case, spaces or spelling. Each is its own class."
    return [Notice(code="similar_labels", message=message)] if similar else []


def _marker_warnings(names: list[str]) -> list[Notice]:
    """Warns of classes such as NA or −1, which may stand for no label."""
    words = [name for name in names if not is_number(name.strip())]
    if 0 < len(words) < len(names) and all(word.lower() in MISSING_WORDS for word in words):
        message = f"The labels {quoted(words)} are read as classes beside the numbers. {USE_MISSING_LABELS}"
        return [Notice(code="word_among_labels", message=message)]
    markers = [name for name in names if _UNLABELLED.fullmatch(name)]
    # −1 is a real class where the labels are signs, or a scale such as −2 to 2.
    is_signed = names == ["-1", "1"] or any(name.startswith("-") and name not in markers for name in names)
    message = f"The labels {quoted(markers)} are read as classes. {USE_MISSING_LABELS}"
    return [Notice(code="marker_among_labels", message=message)] if markers and not is_signed else []


def _tag_warnings(names: list[str]) -> list[Notice]:
    classes = set(names)
    combined = [name for name in names if _holds_several_tags(name, classes)]
    message = (
        f"Labels such as {quoted(combined, 3)} seem to hold several tags. A row has one class, so each combination "
        "counts as a class of its own. For each tag's share, audit an upload with label_kind=tags."
    )
    return [Notice(code="several_tags", message=message)] if combined else []


def _holds_several_tags(name: str, classes: set[str]) -> bool:
    """`a; b` does where `a` is a class too. `Troy, NY` does not."""
    if _LIST_OF_TAGS.fullmatch(name):
        return True
    tags = set(_BETWEEN_TAGS.split(name)) - {""}
    return len(tags) > 1 and not classes.isdisjoint(tags)


def missing_label_warnings(labels: pl.Series) -> list[Notice]:
    if not 0 < labels.null_count() < len(labels):
        return []
    message = (
        f"{labels.null_count()} rows have no label, the first being data row {labels.is_null().arg_true()[0] + 1}. "
        "They are left out of training and evaluation."
    )
    return [Notice(code="missing_labels", message=message)]
