"""A predicted class beside the score of that very class, as PyCaret and transformers' pipelines write them."""

import re

import numpy as np
import polars as pl

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ScoreType
from reprior.io.cells.numbers import read_numbers
from reprior.io.dataset import Dataset
from reprior.io.score_findings import labelled_rows
from reprior.io.scores import ScoreLayout, TopScore, answer_texts
from reprior.io.table import Table

_SCORE_NAME = re.compile(r"(?i)score|prob|conf")
# A column may hold the predicted class if its two commonest values each have this many labelled rows, and the share of
# a class differs between them by this much.
FEWEST_ROWS = 10
LEAST_GAP = 0.4


def top_score_layout(
    source: Dataset, table: Table, answers: list[str], scores: list[str], classes: list[str], score_type: ScoreType
) -> ScoreLayout | None:
    """`answers` are the columns that hold only classes, and `scores` those that may hold a score."""
    # With two classes the labels decide, so a lone column may have any name.
    if len(scores) > 1 or (len(classes) > 2 and not source.options.score_columns):
        scores = list(filter(_SCORE_NAME.search, scores))
    forms = {name: form for name in scores if (form := _form(table, name))}
    if len(forms) != 1:
        return None
    [(score, form)] = forms.items()
    layouts = [
        ScoreLayout(score_type=score_type, columns=[answer, score], outputs=classes, top_score=form)
        for answer in answers
    ]
    if len(classes) == 2:
        layouts = [layout for layout in layouts if _beats_a_single_score(source, table, layout)]
    if len(layouts) > 1:
        raise InvalidInputError(
            "score_columns",
            f"{score!r} seems to be the score of the predicted class, which any of {quoted(answers)} could hold. "
            f"Name the two columns, as in score_columns={answers[0]},{score}.",
        )
    return layouts[0] if layouts else None


def refuse_unnamed_top_score(source: Dataset, table: Table, others: list[str], score: str) -> None:
    """With two classes, a top score must not pass for that of one class because its class is spelled otherwise."""
    assert source.labels is not None
    if not read_numbers(table, score).values.is_between(0.5, 1).all():
        return
    is_first_class = source.labels == source.labels.drop_nulls()[0]
    for name in others:
        rows = pl.DataFrame({"answer": answer_texts(table, name), "share": is_first_class}).drop_nulls()
        commonest = rows.group_by("answer").agg(pl.len(), pl.mean("share")).top_k(2, by="len")
        if (commonest["len"] >= FEWEST_ROWS).all() and np.ptp(commonest["share"].to_numpy()) > LEAST_GAP:
            raise InvalidInputError(
                "score_columns",
                f"{score!r} is never under 0.5, so it seems to be the score of the class in {name!r}. Write each value "
                f"of that column as a label. If it is the score of one class, send score_columns={score}.",
            )


def _form(table: Table, name: str) -> TopScore | None:
    scores = read_numbers(table, name).values.drop_nulls().to_numpy()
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
