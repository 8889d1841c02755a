"""The upload fields, which override how a file is read. Every face and the reference take them from here."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator
from pydantic_core import from_json

from reprior.core.ordered import LabelKind
from reprior.core.settings import split_commas

Kind = Literal["table", "array", "images", "scores"]
ColumnType = Literal["number", "category", "text", "date", "vector", "picture"]
ScoreType = Literal["probability", "logit", "label"]
# A job needs the labels of `target_labeled` known when it is submitted, so clients upload it with the source's.
LABEL_FIELDS = (
    "label_column",
    "label_type",
    "label_kind",
    "class_order",
    "class_names",
    "missing_labels",
    "keep_labels",
    "rater_columns",
)
# A column's own name may begin with a bracket too, as in "[kg] weight".
_JSON_LIST = re.compile(r'\[\s*("|(-?[\d.]+|true|false)\s*(,|\]$))')


def _from_json(value: Any) -> Any:
    return from_json(value) if isinstance(value, str) else value


def listed_names(value: Any) -> Any:
    """A list may come as JSON, as names with commas between them, or as its only member."""
    if isinstance(value, str):
        return from_json(value) if _JSON_LIST.match(value) else split_commas(value)
    is_one_name = isinstance(_as_name(value), str)
    return [value] if is_one_name else value


def _as_name(value: Any) -> Any:
    """In Python, a class or a data frame's column may be named by a number or a truth value."""
    if getattr(value, "ndim", None) == 0:  # A NumPy scalar.
        value = value.item()
    return str(value) if isinstance(value, int | float) else value


Name = Annotated[str, BeforeValidator(_as_name)]
Names = Annotated[list[Name], BeforeValidator(listed_names)]


class ReadOptions(BaseModel, extra="forbid", frozen=True):
    kind: Kind | None = Field(
        None,
        description="What the file holds: `table`, `array`, `images`, or your own model's `scores`. All but `scores` "
        "are found from the file.",
    )
    label_column: Name | None = Field(
        None,
        description="The column with each row's label. The default is a column named `label`. Column names match "
        "whatever their letter case and spacing.",
    )
    label_type: Literal["auto", "string"] = Field(
        "auto",
        description="`auto` makes one class of `cat`, `Cat`, `cat.`, `**cat**` and `['cat']`, and of `3` and `3.0`. "
        "`string` takes every label verbatim, `NA` and -1 too.",
    )
    label_kind: LabelKind = Field(
        "class",
        description="`class`, `ordinal` for grades, `number` for a label such as a price, or `tags` for any number of "
        "classes on a row. Tags are a list, or text with `;` between them. `-` or `[]` is none of them, and an empty "
        "cell is no label. Only audits take tags. If it is left out, over 20 different numbers that seldom repeat "
        "are read as `number`.",
    )
    class_order: Names = Field(
        [],
        description="The grades from lowest to highest, up to 200. It must name every class, and implies `ordinal`. "
        "Grades that are numbers need none.",
    )
    class_names: Names = Field(
        [],
        description="The names of the classes 0, 1, 2 and so on. The default is those that Hugging Face stores in a "
        "Parquet or Arrow file.",
    )
    id_column: Name | None = Field(
        None,
        description="The column that names each row in the predictions and the weights. The default is a column "
        "named `id` whose values all differ. Otherwise it is a picture's path, or the row's number from 0.",
    )
    group_column: Name | None = Field(
        None,
        description="Rows with the same value here belong together, such as one patient's. Folds keep a group whole. "
        "Without it, such rows make the accuracy too high and the intervals too narrow.",
    )
    domain_column: Name | None = Field(
        None,
        description="The column with each source row's site, period or batch. It is never a feature. With three "
        "domains or more, the job runs a backtest.",
    )
    weight_column: Name | None = Field(
        None,
        description="What each row counts for, such as its views, a survey weight or a count of equal rows. Every "
        "share, mean, precision and recall is then weighted. It is never a feature. Each row needs a number of 0 or "
        "more.",
    )
    judge_columns: Names = Field(
        [],
        max_length=100,
        description="Columns that each hold one model's or rule's answer: a class, a word, a grade or a score, on any "
        "scale. An audit learns from its labels how far to trust each. They are never features.",
    )
    rater_columns: Names = Field(
        [],
        max_length=1000,
        description="In place of `label_column`: columns that each hold one person's label, or none. A row's label is "
        "their majority, or the mean of their numbers.",
    )
    prediction_column: Name | None = Field(
        None,
        description="The class that your own system gave each row. An audit measures its precision and recall, and "
        "uses it as a judge too. It is never a feature.",
    )
    ignore_columns: Names = Field([], description="Columns to leave out, with commas between them or as a JSON list.")
    column_types: Annotated[dict[Name, ColumnType], BeforeValidator(_from_json)] = Field(
        {},
        description='Types in place of the inferred ones, such as `{"zip": "category"}`: `number`, `category`, '
        "`text`, `date`, `vector` or `picture`.",
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, `.` or `,`, where the file leaves it open."
    )
    delimiter: str | None = Field(
        None, pattern=r'^[^\r\n"\x00]$', description="The character between the fields of a CSV file."
    )
    header_row: int | None = Field(
        None,
        ge=0,
        description="The row that holds the column names, counted from 1. With 0 there is none, and the columns are "
        "named 0, 1, 2 and so on.",
    )
    sheet: str | None = Field(
        None, description="The sheet to read in a workbook, or the table in an archive, if there are several."
    )
    score_type: ScoreType | None = Field(
        None,
        description="What your model's scores are: `probability` (the default), `logit` for logits, log-probabilities "
        "or any other score, or `label` for the predicted class.",
    )
    score_columns: Names = Field(
        [],
        description="The columns with your model's scores, in the sorted order of the classes. The default is the "
        "columns that are named by the classes, such as `cat` or `p_cat`. Other columns may stand beside them, but if "
        "one could be a score too, this field must settle it.",
    )
    positive_class: Name | None = Field(
        None, description="The class that a single column of scores speaks for, unless the column is named by it."
    )
    confidence_column: Name | None = Field(
        None, description="With `score_type=label`, the column with a number or a word for how sure the labeller was."
    )
    missing_labels: Names = Field(
        [],
        description="More labels that mean “not labelled”. `NA`, `NULL`, `\\N`, `#N/A`, -1 and their like do so by "
        "default, unless the other labels show that they could be classes. Where the label is a number, any other "
        "word among the source's labels is refused.",
    )
    keep_labels: Names = Field(
        [],
        description="Labels that are real, as they are written: `NA` or -1 where it is a class, or both `cat` and "
        "`Cat` where they are two.",
    )
    first_index: int | None = Field(
        None,
        ge=0,
        le=1,
        description="The number of a libsvm file's first column. The default is 0 if it occurs, else 1.",
    )

    @property
    def name_of_number(self) -> dict[str, str]:
        return {str(number): name for number, name in enumerate(self.class_names)}

    @model_validator(mode="before")
    @classmethod
    def _an_order_makes_grades(cls, fields: Any) -> Any:
        is_implied = isinstance(fields, dict) and fields.get("class_order") and "label_kind" not in fields
        return fields | {"label_kind": "ordinal"} if is_implied else fields

    @model_validator(mode="after")
    def _order_is_of_grades(self) -> Self:
        if self.class_order and self.label_kind != "ordinal":
            raise ValueError("`class_order` goes with label_kind=ordinal")
        if self.label_kind == "number" and (self.kind == "scores" or self.confidence_column):
            raise ValueError(
                "kind=scores does not apply to a label that is a number. Send your model's predictions as a column"
            )
        return self

    @model_validator(mode="after")
    def _labels_have_one_place(self) -> Self:
        if self.rater_columns and self.label_column:
            raise ValueError("`rater_columns` stand for `label_column`, so give only one of the two")
        return self

    @model_validator(mode="after")
    def _confidence_is_of_a_label(self) -> Self:
        if self.confidence_column and (self.score_type not in (None, "label") or self.kind not in (None, "scores")):
            raise ValueError("`confidence_column` goes with kind=scores and score_type=label")
        return self
