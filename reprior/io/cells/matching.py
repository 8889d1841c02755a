"""Match a column's values to those that its source had, and judge when too many are left over.

A value that is only spelled otherwise is read as the source's. A few that match nothing are warned of. Where many do,
the column is left out or the rows are refused, since they would all be given one wrong meaning.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.io.cells.categories import cached_for_names, canonical
from reprior.io.cells.numbers import MISSING_WORDS

# "Many" is this share of the rows more than the source leads one to expect. Words among numbers or answers are seldom
# harmless, while a new category or a gap often is.
MANY_UNREADABLE = 0.05
MANY_NEW = 0.15
FEWEST_ROWS = 5
# New proportions may raise the odds of an odd value by this factor, if it is typical of one class.
MOST_GROWTH = 4
MOST_ABBREVIATIONS = 12
# The values of a column of numbers that says yes or no.
FLAG = ["0", "1"]

# As databases, survey tools and spreadsheets in several languages write them.
_TRUE = "true t yes y 1 on checked positive pos present wahr ja j vrai oui verdadero si vero verdadeiro sim waar"
_FALSE = "false f no n 0 off unchecked negative neg absent falsch nein faux non falso nao onwaar nee"
_TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_NO_VALUE = {
    *MISSING_WORDS,
    *("unknown", "unk", "missing", "undefined", "not available", "not applicable", "n.a.", "nil", "nat", "--"),
    *("(null)", "[null]", "<null>", "(blank)", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#nv"),
}
# Quotes that a second export added, as in 'yes' or Python's b'yes'.
_QUOTED = re.compile(r"""b?(['"])(.*)\1""")
# A dash between digits, or at either end, has a meaning: 1-2, -1, A-.
_BETWEEN_WORDS = re.compile(r"[\s_]+|(?<=[a-z])[-.](?=\w)|\.$")


def are_many(count: float, rows: int, source_share: float, margin: float) -> bool:
    expected = MOST_GROWTH * source_share / (1 + (MOST_GROWTH - 1) * source_share)
    return count >= FEWEST_ROWS and count > (expected + margin) * rows


def truth_value(text: str) -> bool | None:
    return _TRUTH.get(_loose_key(text))


def means_no_value(text: str) -> bool:
    return text.strip().lower() in _NO_VALUE


def matching_values(values: Collection[str], known: Collection[str]) -> dict[str, str]:
    """For those of a column's `values` that are not `known`: the known one that each spells. "" is the empty cell."""
    new = [value for value in values if value not in known]
    matches = _matches_by(_loose_key, new, known)
    if _is_flag(known):
        matches = _matches_by(truth_value, new, known) | matches
    # A dash may be a value of its own, as beside a plus.
    blanks = [""] if "" in known else [value for value in known if means_no_value(value) and value != "-"]
    if len(blanks) == 1:
        matches = dict.fromkeys(filter(means_no_value, new), blanks[0]) | matches
    return _abbreviations(values, known) | matches


def respelled_notice(name: str, readings: Mapping[str, object]) -> Notice:
    meanings = {old: "no value" if new in (None, "") else quoted([new]) for old, new in readings.items()}
    examples = ", ".join(f"{quoted([old])} as {new}" for old, new in sorted(meanings.items())[:4])
    return Notice(code="values_respelled", message=f"In column {name!r}, values were read in this way: {examples}.")


def mismatch(name: str, finding: str, remedy: str = "") -> InvalidInputError:
    remedy = remedy or "Write them as the source does, or upload the source with the column in ignore_columns."
    return InvalidInputError("column_mismatch", f"Column {name!r} does not match the source's. {finding} {remedy}")


@cached_for_names
def _loose_key(text: str) -> str:
    """`New York`, `new_york` and `'NEW YORK'` have one key, and so have `Zürich` and `Zurich`."""
    if match := _QUOTED.fullmatch(text):
        text = match[2]
    # Only the accents of Latin letters go. In other scripts, a mark makes another word.
    letters = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text.casefold()))
    # pandas writes an interval as (0, 5] or as (0.0, 5.0].
    letters = re.sub(r"(?<=\d)\.0(?=[,\])])", "", re.sub("[–—−]", "-", letters))
    return canonical(_BETWEEN_WORDS.sub("", letters))


def _matches_by(key: Callable[[str], Hashable], new: list[str], known: Collection[str]) -> dict[str, str]:
    """Each new value's match is the only known one that has its key."""
    known_by_key = defaultdict(list)
    for value in known:
        if key(value) not in (None, ""):
            known_by_key[key(value)].append(value)
    candidates = {value: known_by_key[key(value)] for value in new}
    return {value: alike[0] for value, alike in candidates.items() if len(alike) == 1}


def _is_flag(values: Collection[str]) -> bool:
    """Yes and no, and at most one more such as "maybe". Beside `M`, an `F` is no truth value."""
    truths = [truth_value(value) for value in values if not means_no_value(value)]
    return True in truths and False in truths and truths.count(None) <= 1


def _abbreviations(values: Collection[str], known: Collection[str]) -> dict[str, str]:
    """`F` and `M` for `female` and `male`, or the other way round. It must hold for each value, to be no accident."""
    words = [value for value in values if not means_no_value(value)]
    if not 2 <= len(words) <= len(known) <= MOST_ABBREVIATIONS or any(word in known for word in words):
        return {}
    candidates = {word: [value for value in known if _is_short_for(word, value)] for word in words}
    matches = {word: alike[0] for word, alike in candidates.items() if len(alike) == 1}
    return matches if len(set(matches.values())) == len(words) else {}


def _is_short_for(one: str, other: str) -> bool:
    short, long = sorted(map(_loose_key, (one, other)), key=len)
    return short.isalpha() and long.isalpha() and long.startswith(short)
