"""What is known of a user's own classifier before it runs: the same for the route, the worker and the library."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, PositiveInt

from reprior.core.read_options import Names
from reprior.core.settings import split_commas

TensorType = Literal["float16", "float32", "float64", "uint8", "int32", "int64", "bool", "string"]
PerChannel = Annotated[
    list[FiniteFloat],
    BeforeValidator(lambda value: split_commas(value.strip("[]")) if isinstance(value, str) else value),
    Field(max_length=3),
]


class ClassifierOptions(BaseModel, extra="forbid", frozen=True):
    """How to run an ONNX graph or a hub's model.

    A graph with several inputs gets the columns of their names, so that `capital_gain` finds `capital-gain`. A single
    input of numbers gets the feature columns in the file's order. Constant columns count among them, and an id or a
    date only if the width needs it. An input of three or four dimensions gets resized pictures, with the channels first
    or last. A category is spelled as the graph knows it, such as `01` for `1`, and one that it does not know is missing
    if pandas takes it so, as `NA`. A missing number is NaN, and a missing text is `nan` or `None` if the graph knows
    that category, and otherwise empty. True and false are 1 and 0 in an input of numbers. A ZipMap is removed, and a
    fixed number of rows is respected.
    """

    classes: Names = Field(
        [],
        description="The classes in the order of its outputs, with commas between them or as a JSON list. The default "
        "is the names that it holds. A single output speaks for the second of two. For a hub's model, a list of some "
        "of its own names keeps only those.",
    )
    score_type: Literal["probability", "logit"] | None = Field(
        None, description="The default is `probability` if all its scores for the source lie between 0 and 1."
    )
    pixel_mean: PerChannel = Field([], description="With it or `pixel_std`, a graph gets (pixel / 255 − mean) / std.")
    pixel_std: PerChannel = Field([], description="One number, or one for each channel.")


class GraphInput(BaseModel, frozen=True):
    name: str
    type: TensorType
    shape: list[PositiveInt | None] = Field(description="Of one row. Null is any length.")

    def __str__(self) -> str:
        return f"{self.name[:60]!r} ({self.type} [{', '.join(['rows', *(str(size or '?') for size in self.shape)])}])"


class Signature(BaseModel, frozen=True):
    """How to call an ONNX graph."""

    inputs: list[GraphInput] = Field(min_length=1)
    batch_rows: int | None = Field(
        None, ge=1, le=2**16, description="For a graph that takes only so many rows at once."
    )
    missing_text: str = Field("", description="What a text input gets for an empty cell.")


class ClassifierDescription(ClassifierOptions, frozen=True):
    """An uploaded graph, a hub's model, or an estimator in this process."""

    name: str | None = None
    signature: Signature | None = None
    hub: str | None = None
    takes: Literal["text", "pictures"] | None = Field(None, description="For a hub's model.")
    outputs: list[int] | None = Field(None, description="For a hub's model: which of its outputs the `classes` are.")
    columns: list[str] | None = Field(None, description="For an estimator: those that it was fitted on, if it knows.")
    is_fitted: bool = True
