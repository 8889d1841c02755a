"""Find the verdict in what a language model wrote around it: a code fence, JSON, tags, or its reasons."""

import re
from collections.abc import Iterator
from typing import Any

from reprior.io.cells.printed import parse_printed

# The verdict of a longer text is looked for at its two ends.
LONGEST_TEXT = 6000
# A negation reaches this many characters at most.
LONGEST_CLAUSE = 100
# The keys under which prompts ask for it. One of an earlier group wins, since an "answer" may be the one under review.
_SURE_KEYS = (
    "verdict|judge?ment|decision|classification|predicted_(?:label|class)|prediction",
    "label|class|category|sentiment|intent|grade|rating|choice|outcome|result",
)
_OTHER_KEYS = "answer|output|evaluation|assessment|conclusion|score"
_KEYS = (*_SURE_KEYS, _OTHER_KEYS)

_THOUGHTS = re.compile(r"(?is)^.*</(?:think|thinking|reasoning)>")
_FENCE = re.compile(r"(?:```|~~~)(?:[\w-]+[ \t]*(?=[\r\n{\[]))?")
_END_TOKEN = re.compile(r"<\|\w+\|>|</s>|<end_of_turn>|<eos>")
# Quoted, or up to the end of its clause.
_VALUE = r"""[\s*_`\[]*(?:["'“](?P<quoted>[^"'”\n]{1,80})["'”]|(?P<bare>(?:[^\n,;.<{}()\[\]]|\.\d){1,80}))"""
_AFTER_KEY = r"""["'*_ ]{0,4}[:：=>\]]"""
_ANY_KEYED = re.compile(rf"\w{_AFTER_KEY}{_VALUE}")
_SAID = re.compile(rf"(?i)(?<![a-z])(?:{'|'.join(_KEYS)}) is\b:?{_VALUE}")
_SET_APART = re.compile(r"\[\[([^\[\]]{1,80})\]\]|\\boxed\{(?:\\text\{)?([^{}]{1,80})\}")
# A word in quotes amid a sentence may be quoted from what is being judged.
_EMPHASISED = re.compile(r"""\*\*([^*\n]{1,80})\*\*|["“`]([^"”`\n]{1,80})["”`](?! *\w)""")
_CLAUSE_END = re.compile(r"[\n,;:(]|[.!](?:\s|$)|\s[-–—]\s|\sbecause\s")
_LEAD_IN = re.compile(r"(?is).*\b(?:is|as|be|say|so|therefore|it's)\s+(?:an?\s+)?")
_ENDS_NEGATED = re.compile(r"(?i)(?:\bnot|cannot|n['’]t|\bnever)\b(?:(?!\bso\b|\btherefore\b)[^\n.,;:])*$")
_LONE_WORD = re.compile(r"\W*\w+[^\w:]*")
# A truth value under a class's name: {"pass": false}, or "Spam: no".
_FLAG = re.compile(r"""(?im)\b(?:is_)?(\w{1,40})["'*]{0,2} ?[:?][\s"'*]{0,4}(true|false|yes|no) ?(?:[^\w ]|$)""")


def stated_verdict(text: str) -> str:
    """What the text itself shows to be its verdict, or else the whole of it. This needs no list of classes."""
    text = _unwrapped(text)
    lines = text.splitlines()
    lone_words = [line for line in (lines[0], lines[-1]) if _LONE_WORD.fullmatch(line)] if len(lines) > 1 else []
    groups = [*_marked_verdicts(text, _KEYS), lone_words, _last_value(_SAID, text)]
    return next((fragments[0] for fragments in groups if fragments), text)


def possible_verdicts(text: str) -> Iterator[list[str]]:
    """Groups of fragments that may be the verdict, from the surest group to the least sure."""
    text = _unwrapped(text)
    yield [text]
    yield from _marked_verdicts(text, _KEYS)
    # After "Verdict: unsure", no other word counts.
    if any(_marked_verdicts(text, _SURE_KEYS)):
        return
    yield _last_value(_SAID, text)
    yield [_value(match) for match in _ANY_KEYED.finditer(text)]
    clauses = list(filter(None, map(str.strip, _CLAUSE_END.split(text)))) or [text]
    yield [clauses[0], _without_lead_in(clauses[-1])]
    yield [match[1] or match[2] for match in _EMPHASISED.finditer(text) if not _is_negated(text, match.start())]
    yield [_without_lead_in(clauses[0])]


def stated_flags(text: str) -> dict[str, bool]:
    """Each name that the text says yes or no to, unless it marks a verdict."""
    text = _unwrapped(text)
    if any(_marked_verdicts(text, _SURE_KEYS)):
        return {}
    return {name: value.lower() in ("true", "yes") for name, value in _FLAG.findall(text)}


def _unwrapped(text: str) -> str:
    for wrapping in (_THOUGHTS, _FENCE, _END_TOKEN):
        text = wrapping.sub("", text)
    text = text.strip()
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT // 2]}\n{text[-LONGEST_TEXT // 2 :]}"
    is_object = _object_in(text) is not None
    # JSON that was saved as a string in other JSON has its quotes escaped.
    return text if is_object else text.replace('\\"', '"').replace("\\n", "\n")


def _object_in(text: str) -> dict[Any, Any] | None:
    try:
        value = parse_printed(text[text.index("{") : text.rindex("}") + 1])
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _marked_verdicts(text: str, groups_of_keys: tuple[str, ...]) -> list[list[str]]:
    """An object's own fields go before what its reasons happen to say."""
    fields = _object_in(text)
    if fields and any(marked := [_outermost_values(fields, keys) for keys in groups_of_keys]):
        return marked
    set_apart = ["".join(groups) for groups in _SET_APART.findall(text)]
    patterns = [re.compile(rf"(?i)(?<![a-z])(?:{keys})(?:{_AFTER_KEY}|[ \t*]*\n){_VALUE}") for keys in groups_of_keys]
    return [set_apart[-1:], *(_last_value(pattern, text) for pattern in patterns)]


def _outermost_values(fields: dict[Any, Any], keys: str) -> list[str]:
    """Deeper ones under the same key speak of parts, such as one of several checks."""
    objects = [fields]
    while objects:
        entries = [(str(key), value) for each in objects for key, value in each.items()]
        named = [value for key, value in entries if re.search(rf"(?i)(?<![a-z])(?:{keys})$", key)]
        if values := [str(value) for value in named if isinstance(value, str | int | float)]:
            return values
        objects = [value for _, value in entries if isinstance(value, dict)]
    return []


def _last_value(pattern: re.Pattern[str], text: str) -> list[str]:
    """A model that changes its mind states its verdict again."""
    return list(filter(None, map(_value, pattern.finditer(text))))[-1:]


def _value(match: re.Match[str]) -> str:
    """Without the reasons that may follow it on its line."""
    return match["quoted"] or _CLAUSE_END.split(match["bare"])[0].strip()


def _without_lead_in(clause: str) -> str:
    lead_in = _LEAD_IN.match(clause)
    return clause[lead_in.end() :] if lead_in and not _is_negated(clause, lead_in.end()) else clause


def _is_negated(text: str, position: int) -> bool:
    return bool(_ENDS_NEGATED.search(text[max(position - LONGEST_CLAUSE, 0) : position]))
