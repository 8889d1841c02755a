"""What a user may say about a file, to override how it is read."""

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
LABEL_FIELDS = ("label_column", "label_type", "label_kind", "class_order", "missing_labels")


def _from_json(value: Any) -> Any:
    return from_json(value) if isinstance(value, str) else value


def listed_names(value: Any) -> Any:
    if not isinstance(value, str):
        return [value] if isinstance(_as_name(value), str) else value
    return from_json(value) if re.match(r'\[\s*("|(-?[\d.]+|true|false)\s*(,|\]$))', value) else split_commas(value)


def _as_name(value: Any) -> Any:
    """In Python, a class or a data frame's column may be named by a number or a truth value."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return str(value) if isinstance(value, int | float) else value


Name = Annotated[str, BeforeValidator(_as_name)]
Names = Annotated[list[Name], BeforeValidator(listed_names)]


class ReadOptions(BaseModel, extra="forbid", frozen=True):
    kind: Kind | None = Field(None, description="Found from the file, except for `scores`.")
    label_column: Name | None = Field(None, description="Default: a column named `label`, if there is one.")
    label_type: Literal["auto", "string"] = Field("auto", description="`string` keeps `3` and `3.0` apart.")
    label_kind: LabelKind = Field(
        "class", description="`ordinal` for grades, with `class_order`. `number` for a label such as a price."
    )
    class_order: Names = Field([], description="The grades from lowest to highest. Numbers need none.")
    id_column: Name | None = Field(None, description="Names each row in the predictions and weights files.")
    group_column: Name | None = Field(
        None, description="Rows with one value here belong together, such as one patient's."
    )
    domain_column: Name | None = Field(
        None, description="The site, period or batch of each source row. It is never a feature."
    )
    ignore_columns: Names = Field([], description="Comma-separated, or a JSON list.")
    column_types: Annotated[dict[Name, ColumnType], BeforeValidator(_from_json)] = Field(
        {}, description='A JSON object such as {"zip": "category"}.'
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where the file leaves it open.")
    delimiter: str | None = Field(None, pattern=r'^[^\r\n"\x00]$', description="The character between CSV fields.")
    header_row: int | None = Field(
        None, ge=0, description="The row that holds the column names, from 1. With 0 there is none: they are 0, 1, 2…"
    )
    sheet: str | None = Field(
        None, description="The sheet to read in a workbook, or the table in a zip, if there are several."
    )
    score_type: ScoreType | None = Field(None, description="With `kind=scores`. Default: `probability`.")
    score_columns: Names = Field([], description="With `kind=scores`. Default: the columns named by the classes.")
    positive_class: Name | None = Field(None, description="The class that a single score column speaks for.")
    confidence_column: Name | None = Field(
        None, description="With `score_type=label`: a number or a word that says how sure the labeller was."
    )
    missing_labels: Names = Field([], description="Labels that mean “not labelled”, such as -1.")
    first_index: int | None = Field(None, ge=0, le=1, description="For libsvm: the number of the first column.")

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
    def _confidence_is_of_a_label(self) -> Self:
        if self.confidence_column and (self.score_type not in (None, "label") or self.kind not in (None, "scores")):
            raise ValueError("`confidence_column` goes with kind=scores and score_type=label")
        return self
