"""Rows as the tensors that a user's own ONNX graph takes: unscaled, and under its own names."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import BaseModel, FiniteFloat

from reprior.core.classifiers import GraphInput, Signature
from reprior.core.errors import InvalidInputError, Notice
from reprior.features.binding import has_channels_first
from reprior.features.columns import read_values
from reprior.features.schema import ImageSchema, Schema, TableSchema, VectorSchema, vectors_of
from reprior.io.cells.categories import as_text
from reprior.io.dataset import Dataset, dense
from reprior.io.table import Table

# A batch has at most this many rows, and fewer where they are wide.
BATCH_ROWS = 1024
BATCH_CELLS = 2**22
Batch = dict[str, np.ndarray]


class Feed(BaseModel):
    signature: Signature
    # For a table: one for each input, or all for a single input.
    columns: list[str] | None = None
    pixel_mean: list[FiniteFloat] = []
    pixel_std: list[FiniteFloat] = []

    def batches(self, dataset: Dataset, schema: Schema) -> tuple[Iterator[Batch], list[Notice]]:
        take: Callable[[slice], list[np.ndarray]]
        warnings: list[Notice] = []
        if isinstance(schema, ImageSchema):
            width = schema.height * schema.width * schema.channels

            def take(rows: slice) -> list[np.ndarray]:
                return [self._pictures(schema.prepare(dataset, range(len(dataset))[rows])[0])]

        elif isinstance(schema, VectorSchema):
            x = vectors_of(dataset, width := schema.width)

            def take(rows: slice) -> list[np.ndarray]:
                return [dense(x[rows])]

        else:
            if not (isinstance(schema, TableSchema) and self.columns):
                raise InvalidInputError("bad_artifact", "classifier.json does not fit the manifest's `input`.")
            (blocks, warnings) = self._blocks(schema.table_of(dataset), self.columns)
            width = len(self.columns)

            def take(rows: slice) -> list[np.ndarray]:
                return [block[rows] for block in blocks]

        size = self.signature.batch_rows or int(np.clip(BATCH_CELLS // width, 1, BATCH_ROWS))
        parts = (take(slice(start, start + size)) for start in range(0, len(dataset), size))
        return (dict(map(_fitted, self.signature.inputs, part)) for part in parts), warnings

    def _blocks(self, table: Table, columns: list[str]) -> tuple[list[np.ndarray], list[Notice]]:
        blocks = []
        warnings = []
        inputs = self.signature.inputs
        for tensor, names in zip(inputs, [columns] if len(inputs) == 1 else [[name] for name in columns], strict=False):
            if tensor.type in ("string", "bool"):
                blocks.append(np.column_stack([self._texts(table, name, tensor) for name in names]))
            else:
                values, notices = read_values(table, names, "number")
                blocks.append(values)
                warnings += [notice for own in notices.values() for notice in own]
        return blocks, warnings

    def _texts(self, table: Table, name: str, tensor: GraphInput) -> np.ndarray:
        cells = table.column(name)
        if tensor.type == "bool":
            truths = {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}
            return as_text(cells).str.to_lowercase().replace_strict(truths, default=None).to_numpy()
        # As they were written: a category that the graph knows as " Private" has that space.
        return cells.cast(str).set(as_text(cells).is_null(), self.signature.missing_text).to_numpy()

    def _pictures(self, pixels: np.ndarray) -> np.ndarray:
        if self.pixel_mean or self.pixel_std:
            pixels = (pixels / np.float32(255) - (self.pixel_mean or 0)) / (self.pixel_std or 1)
        tensor = self.signature.inputs[0]
        pixels = pixels.transpose(0, 3, 1, 2) if has_channels_first(tensor) else pixels
        return pixels[..., 0] if len(tensor.shape) == 2 else pixels


def _fitted(tensor: GraphInput, values: np.ndarray) -> tuple[str, np.ndarray]:
    if values.ndim != 1 + len(tensor.shape):
        values = values.reshape(len(values), *(size or -1 for size in tensor.shape))
    if tensor.type == "string":
        return tensor.name, values.astype(object)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = values.astype(tensor.type)
    if not tensor.type.startswith("float") and not np.array_equal(converted, values):
        raise InvalidInputError(
            "input_mismatch",
            f"The classifier's input {tensor} cannot hold {values[converted != values][0]}. Correct it.",
        )
    return tensor.name, converted
