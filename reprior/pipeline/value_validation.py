"""Refuse a job when it is submitted, if the summaries already show that a column's values do not match its source's.

The job finds the same in the cells themselves, but only after it has waited its turn.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from reprior.core.errors import InvalidInputError, quoted
from reprior.features.columns import CategoryFeature, NumberFeature
from reprior.features.schema import ScoresSchema, TableSchema
from reprior.io.answers import class_positions, unclear_answers
from reprior.io.cells.matching import (
    FLAG,
    MANY_UNREADABLE,
    are_many,
    matching_values,
    means_no_value,
    mismatch,
    truth_value,
)
from reprior.io.columns import DATES, Column
from reprior.io.dataset import Summary
from reprior.io.number_text import is_number
from reprior.io.scores import missing_score


@dataclass(frozen=True)
class ExpectedNumbers:
    word_share: float
    is_flag: bool


@dataclass(frozen=True)
class ExpectedCategories:
    values: list[str]


@dataclass(frozen=True)
class ExpectedAnswers:
    # The classes, and the other answers that the source has.
    known: list[str]
    rare_share: float


class ExpectedScores:
    """A number in every row."""


ExpectedValues = ExpectedNumbers | ExpectedCategories | ExpectedAnswers | ExpectedScores


def values_of_source(source: Summary) -> dict[str, ExpectedValues]:
    expected: dict[str, ExpectedValues] = {}
    # A confidence beside answers may have gaps.
    has_answers = any(column.type == "score" and column.values for column in source.columns or ())
    for column in source.columns or ():
        values = column.values or {}
        if column.type == "number":
            # A summary without that share counts its words among the missing values.
            share = column.missing / source.rows if column.word_share is None else column.word_share
            expected[column.name] = ExpectedNumbers(share, sorted(values) == FLAG)
        elif column.type == "category":
            expected[column.name] = ExpectedCategories(list(values))
        elif column.type == "score" and values:
            unlisted = max(source.rows - column.missing - sum(values.values()), 0)
            known = [*(source.class_counts or ()), *values]
            expected[column.name] = ExpectedAnswers(known, (unlisted + 1) / (source.rows + 1))
        elif column.type == "score" and column.word_share is not None and not has_answers:
            expected[column.name] = ExpectedScores()
    return expected


def values_of_model(schema: TableSchema | ScoresSchema) -> dict[str, ExpectedValues]:
    if isinstance(schema, ScoresSchema):
        if schema.score_type != "label":
            return dict.fromkeys(schema.columns, ExpectedScores())
        if schema.answers is None or schema.answers.rare_share is None:
            return {}
        return {schema.columns[0]: ExpectedAnswers(schema.outputs + schema.answers.others, schema.answers.rare_share)}
    expected: dict[str, ExpectedValues] = {}
    for feature in schema.features:
        if isinstance(feature, NumberFeature) and feature.type == "number" and feature.is_used:
            share = 1 if feature.word_share is None else feature.word_share
            expected[feature.name] = ExpectedNumbers(share, feature.is_flag)
        elif isinstance(feature, CategoryFeature) and feature.is_used and feature.rare_share is not None:
            expected[feature.name] = ExpectedCategories([name for name in feature.categories if name])
    return expected


def check_values(expected: ExpectedValues, column: Column, rows: int, role: str) -> None:
    """`column` and `rows` are of the dataset that `role` names."""
    match expected:
        case ExpectedNumbers():
            _check_numbers(expected, column, rows, role)
        case ExpectedCategories():
            _check_coding(expected.values, column, role)
        case ExpectedAnswers():
            _check_answers(expected, column, rows)
        case ExpectedScores() if column.first_missing_row is not None:
            raise missing_score(column.name, column.first_missing_row)


def _check_numbers(expected: ExpectedNumbers, column: Column, rows: int, role: str) -> None:
    if expected.is_flag and column.values:
        _check_coding(FLAG, column, role)
        if all(truth_value(value) is not None for value in _filled(column.values)):
            return
    if not column.first_word:
        return
    share = column.word_share or 1  # A summary without it names a word only if most values are words.
    if share <= 0.5 and not are_many(share * rows, rows, expected.word_share, MANY_UNREADABLE):
        return
    if column.reason == DATES:
        holds = "dates"
        advice = "The source's may be a spreadsheet's serial numbers: upload it with the type `date`"
    else:
        holds = "words"
        advice = "Write them alike, or upload the source with the type `category`"
    raise InvalidInputError(
        "not_a_number",
        f"Column {column.name!r} holds numbers in the source, but {holds} in {share:.0%} of the {role}'s rows, such as "
        f"{column.first_word!r}. {advice} in column_types, or with the column in ignore_columns.",
    )


def _check_coding(known: list[str], column: Column, role: str) -> None:
    """Two sites may give way to two others, which only costs the column. But yes and no, or words that became numbers,
    have been coded anew, and the user can say how."""
    known = _filled(known)
    counts = column.values or {}
    values = _filled(counts)
    if len(known) != 2 or len(values) != 2:
        return
    matches = matching_values(values, known)
    unmatched = sum(counts[value] for value in values if value not in known and value not in matches)
    if not are_many(unmatched, sum(counts.values()), 0, MANY_UNREADABLE):
        return
    has_flag = any({truth_value(value) for value in side} == {True, False} for side in (known, values))
    if has_flag or all(map(is_number, known)) != all(map(is_number, values)):
        raise mismatch(column.name, f"It has {quoted(values)} in the {role}, and {quoted(known)} in the source.")


def _check_answers(expected: ExpectedAnswers, column: Column, rows: int) -> None:
    counts = column.values or {}
    positions = class_positions(list(counts), expected.known)
    unclear = {text: count for text, count in counts.items() if positions[text] is None}
    if are_many(sum(unclear.values()), rows, expected.rare_share, MANY_UNREADABLE):
        raise unclear_answers(f"Column {column.name!r}", sum(unclear.values()), list(unclear))


def _filled(values: Iterable[str]) -> list[str]:
    return [value for value in values if not means_no_value(value)]
