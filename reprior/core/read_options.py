"""What a user may say about a file, to override how it is read."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator
from pydantic_core import from_json

from reprior.core.settings import split_commas

Kind = Literal["table", "array", "images", "scores"]
ColumnType = Literal["number", "category", "text", "date"]
ScoreType = Literal["probability", "logit", "label"]
# A job needs the labels of `target_labeled` known when it is submitted, so clients upload it with the source's.
LABEL_FIELDS = ("label_column", "label_type")


def _from_json(value: Any) -> Any:
    return from_json(value) if isinstance(value, str) else value


def listed_names(value: Any) -> Any:
    return from_json(value) if isinstance(value, str) and value.startswith('["') else split_commas(value)


Names = Annotated[list[str], BeforeValidator(listed_names)]


class ReadOptions(BaseModel, extra="forbid", frozen=True):
    kind: Kind | None = Field(None, description="Found from the file, except for `scores`.")
    label_column: str | None = Field(None, description="Default: a column named `label`, if there is one.")
    label_type: Literal["auto", "string"] = Field("auto", description="`string` keeps `3` and `3.0` apart.")
    id_column: str | None = Field(None, description="Names each row in the predictions and weights files.")
    group_column: str | None = Field(
        None, description="Rows with one value here belong together, such as one patient's."
    )
    domain_column: str | None = Field(
        None, description="The site, period or batch of each source row. It is never a feature."
    )
    ignore_columns: Names = Field([], description="Comma-separated, or a JSON list.")
    column_types: Annotated[dict[str, ColumnType], BeforeValidator(_from_json)] = Field(
        {}, description='A JSON object such as {"zip": "category"}.'
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where the file leaves it open.")
    delimiter: str | None = Field(None, pattern=r'^[^\r\n"\x00]$', description="The character between CSV fields.")
    header_row: int | None = Field(None, ge=1, description="The row that holds the column names, from 1.")
    sheet: str | None = Field(None, description="The sheet to read, if a workbook has several.")
    score_type: ScoreType | None = Field(None, description="With `kind=scores`. Default: `probability`.")
    score_columns: Names = Field([], description="With `kind=scores`. Default: the columns named by the classes.")
    positive_class: str | None = Field(None, description="The class that a single score column speaks for.")
    confidence_column: str | None = Field(
        None, description="With `score_type=label`: a number or a word that says how sure the labeller was."
    )

    @model_validator(mode="after")
    def _confidence_is_of_a_label(self) -> Self:
        if self.confidence_column and (self.score_type not in (None, "label") or self.kind not in (None, "scores")):
            raise ValueError("`confidence_column` goes with kind=scores and score_type=label")
        return self
