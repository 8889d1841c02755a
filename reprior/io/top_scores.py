"""A predicted class beside the score of that very class, as PyCaret and transformers' pipelines write them."""

import re

import numpy as np

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ScoreType
from reprior.io.cells.numbers import read_numbers
from reprior.io.dataset import Dataset
from reprior.io.score_findings import labelled_rows
from reprior.io.scores import ScoreLayout, TopScore
from reprior.io.table import Table

_SCORE_NAME = re.compile(r"(?i)score|prob|conf")


def top_score_layout(
    source: Dataset, table: Table, answers: list[str], scores: list[str], classes: list[str], score_type: ScoreType
) -> ScoreLayout | None:
    """`answers` are the columns that hold only classes, and `scores` those that may hold a score."""
    # With two classes the labels decide, so a lone column may have any name.
    if len(scores) > 1 or (len(classes) > 2 and not source.options.score_columns):
        scores = list(filter(_SCORE_NAME.search, scores))
    form = _form(read_numbers(table, scores[0]).values.drop_nulls().to_numpy()) if len(scores) == 1 else None
    if form is None:
        return None
    layouts = [
        ScoreLayout(score_type=score_type, columns=[answer, scores[0]], outputs=classes, top_score=form)
        for answer in answers
    ]
    if len(classes) == 2:
        layouts = [layout for layout in layouts if _beats_a_single_score(source, table, layout)]
    if len(layouts) > 1:
        raise InvalidInputError(
            "score_columns",
            f"{scores[0]!r} seems to be the score of the predicted class, which any of {quoted(answers)} could hold. "
            f"Name the two columns, as in score_columns={answers[0]},{scores[0]}.",
        )
    return layouts[0] if layouts else None


def _form(scores: np.ndarray) -> TopScore | None:
    if not len(scores):
        return None
    if scores.max() <= 0:
        return "log"
    if scores.min() < 0:
        return None
    if scores.max() <= 1:
        return "probability"
    return "percent" if 10 < scores.max() <= 100 else None


def _beats_a_single_score(source: Dataset, table: Table, layout: ScoreLayout) -> bool:
    """With two classes, the score may instead be that of one class in every row. The labels show which it is."""
    probabilities = layout.model_copy(update={"score_type": "probability"}).numbers(table)
    both, codes = labelled_rows(source, layout, np.c_[probabilities[:, 1], layout.top_probabilities(table)])
    as_top_score, as_written = both.T
    errors = [np.mean((reading - codes) ** 2) for reading in (as_top_score, as_written, 1 - as_written)]
    return bool(errors[0] < min(errors[1:]) - 1e-9)
