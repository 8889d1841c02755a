"""Rows as the tensors that a user's own ONNX graph takes: unscaled, and under its own names."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import BaseModel, FiniteFloat

from reprior.core.classifiers import GraphInput, Signature
from reprior.core.errors import InvalidInputError, Notice
from reprior.features.binding import has_channels_first
from reprior.features.own_cells import read_own_numbers, spelled_as_known
from reprior.features.schema import ImageSchema, Schema, TableSchema, VectorSchema, vectors_of
from reprior.io.cells.categories import as_text
from reprior.io.dataset import Dataset, dense
from reprior.io.table import Table

# A batch has at most this many rows, and fewer where they are wide.
BATCH_ROWS = 1024
BATCH_CELLS = 2**22
Batch = dict[str, np.ndarray]
# Gives the values of some rows, as an array for each of the graph's inputs.
Take = Callable[[slice], list[np.ndarray]]
# The categories under which an exported encoder may keep missing values, the likeliest first.
MISSING_CATEGORIES = ("nan", "", "None", "<NA>")


class Feed(BaseModel):
    signature: Signature
    # For a table: one for each input, or all for a single input.
    columns: list[str] | None = None
    # For each column of text, the categories that the graph knows. Older artifacts have none, and match no spelling.
    categories: dict[str, list[str]] | None = None
    pixel_mean: list[FiniteFloat] = []
    pixel_std: list[FiniteFloat] = []

    @property
    def inputs(self) -> list[tuple[GraphInput, list[str]]]:
        """Each input with the columns that it takes."""
        tensors = self.signature.inputs
        columns = self.columns or []
        return list(zip(tensors, [columns] if len(tensors) == 1 else [[name] for name in columns], strict=False))

    def batches(self, dataset: Dataset, schema: Schema) -> tuple[Iterator[Batch], list[Notice]]:
        take, width, warnings = self._reader(dataset, schema)
        size = self.signature.batch_rows or int(np.clip(BATCH_CELLS // width, 1, BATCH_ROWS))
        batches = (self.batch(take(slice(start, start + size))) for start in range(0, len(dataset), size))
        return batches, warnings

    def batch(self, arrays: list[np.ndarray]) -> Batch:
        """`arrays` has the values of some rows for each input."""
        pairs = zip(self.signature.inputs, arrays, strict=False)
        return {tensor.name: _as_input(tensor, values) for tensor, values in pairs}

    def _reader(self, dataset: Dataset, schema: Schema) -> tuple[Take, int, list[Notice]]:
        """How to get some rows, how many values a row has, and warnings about them."""
        if isinstance(schema, ImageSchema):

            def take_pictures(rows: slice) -> list[np.ndarray]:
                pixels, _ = schema.prepare(dataset, range(len(dataset))[rows])
                return [self._pictures(pixels)]

            return take_pictures, schema.height * schema.width * schema.channels, []
        if isinstance(schema, VectorSchema):
            x = vectors_of(dataset, schema.width)
            return lambda rows: [dense(x[rows])], schema.width, []
        if not (isinstance(schema, TableSchema) and self.columns):
            raise InvalidInputError("bad_artifact", "classifier.json does not fit the manifest's `input`.")
        blocks, warnings = self._blocks(schema.table_of(dataset))
        return lambda rows: [block[rows] for block in blocks], len(self.columns), warnings

    def _blocks(self, table: Table) -> tuple[list[np.ndarray], list[Notice]]:
        """The values of all rows, as a matrix for each input."""
        blocks = []
        warnings = []
        for tensor, names in self.inputs:
            if tensor.type == "string":
                values = np.column_stack([self._texts(table, name) for name in names])
            else:
                values, notices = read_own_numbers(table, names)
                warnings += notices
            blocks.append(values)
        return blocks, warnings

    def _texts(self, table: Table, name: str) -> np.ndarray:
        cells = table.column(name)
        if known := (self.categories or {}).get(name):
            missing = next((text for text in MISSING_CATEGORIES if text in known), "")
            return spelled_as_known(cells, known).fill_null(missing).to_numpy()
        if self.categories is None and table.delimiter:
            # An older artifact was measured on CSV cells that had lost the spaces before them.
            cells = cells.cast(str).str.strip_chars_start(" ")
        return cells.cast(str).set(as_text(cells).is_null(), self.signature.missing_text).to_numpy()

    def _pictures(self, pixels: np.ndarray) -> np.ndarray:
        if self.pixel_mean or self.pixel_std:
            pixels = (pixels / np.float32(255) - (self.pixel_mean or 0)) / (self.pixel_std or 1)
        tensor = self.signature.inputs[0]
        if has_channels_first(tensor):
            return pixels.transpose(0, 3, 1, 2)
        return pixels[..., 0] if len(tensor.shape) == 2 else pixels


def _as_input(tensor: GraphInput, values: np.ndarray) -> np.ndarray:
    """The values in the input's shape and type. An input of whole numbers must hold each of them exactly."""
    if values.ndim != 1 + len(tensor.shape):
        values = values.reshape(len(values), *(size or -1 for size in tensor.shape))
    if tensor.type == "string":
        return values.astype(object)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = values.astype(tensor.type)
    if not tensor.type.startswith("float") and not np.array_equal(converted, values):
        value = values[converted != values][0]
        wanted = "true or false" if tensor.type == "bool" else "whole numbers"
        found = "an empty cell" if np.isnan(value) else f"{value:g}"
        raise InvalidInputError("input_mismatch", f"The classifier's input {tensor} takes {wanted}, and not {found}.")
    return converted
