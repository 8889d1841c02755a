"""The ways in which people and programs write one class."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from reprior.io.cells.categories import canonical
from reprior.io.number_text import ZERO_PADDED, is_number
from reprior.io.table import name_key

# In a name this short, letter case often tells classes apart: the letters a and A, or the genotypes Aa and AA.
LONGEST_SYMBOL = 2
TRUTH_VALUES = {"true": "1", "false": "0"}
_SHORT_WORDS = {"y", "n", "no", "ok", "t", "f", "m", "ja", "si", "sí", "up", "on", "yes", "1", "0"}
_KEY_OF_INITIAL = {"y": "yes", "n": "no", "t": "1", "f": "0"}

_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])")
# Markdown and quotes count only in pairs, since A* is another grade than A.
_EMPHASISED = re.compile(r"""(\*{1,3}|_{1,2}|`{1,3}|["'])(.+?)\1|[“‘«](.+)[”’»]""", re.DOTALL)
_WITH_FULL_STOP = re.compile(r"(.*[^\s.!,])\s?[.!,:;。]", re.DOTALL)
# Only around a word, since the brackets of (0, 5) and the sign of - 1 have a meaning.
_IN_BRACKETS_OR_LISTED = re.compile(r"[\[(<]([^\W\d][\w -]*)[\])>]|[-*•] ([^\W\d].*)")
# How Python prints bytes, a NumPy scalar and a tensor.
_PRINTED_VALUE = re.compile(r"""b(['"])(?P<bytes>.+)\1|(?:np\.\w+|tensor)\((['"]?)(?P<scalar>[^(),]+)\3\)""")
_QUOTED = r"""[ub]?'[^']*'|"[^"]*"|np\.\w+\([^()]*\)"""
# As Python, NumPy, R and Label Studio print a list.
_QUOTED_LIST = re.compile(
    rf"""(?:\{{"choices": ?|array\(|c(?=\())?[\[({{]\s*((?:(?:{_QUOTED})[,\s]*)*)[\])}}](?:\}}|(?:, dtype=\S+)?\))?"""
    r"|set\(\)|character\(0\)"
)
# As Spark prints a list, and PostgreSQL an array.
_BARE_LIST = re.compile(r"\[([^\[\]]*)\]|\{([^{}:]*)\}")


def spelling_key(name: str) -> str:
    """`Not spam`, `not_spam.` and `**NotSpam**` have one key, and so have `1`, `01`, `1.0` and `True`."""
    key = canonical(_BETWEEN_WORDS.sub("", name_key(undecorated(unwrapped(name) or name))))
    return TRUTH_VALUES.get(key, key)


def spelling_keys(names: Collection[str]) -> dict[str, str]:
    """Among answers of yes or no, `Y` is a spelling of `yes` too."""
    keys = {name: spelling_key(name) for name in names}
    if {*_KEY_OF_INITIAL, *_KEY_OF_INITIAL.values()}.issuperset(keys.values()):
        return {name: _KEY_OF_INITIAL.get(key, key) for name, key in keys.items()}
    return keys


def undecorated(name: str) -> str:
    """Without emphasis, quotes, brackets and a full stop, in whichever order they enclose it."""
    for pattern in (_WITH_FULL_STOP, _IN_BRACKETS_OR_LISTED, _EMPHASISED, _EMPHASISED, _WITH_FULL_STOP):
        match = pattern.fullmatch(name)
        if match and any(map(str.isalnum, name)):
            name = match[match.lastindex or 0]
    return name


def unwrapped(name: str) -> str | None:
    """What a program printed: `cat` for ['cat'] or b'cat', `a;b` for ['a', 'b'], and None for []."""
    if value := _PRINTED_VALUE.fullmatch(name):
        return value["bytes"] or value["scalar"]
    if printed := _QUOTED_LIST.fullmatch(name):
        entries = re.findall(_QUOTED, printed[1] or "")
        return _joined([_entry_text(entry) for entry in entries])
    return name


def unwrapped_names(names: Collection[str]) -> dict[str, str | None]:
    """Lists without quotes count only if all the names are lists, since [deleted] or [0, 10] may be a class."""
    plain = {name: unwrapped(name) for name in names}
    bare = {name: match for name in names if plain[name] == name and (match := _BARE_LIST.fullmatch(name))}
    are_all_lists = all(name in bare or plain[name] != name for name in names)
    if are_all_lists and not all("," in name for name in bare):
        plain |= {name: _joined(match[match.lastindex or 0].split(",")) for name, match in bare.items()}
    return plain


def _entry_text(entry: str) -> str:
    if _PRINTED_VALUE.fullmatch(entry):
        return unwrapped(entry) or ""
    return entry.removeprefix("u")[1:-1]


def _joined(entries: list[str]) -> str | None:
    return ";".join(filter(None, map(str.strip, entries))) or None


def canonical_values(names: Collection[str]) -> dict[str, str]:
    """`3` for 3.0 and `true` for TRUE, if all the names are numbers or all are truth values."""
    if not (all(map(is_number, names)) or all(name.lower() in TRUTH_VALUES for name in names)):
        return {}
    # A code such as 007 is a name, which predictions must give back as it was written.
    return {name: canonical(name) for name in names if not re.fullmatch(ZERO_PADDED, name)}


def merged_spellings(counts: Mapping[str, int], kept: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The plainest and commonest spelling of each name that has one, and the names that could be classes or spellings.

    The names in `kept` stay as they are.
    """
    keys = spelling_keys(counts)
    by_key = defaultdict(list)
    for name in sorted(counts, key=lambda name: (name not in kept, undecorated(name) != name, -counts[name], name)):
        by_key[keys[name]].append(name)
    has_words = not all(map(is_number, by_key))
    merged: dict[str, str] = {}
    unclear = []
    for key, alike in by_key.items():
        if _could_differ(key, alike, has_words) and alike[0] not in kept:
            unclear += alike
        else:
            merged |= {name: alike[0] for name in alike[1:] if name not in kept}
    return merged, unclear


def _could_differ(key: str, alike: list[str], has_words: bool) -> bool:
    """Symbols may differ by their letter case, and codes such as 250.0 and 250.00, beside V10, by their zeros."""
    plain = set(map(undecorated, alike))
    if len(plain) < 2:
        return False
    if all(map(is_number, plain)):
        return has_words
    return all(len(name) <= LONGEST_SYMBOL for name in plain) and key not in _SHORT_WORDS
