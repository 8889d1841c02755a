"""Which class a column of scores speaks for, by its name."""

import re

from reprior.io.answers import answer_key
from reprior.io.cells.matching import truth_value

# What a column's name may have before its class, as in `scores.cat` or `p_cat`.
_PREFIX = re.compile(
    r"^(.*[^\d.]\.|(p|prob|proba|probability|score|logit|logprob|logp|label|class)[_ .:-])", re.IGNORECASE
)


def columns_named_for(classes: list[str], columns: list[str]) -> list[str | None]:
    """Each class's column, such as `cat`, `p_cat` or `scores.cat`."""
    by_class = {answer_key(_PREFIX.sub("", name)): name for name in columns}
    by_class |= {answer_key(name): name for name in columns}
    return [name if name in columns else by_class.get(answer_key(name)) for name in classes]


def class_prefix(column: str) -> str:
    return match[0] if (match := _PREFIX.match(column)) else ""


def columns_named_alike(classes: list[str], columns: list[str]) -> list[str] | None:
    """Each class's column, if one pattern names them all, such as `cat_prob`, `P (label=cat)` or `p0`."""
    by_lower_name = {name.lower(): name for name in columns}
    found = []
    for name in by_lower_name:
        before, first_class, after = name.rpartition(classes[0].lower())
        alike = [f"{before}{each.lower()}{after}" for each in classes]
        if first_class and all(each in by_lower_name for each in alike):
            found.append([by_lower_name[each] for each in alike])
    return found[0] if len(found) == 1 else None


def first_tokens(classes: list[str], columns: list[str]) -> list[list[str]]:
    """For each class, the columns that are named by a start of its name, and of no other class's.

    Where the classes are truth values, `Yes` counts for `true` too.
    """
    keys = list(map(answer_key, classes))
    truths = list(map(truth_value, keys))
    are_truth_values = truths in ([False, True], [True, False])
    tokens: list[list[str]] = [[] for _ in classes]
    for name in columns:
        token = answer_key(_PREFIX.sub("", name) or name)
        begun = [position for position, key in enumerate(keys) if key.startswith(token)]
        if not begun and are_truth_values and truth_value(token) is not None:
            begun = [truths.index(truth_value(token))]
        if len(begun) == 1:
            tokens[begun[0]].append(name)
    return tokens
