"""What a model takes, and how raw rows become its tensors. The source fixes this; nothing later is guessed again."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveInt, model_validator
from scipy import sparse

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.features.columns import (
    LIMIT,
    UNUSED_SCALE,
    Feature,
    NumberFeature,
    Prepared,
    category_feature,
    number_feature,
    prepare_numbers,
    standardise,
    table_number_feature,
    words_feature,
)
from reprior.features.resizing import Resizing
from reprior.io.cells.markers import NO_BOUNDS, are_markers
from reprior.io.cells.vectors import with_vector_parts
from reprior.io.columns import Column
from reprior.io.dataset import Dataset, dense
from reprior.io.pictures import Pictures, each_picture
from reprior.io.score_columns import find_score_layout
from reprior.io.scores import ScoreLayout
from reprior.io.table import Table, name_key
from reprior.io.target_scores import read_as_uploaded

# Numbers are scaled in double precision, this many at a time, so that a large table needs no second copy.
BLOCK_CELLS = 2**21
# The diagnosis sees a sparse row folded to this width.
FOLDED_WIDTH = 256
# A job's sparse rows are filled in if they have at most this many cells, which take 40 MB for each copy.
MOST_FILLED_CELLS = 10_000_000
LONGEST_SIDE = 2048


class TableSchema(BaseModel):
    """`features` holds the columns' blocks side by side. Text column i goes through tokenizer.json to `tokens_i`."""

    kind: Literal["table"] = "table"
    features: list[Feature]
    texts: list[str] = []
    # For a hub's classifier: each text is tokenised just as it is written, and the graph takes one at a time.
    verbatim_texts: bool = False
    # Columns that only a user's own classifier reads, such as one that is constant in the source.
    passed: list[str] = []
    # The columns that held a list of numbers in each cell, with its length. Entry 3 of `v` is the feature `v.3`.
    vectors: dict[str, PositiveInt] = {}
    # A row that is empty in all of these is no case, and no estimate counts it.
    case_columns: list[str] = []

    @property
    def columns(self) -> list[str]:
        return [feature.name for feature in self.features] + self.texts + self.passed

    @property
    def number_names(self) -> list[str]:
        return [feature.name for feature in self.features if feature.type == "number"]

    @property
    def positioned_features(self) -> list[tuple[int, Feature]]:
        """Each with the start of its block, counted from the end."""
        widths = [feature.width for feature in self.features]
        return list(zip(accumulate(widths, initial=-sum(widths)), self.features, strict=False))

    def blank_row(self) -> dict[str, np.ndarray]:
        width = sum(feature.width for feature in self.features)
        return {"features": np.zeros((1, width), np.float32)} if width else {}

    def table_of(self, dataset: Dataset) -> Table:
        """The dataset's table, once it is sure to have every column that the model takes."""
        table = dataset.content
        if not isinstance(table, Table):
            raise InvalidInputError(
                "kind_mismatch", f"The model takes a table with the columns {quoted(self.columns)}."
            )
        table = with_vector_parts(table, self.columns)
        for name, length in self.vectors.items():
            has_length = table.find(f"{name}.{length - 1}") and not table.find(f"{name}.{length}")
            if table.find(f"{name}.0") and not has_length:
                raise InvalidInputError("shape_mismatch", f"The model takes {length} numbers in each {name!r}.")
        if missing := [name for name in self.columns if table.find(name) is None]:
            raise InvalidInputError(
                "missing_column", f"The model needs the columns {quoted(missing)}. The rows have {quoted(table.names)}."
            )
        return table

    def prepare(self, dataset: Dataset) -> Prepared:
        table = self.table_of(dataset)
        *starts, width = accumulate((feature.width for feature in self.features), initial=0)
        matrix = np.empty((table.rows, width), np.float32)
        by_start = dict(zip(starts, self.features, strict=True))
        warnings = _fill_numbers(matrix, by_start, "number", table) + _fill_numbers(matrix, by_start, "date", table)
        for start, feature in by_start.items():
            if not isinstance(feature, NumberFeature):
                block, notices = feature.prepare(table)
                matrix[:, start : start + feature.width] = block
                warnings += notices
        return matrix, warnings


def _fill_numbers(matrix: np.ndarray, by_start: dict[int, Feature], kind: str, table: Table) -> list[Notice]:
    """Fills in the numbers or the dates. `by_start` has every feature under its first column in the matrix."""
    numbers = {start: each for start, each in by_start.items() if isinstance(each, NumberFeature) and each.type == kind}
    all_starts = list(numbers)
    step = 1 + BLOCK_CELLS // table.rows
    warnings = []
    for first in range(0, len(numbers), step):
        starts = all_starts[first : first + step]
        features = [numbers[start] for start in starts]
        scaled, is_missing, notices = prepare_numbers(table, features)
        columns = np.array(starts)
        matrix[:, columns] = scaled
        has_flag = np.array([feature.flag_missing for feature in features])
        matrix[:, columns[has_flag] + 1] = is_missing[:, has_flag]
        warnings += notices
    return warnings


def table_schema(table: Table, columns: list[Column], with_encoder: bool) -> TableSchema:
    # A column that the table lacks is an entry of one of its vectors.
    entries = [column.name for column in columns if table.find(column.name) is None]
    table = with_vector_parts(table, entries)
    schema = TableSchema(features=[], vectors=Counter(name.rpartition(".")[0] for name in entries))
    # The features go in name order, so that the file's column order cannot change a result.
    for column in sorted(columns, key=lambda column: (name_key(column.name), column.name)):
        name = column.name
        if column.type == "number" or column.type == "date":
            schema.features.append(table_number_feature(table, column))
        elif column.type == "category":
            schema.features.append(category_feature(table, name))
        elif column.type == "text" and with_encoder:
            schema.texts.append(name)
        elif column.type == "text":
            schema.features.append(words_feature(table, name))
    return schema


class ArraySchema(BaseModel):
    """`features` is (x - center) / scale, 0 where x is NaN; then a 0/1 column for each of `flag_missing`."""

    kind: Literal["array"] = "array"
    center: list[FiniteFloat] = Field(min_length=1)
    scale: list[Annotated[FiniteFloat, Field(gt=0)]]
    flag_missing: list[NonNegativeInt]
    # For each column, or for none: outside these, a number such as −999 counts as NaN.
    marker_bounds: list[tuple[FiniteFloat, FiniteFloat] | None] = []

    @property
    def width(self) -> int:
        return len(self.center)

    @property
    def case_columns(self) -> list[str]:
        """As a table's. If the source always fills some column, it has no row that is empty."""
        return list(map(str, range(self.width))) if len(self.flag_missing) < self.width else []

    @model_validator(mode="after")
    def _fits_center(self) -> Self:
        if len(self.scale) != len(self.center) or max(self.flag_missing, default=0) >= len(self.center):
            raise ValueError("`scale` and `flag_missing` must fit the length of `center`")
        if len(self.marker_bounds) not in (0, len(self.center)):
            raise ValueError("`marker_bounds` must fit the length of `center`")
        return self

    def blank_row(self) -> dict[str, np.ndarray]:
        return {"features": np.zeros((1, len(self.center) + len(self.flag_missing)), np.float32)}

    def prepare(self, dataset: Dataset) -> Prepared:
        x = vectors_of(dataset, self.width)
        matrix = np.empty((len(dataset), self.width + len(self.flag_missing)), np.float32)
        has_missing = np.zeros(self.width, bool)
        bounds = np.array([pair or NO_BOUNDS for pair in self.marker_bounds] or NO_BOUNDS)
        step = 1 + BLOCK_CELLS // self.width
        for start in range(0, len(dataset), step):
            rows = slice(start, start + step)
            block = dense(x[rows])
            is_marker = are_markers(block, bounds)
            if is_marker.any():
                block = np.where(is_marker, np.nan, block)
            matrix[rows, : self.width] = standardise(block, self.center, self.scale)
            matrix[rows, self.width :] = np.isnan(block[:, self.flag_missing])
            has_missing |= np.isnan(block.min(axis=0))
        has_missing &= np.array(self.scale) != UNUSED_SCALE
        new = sorted(set(np.flatnonzero(has_missing).tolist()).difference(self.flag_missing))
        message = (
            f"Features {quoted(new)} have NaN or a marker such as -999, which they never have in the source. "
            "The source's mean stands in."
        )
        return matrix, [Notice(code="new_missing_values", message=message)] if new else []


def array_schema(x: np.ndarray) -> ArraySchema:
    features = [number_feature("", "number", column.astype(float)) for column in x.T]
    return ArraySchema(
        center=[feature.center for feature in features],
        scale=[feature.scale for feature in features],
        flag_missing=[position for position, feature in enumerate(features) if feature.flag_missing],
        marker_bounds=[feature.marker_bounds for feature in features],
    )


class SparseSchema(BaseModel):
    """For rows too wide to fill in, each times `scale`. `columns` and `values` hold a row's entries, padded with zeros.

    `features` is the row with column j added to column j % 256.
    """

    kind: Literal["sparse"] = "sparse"
    width: PositiveInt
    scale: FiniteFloat

    def blank_row(self) -> dict[str, np.ndarray]:
        return {"features": np.zeros((1, FOLDED_WIDTH), np.float32)} | padded_entries(sparse.csr_array((1, 1)))

    def scaled(self, dataset: Dataset) -> sparse.csr_array:
        """A missing value counts as 0."""
        x = sparse.csr_array(vectors_of(dataset, self.width))
        values = np.nan_to_num(x.data * self.scale).clip(-LIMIT, LIMIT).astype(np.float32)
        return sparse.csr_array((values, x.indices, x.indptr), x.shape)

    def prepare(self, dataset: Dataset) -> Prepared:
        x = self.scaled(dataset)
        folded = sparse.csr_array((x.data, x.indices % FOLDED_WIDTH, x.indptr), (len(dataset), FOLDED_WIDTH))
        return folded.toarray(), []


def padded_entries(x: sparse.csr_array) -> dict[str, np.ndarray]:
    lengths = np.diff(x.indptr)
    is_entry = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    columns = np.zeros(is_entry.shape, np.int64)
    values = np.zeros(is_entry.shape, np.float32)
    columns[is_entry] = x.indices
    values[is_entry] = x.data
    return {"columns": columns, "values": values}


def sparse_schema(x: sparse.csr_array) -> SparseSchema:
    """A usual row gets the length 4, as an embedding has."""
    squares = np.square(x.data.clip(-1e100, 1e100), dtype=float)
    usual_length = np.sqrt(np.nansum(squares) / x.shape[0])
    return SparseSchema(width=x.shape[1], scale=4 / (usual_length or 1))


VectorSchema = ArraySchema | SparseSchema


def vector_schema(x: Any, job_rows: int) -> VectorSchema:
    """A sparse source that is small enough gives what the same numbers in a plain array do."""
    if sparse.issparse(x) and x.shape[1] > FOLDED_WIDTH and job_rows * x.shape[1] > MOST_FILLED_CELLS:
        return sparse_schema(x)
    return array_schema(dense(x))


def vectors_of(dataset: Dataset, width: int) -> np.ndarray | sparse.csr_array:
    """The rows, which must have this width. Those of a libsvm file, which states none, are cut or padded to it."""
    x = dataset.content
    if dataset.has_open_width and isinstance(x, sparse.csr_array):
        x = x[:, :width]
        x.resize(len(dataset), width)
    if isinstance(x, Table | Pictures) or x.shape[1:] != (width,):
        raise InvalidInputError("shape_mismatch", f"The model takes rows of {width} numbers each.")
    return x


class ImageSchema(BaseModel):
    """`pixels` is uint8 [rows, height, width, channels]: upright, on white, and resized with bicubic filtering."""

    kind: Literal["images"] = "images"
    height: int = Field(gt=0, le=LONGEST_SIDE)
    width: int = Field(gt=0, le=LONGEST_SIDE)
    channels: Literal[1, 3]
    # For a hub's classifier.
    resizing: Resizing | None = None
    # In its place, older artifacts have the filter, and the share of the shorter side that a central crop keeps.
    resample: Literal["bicubic", "bilinear"] = "bicubic"
    crop: float | None = Field(None, gt=0, le=1)
    # How many bits of a deep grey picture are in use, at the least. A 12-bit camera's are stored in 16.
    bits: int = Field(16, ge=8, le=16)

    def blank_row(self) -> dict[str, np.ndarray]:
        return {"pixels": np.zeros((1, self.height, self.width, self.channels), np.uint8)}

    def prepare(self, dataset: Dataset, rows: Sequence[int] | None = None) -> Prepared:
        content = dataset.content
        shape = (self.height, self.width, self.channels)
        rows = range(len(dataset)) if rows is None else rows
        if isinstance(content, Table) or (not isinstance(content, Pictures) and content.ndim != 4):
            raise InvalidInputError("kind_mismatch", f"The model takes pictures, or arrays of shape {list(shape)}.")
        if self.resizing:
            return self.resizing.pixels(content, rows, (self.width, self.height), self.bits), []
        if isinstance(content, np.ndarray) and content.shape[1:] == shape and not self.crop:
            return content[rows], []
        pixels = np.empty((len(rows), *shape), np.uint8)
        for row, picture in enumerate(each_picture(content, rows, 2 * max(shape), self.bits)):
            picture = picture.convert("L" if self.channels == 1 else "RGB")
            pixels[row] = np.asarray(self._resized(picture)).reshape(shape)
        return pixels, []

    def _resized(self, picture: Image.Image) -> Image.Image:
        box = None
        if self.crop:
            side = self.crop * min(picture.size)
            width, height = picture.size
            box = ((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2)
        return picture.resize((self.width, self.height), Image.Resampling[self.resample.upper()], box)


class ScoresSchema(ScoreLayout):
    """`features` is one column for each of `outputs`: a log-probability, a logit, or 1 for the predicted label.

    The columns of `answers` and `confidence` follow.
    """

    kind: Literal["scores"] = "scores"

    def blank_row(self) -> dict[str, np.ndarray]:
        return {"features": np.zeros((1, self.width), np.float32)}

    def prepare(self, dataset: Dataset) -> Prepared:
        if not isinstance(dataset.content, Table):
            raise InvalidInputError("kind_mismatch", f"The model takes the score columns {quoted(self.columns)}.")
        return read_as_uploaded(self, dataset.content, dataset.options)


def scores_schema(source: Dataset, table: Table) -> ScoresSchema:
    return ScoresSchema(**dict(find_score_layout(source, table)))


Schema = Annotated[TableSchema | ArraySchema | SparseSchema | ImageSchema | ScoresSchema, Field(discriminator="kind")]
