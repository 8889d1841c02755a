"""What a labeller answered, as a language model does: a class, "unsure" or a refusal, and perhaps how sure it was."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, FiniteFloat

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.io.cells.categories import as_text
from reprior.io.cells.labels import class_key
from reprior.io.cells.matching import MANY_NEW, MANY_UNREADABLE, are_many, matching_values
from reprior.io.number_text import parse_ratios
from reprior.io.table import Table
from reprior.io.verdicts import possible_verdicts, stated_flags, stated_verdict

# An answer or a word with fewer labelled rows says too little by itself, and joins the other rare ones.
FEWEST_ROWS = 5
MOST_WORDS = 12
# A confidence is read as a piecewise linear function, with its knots at these quantiles of the source's.
KNOTS = np.linspace(0, 1, 4)
_PUNCTUATION = re.compile(r"""^[\s"'`*_“”‘’\[(]+|[\s"'`*_“”‘’\]).!]+$""")
# What transformers and fastText put before a class, a tick or a list's mark beside a word, or the scale after a grade.
_DRESSING = re.compile(
    r"^LABEL_|^__label__|^[\W_]+(?=[^\W\d_])|(?<=[^\W\d_]{2})[^\w+#]+$|(?<=\d) ?((/|out of) ?\d+|stars?)$"
)
LONGEST_CLASS = 100


def answer_key(text: str) -> str:
    """`Positive.`, `**positive**` and `"POSITIVE"` are one answer."""
    return class_key(_PUNCTUATION.sub("", text) or text)


def class_positions(answers: Iterable[str], classes: list[str], is_lenient: bool = True) -> dict[str, int | None]:
    """For each of some distinct answers, the class that it names. An exact spelling wins over a loose one.

    If that `is_lenient`, the class may stand among other text, or be spelled as `FAILED` is for `fail`.
    """
    exact = {name: position for position, name in enumerate(classes)}
    loose = {answer_key(name): position for position, name in enumerate(classes)}
    positions = {text: exact.get(text, loose.get(answer_key(text))) for text in answers}
    if not is_lenient:
        return positions
    position_of = cache(partial(_position_of_fragment, loose))
    unclear = [text for text, position in positions.items() if text and position is None]
    return positions | {text: _position_inside(text, position_of, len(classes) == 2) for text in unclear}


def _position_inside(text: str, position_of: Callable[[str], int | None], is_binary: bool) -> int | None:
    flags = {own: is_true for name, is_true in stated_flags(text).items() if (own := position_of(name)) is not None}
    if flags:
        affirmed = {own if is_true else 1 - own for own, is_true in flags.items() if is_true or is_binary}
        return affirmed.pop() if len(affirmed) == 1 else None
    for fragments in possible_verdicts(text):
        named = set(map(position_of, fragments)) - {None}
        if len(named) == 1:
            return named.pop()
    return None


def _position_of_fragment(positions: dict[str, int], fragment: str) -> int | None:
    """`positions` are the classes', by their keys."""
    key = answer_key(fragment)
    if key not in positions and len(key) <= LONGEST_CLASS and any(map(str.isalnum, key)):
        key = answer_key(_DRESSING.sub("", fragment))
        key = matching_values([key], positions).get(key, key)
    return positions.get(key, positions.get(key.removesuffix("ed")))


def with_stated_verdicts(table: Table, name: str) -> Table:
    """The table, with each answer in this column cut down to the verdict that it marks, if it marks one."""
    cells = table.cells(name)
    if cells.dtype != pl.String:
        return table
    wrapped = cells.filter(cells.str.contains(r"[:=>`~\[{]")).unique()
    if wrapped.is_empty():
        return table
    verdicts = cells.replace(wrapped, [stated_verdict(text) for text in wrapped])
    return table.without([name]).extended([name], lambda _: verdicts)


def unclear_answers(what: str, count: int, examples: Iterable[str]) -> InvalidInputError:
    return InvalidInputError(
        "column_mismatch",
        f"{what}: {count} answers, such as {quoted(examples, 3)}, name no class, and the labelled rows have too few "
        "like them to show what they mean. Write them as the source does, or label some of those rows.",
    )


class Answers(BaseModel):
    """A 0/1 column for each class, then one for each of `others`, and a last one for any other answer."""

    others: list[str]
    source_has_rare: bool
    # The share of rows that can be expected in the last column. With it, a verdict is looked for inside an answer, and
    # rows with many more rare answers are refused. Without it, each answer is taken whole.
    rare_share: FiniteFloat | None = None

    @classmethod
    def learn(cls, answers: pl.Series, classes: list[str], what: str) -> Self:
        """`answers` are those of the labelled rows, with the empty text for none."""
        positions = class_positions(answers.unique(), classes)
        others = Counter(answer_key(stated_verdict(text)) for text in answers if positions[text] is None)
        if 5 * others.total() > 4 * len(answers):
            raise InvalidInputError(
                "unknown_class",
                f"{what}: most answers, such as {quoted([text for text, _ in others.most_common(3)])}, are not one of "
                f"the classes {quoted(classes)}. {_advice_for(answers)}",
            )
        common = _commonest(others)
        rare = others.total() - sum(others[key] for key in common)
        return cls(others=common, source_has_rare=rare > 0, rare_share=(rare + 1) / (len(answers) + 1))

    def read(self, answers: pl.Series, classes: list[str], what: str) -> tuple[np.ndarray, list[Notice]]:
        columns_of_others = {key: column for column, key in enumerate(self.others, len(classes))}
        rare_column = len(classes) + len(self.others)
        is_lenient = self.rare_share is not None
        columns = class_positions(answers.unique(), classes, is_lenient)
        for text in [text for text, position in columns.items() if position is None]:
            columns[text] = columns_of_others.get(answer_key(stated_verdict(text) if is_lenient else text), rare_column)
        codes = answers.replace_strict(columns, return_dtype=pl.Int64).to_numpy()
        rare = answers.filter(codes == rare_column)
        # No answer at all, as after a failed call, says nothing of the class.
        written = rare.filter(rare != "")
        if self.rare_share is not None and are_many(len(written), len(answers), self.rare_share, MANY_UNREADABLE):
            raise unclear_answers(what, len(written), written.unique(maintain_order=True))
        members = np.equal.outer(codes, np.arange(rare_column + 1)).astype(np.float32)
        return members, self._rare_warnings(rare, what)

    def _rare_warnings(self, rare: pl.Series, what: str) -> list[Notice]:
        if rare.is_empty():
            return []
        if self.source_has_rare:
            use = "Together they count as one answer, whose meaning the labelled rows show."
        else:
            use = (
                "No labelled row has such an answer, so they are taken to say nothing of the class. Label some of them."
            )
        examples = quoted(rare.unique(maintain_order=True), 3)
        message = f"{what}: {len(rare)} answers name no class, such as {examples}. {use}"
        return [Notice(code="unclear_answers", message=message)]


class Confidence(BaseModel):
    """A column for each stretch between `knots`, from −½ to ½ along it; a 0/1 column for each of `words`; and one for
    any other word or none."""

    knots: list[FiniteFloat]
    words: list[str]
    # Whether a bare number above 1 is a percentage, as opposed to a mark out of five or ten.
    is_percent: bool
    # The share of rows that can be expected to have another word. With it, rows with many more are refused.
    rare_share: FiniteFloat | None = None

    @property
    def width(self) -> int:
        return max(len(self.knots) - 1, 0) + len(self.words) + 1

    @classmethod
    def learn(cls, cells: pl.Series) -> Self:
        as_written = _numbers(cells, is_percent=False)
        is_percent = bool((as_written > 10).any() or ((as_written > 0) & (as_written < 1)).any())
        numbers = _numbers(cells, is_percent)
        words = Counter(map(answer_key, as_text(cells).filter(np.isnan(numbers)).drop_nulls()))
        known = numbers[~np.isnan(numbers)]
        knots = np.unique(np.quantile(known, KNOTS)).tolist() if len(known) >= FEWEST_ROWS else []
        common = _commonest(words)
        rare = words.total() - sum(words[word] for word in common) + (0 if knots else len(known))
        return cls(knots=knots, words=common, is_percent=is_percent, rare_share=(rare + 1) / (len(cells) + 1))

    def read(self, cells: pl.Series, what: str) -> tuple[np.ndarray, list[Notice]]:
        numbers = _numbers(cells, self.is_percent)
        texts = as_text(cells).fill_null("")
        knots = np.array(self.knots)
        along_stretches = ((numbers[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
        # If the source had too few numbers for knots, a number counts as a word.
        words = texts.filter(np.isnan(numbers)) if self.knots else texts
        positions = {word: position for position, word in enumerate(self.words)}
        rare_code = len(self.words)
        code_of = {text: positions.get(answer_key(text), rare_code) for text in words.unique()}
        codes = texts.replace_strict(code_of, default=-1, return_dtype=pl.Int64).to_numpy()
        features = np.c_[np.nan_to_num(along_stretches - 0.5), np.equal.outer(codes, np.arange(rare_code + 1))]
        unknown = texts.filter((codes == rare_code) & (texts != "").to_numpy())
        finding = f"{what}: {len(unknown)} confidences, such as {quoted(unknown[:3])}, are unlike the labelled rows'."
        advice = "Ask for the confidence in the same way for all rows."
        if self.rare_share is not None and are_many(len(unknown), len(cells), self.rare_share, MANY_NEW):
            raise InvalidInputError("column_mismatch", f"{finding} {advice}")
        if len(unknown) <= len(cells) / 5:
            return features, []
        return features, [Notice(code="unclear_confidence", message=f"{finding} They count as missing. {advice}")]


def _advice_for(answers: pl.Series) -> str:
    """For answers that are no classes. Numbers may be scores, of the type that their range shows."""
    numbers = _numbers(answers, is_percent=False)
    numbers = numbers[~np.isnan(numbers)]
    if 2 * len(numbers) < len(answers):
        return "Spell the answers and the labels alike."
    score_type = "probability" if numbers.min() >= 0 and numbers.max() <= 1 else "logit"
    if (numbers % 1).any():
        return f"They look like scores, for which you send score_type={score_type}."
    return "Spell the answers and the labels alike. If they are ratings of one class, send score_type=logit."


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(text for text, count in counts.most_common(MOST_WORDS) if count >= FEWEST_ROWS)


def _numbers(cells: pl.Series, is_percent: bool) -> np.ndarray:
    """0.9, 0,9, 90% and 9/10 are one number. NaN stands for anything else."""
    values, out_of = parse_ratios(as_text(cells))
    implied_out_of = np.where(is_percent & (values > 1), 100, 1)
    out_of = np.where(out_of > 0, out_of, implied_out_of)
    return np.where(np.isfinite(values), values / out_of, np.nan)
