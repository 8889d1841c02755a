"""Find the verdict in what a language model wrote around it: a code fence, JSON, tags, or its reasons."""

import re
from collections.abc import Iterator

# The verdict of a longer text is looked for at its two ends.
LONGEST_TEXT = 6000
# The keys under which prompts ask for it. One of an earlier group wins, since an "answer" may be the one under review.
_KEYS = (
    "verdict|judge?ment|decision|classification|predicted_(?:label|class)|prediction",
    "label|class|category|sentiment|intent|grade|rating|choice|outcome|result",
    "answer|output|evaluation|assessment|conclusion|score",
)
_THOUGHTS = re.compile(r"(?is)^.*</(?:think|thinking|reasoning)>")
_FENCE = re.compile(r"(?:```|~~~)(?:[\w-]+[ \t]*(?=[\r\n{\[]))?")
# Quoted, or up to the end of its clause.
_VALUE = r"""[\s*_`\[]*(?:["'“](?P<quoted>[^"'”\n]{1,80})["'”]|(?P<bare>(?:[^\n,;.<{}()\[\]]|\.\d){1,80}))"""
_KEYED = [
    re.compile(rf"""(?i)(?<![a-z])(?:{keys})(?:["'*_ ]{{0,4}}[:=>\]]|[ ]is\b:?|[ \t*]*\n){_VALUE}""") for keys in _KEYS
]
_ANY_KEYED = re.compile(rf"""\w["'*_ ]{{0,4}}[:=>]{_VALUE}""")
_SET_APART = re.compile(r"\[\[([^\[\]]{1,80})\]\]|\\boxed\{(?:\\text\{)?([^{}]{1,80})\}")
_EMPHASISED = re.compile(r"""\*\*([^*\n]{1,80})\*\*|["“`]([^"”`\n]{1,80})["”`]""")
_CLAUSE_END = re.compile(r"[\n,;:(]|[.!](?:\s|$)|\s[-–—]\s|\sbecause\s")
_LEAD_IN = re.compile(r"(?is)^.*\b(?:is|as|be|say|so|therefore|it's)\s+(?:an?\s+)?")
# A truth value under a class's name: {"pass": false}, or "Spam: no".
_FLAG = re.compile(r"""(?im)\b(?:is_)?(\w{1,40})["'*]{0,2} ?[:?][\s"'*]{0,4}(true|false|yes|no) ?(?:[^\w ]|$)""")


def stated_verdict(text: str) -> str:
    """What the text itself marks as its verdict, or else the whole of it."""
    text = _unwrapped(text)
    return next((fragments[-1] for fragments in _marked_verdicts(text) if fragments), text)


def possible_verdicts(text: str) -> Iterator[list[str]]:
    """Groups of fragments that may be the verdict, from the surest group to the least sure."""
    text = _unwrapped(text)
    yield [text]
    # A model that changes its mind states its verdict again.
    marked = [fragments[-1:] for fragments in _marked_verdicts(text) if fragments]
    yield from marked
    if marked:
        return
    yield [_value(match) for match in _ANY_KEYED.finditer(text)]
    clauses = list(filter(None, map(str.strip, _CLAUSE_END.split(text)))) or [text]
    yield [clauses[0], _LEAD_IN.sub("", clauses[-1])]
    yield ["".join(groups) for groups in _EMPHASISED.findall(text)]
    yield [_LEAD_IN.sub("", clauses[0])]


def stated_flags(text: str) -> dict[str, bool]:
    """Each name that the text says yes or no to, unless it marks a verdict."""
    text = _unwrapped(text)
    if any(_marked_verdicts(text)):
        return {}
    return {name: value.lower() in ("true", "yes") for name, value in _FLAG.findall(text)}


def _unwrapped(text: str) -> str:
    text = _FENCE.sub("", _THOUGHTS.sub("", text)).strip()
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT // 2]}\n{text[-LONGEST_TEXT // 2 :]}"
    # JSON that was saved as a string in other JSON.
    return text.replace('\\"', '"').replace("\\n", "\n")


def _marked_verdicts(text: str) -> Iterator[list[str]]:
    yield ["".join(groups) for groups in _SET_APART.findall(text)]
    for pattern in _KEYED:
        yield list(filter(None, map(_value, pattern.finditer(text))))


def _value(match: re.Match[str]) -> str:
    """Without the reasons that may follow it on its line."""
    return match["quoted"] or _CLAUSE_END.split(match["bare"])[0].strip()
