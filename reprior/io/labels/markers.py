r"""Labels such as NA, \N and −1, which stand for no label unless the other labels show that they are classes."""

import re
from collections.abc import Collection
from typing import Literal

from reprior.io.labels.spellings import undecorated
from reprior.io.number_text import parse_exact
from reprior.io.table import name_key

Meaning = Literal["class", "no label", "unclear"]

# What databases, spreadsheets and languages write for no value. `none` and `unknown` are ordinary classes.
_NO_VALUE = re.compile(
    r"""\\+N|None|\[None\]|""|''|NA_[a-z]+_|(?i:[<(\[{]?(null|na|n/a|n\.a\.?|nan|un-?labell?ed)[>)\]}]?|NaT|\(blank\)"""
    r"|#(n/?[adv]( n/a)?|name\?|[a-z/0]+!))"
)
# What scikit-learn, PyTorch and statistics programs write for a row with no label.
_NO_NUMBER = re.compile(r"[-−](1|100|9+)(\.0+)?")
_SIGN = re.compile(r"[-–—.?]|--|\?\?+")
# What people write for a row that they could not label, without spaces.
_SKIP_WORDS = {"skip", "skipped", "unsure", "notsure", "idk", "don'tknow", "can'ttell", "cannottell", "tbd"}
# Beside one of these, NA is North America.
_REGIONS = {"EU", "EMEA", "APAC", "APJ", "LATAM", "MEA", "ANZ", "EUW", "ASIA", "EUROPE"}
_CODE = re.compile(r"[A-Z]{2}")


def is_marker(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_NO_VALUE, _NO_NUMBER, _SIGN))


def is_skip_word(text: str) -> bool:
    """Whether someone who labels rows would write it for one that they pass over. None and −1 may be answers."""
    word = undecorated(text.strip().removeprefix("'"))
    key = name_key(word).replace(" ", "").replace("’", "'")
    is_no_value = any(_NO_VALUE.fullmatch(spelling) for spelling in (text.strip(), word, key)) and key != "none"
    return is_no_value or key in _SKIP_WORDS or bool(_SIGN.fullmatch(key))


def skip_words(names: Collection[str], kept: Collection[str]) -> list[str]:
    """Those of people's labels that are no answer. NA beside EU is one."""
    meanings = marker_meanings(names)
    return sorted(name for name in names if is_skip_word(name) and name not in kept and meanings.get(name) != "class")


def marker_meanings(names: Collection[str]) -> dict[str, Meaning]:
    """What each of the markers among these labels is. One that is written like the classes could be a class too."""
    markers = list(filter(is_marker, names))
    classes = set(names).difference(markers)
    return {marker: _meaning(marker, classes) if classes else "no label" for marker in markers}


def _meaning(marker: str, classes: set[str]) -> Meaning:
    if _NO_NUMBER.fullmatch(marker):
        return _meaning_of_number(marker, classes)
    if _SIGN.fullmatch(marker):
        # As in + and -, or the tags of a sentence's punctuation.
        return "class" if any(not any(map(str.isalnum, name)) for name in classes) else "no label"
    if marker == "NA":
        if not _REGIONS.isdisjoint(map(str.upper, classes)):
            return "class"
        return "unclear" if any(map(_CODE.fullmatch, classes)) else "no label"
    # Programs write NA, NULL and NaN. `Na` may be sodium, `na` a language, and `Null` the class of no activity.
    is_like_a_name = marker in ("Na", "Nan", "Nat", "Null") and any(name[0].isupper() for name in classes)
    if is_like_a_name or (marker == "na" and all(len(name) <= 2 and name.islower() for name in classes)):
        return "unclear"
    if marker == "None":
        # It is one of the grades None, Mild and Severe, but among cat and dog it may be Python's.
        words = [name for name in classes if name[0].isalpha() and name.lower() not in ("true", "false")]
        if not words:
            return "no label"
        return "class" if all(word[0].isupper() for word in words) else "unclear"
    return "no label"


def _meaning_of_number(marker: str, classes: set[str]) -> Meaning:
    size = -float(marker.replace("−", "-"))
    numbers = {float(number) for number in map(parse_exact, classes) if number is not None}
    is_on_a_scale = any(number <= -size / 2 for number in numbers)
    is_one_of_two = len(classes) == 1 and numbers in ({size}, {0})
    if is_on_a_scale or is_one_of_two:
        return "class"
    # −1, 0 and 1 are three sentiments as often as they are two classes and no label.
    is_symmetric = size in numbers and max(numbers) == size
    return "unclear" if is_symmetric else "no label"
