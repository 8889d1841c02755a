"""A request's rows by column, with the model's numbers in one matrix.

Thousands of small objects are slow to keep while a request waits, and slower still to send to a sandbox.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from reprior.artifact.manifest import Manifest
from reprior.core.settings import Settings
from reprior.features.schema import TableSchema
from reprior.io.cells.numbers import as_floats
from reprior.io.cells.vectors import part_names
from reprior.io.formats.records import table_from_values
from reprior.io.table import Table, python_values
from reprior_service.prediction.packing import Array

# For a request of up to this many rows, reading a table costs more for its columns than for its cells. Such requests
# keep their instances, and several are read as one table.
FEW_ROWS = 16
Cells = Sequence[Any] | np.ndarray


def takes_columns(manifest: Manifest) -> bool:
    """A user's own classifier may tell 3 from 3.0, so it gets the cells as they came."""
    return isinstance(manifest.input, TableSchema) and manifest.classifier is None


def is_quicker_by_column(rows: int, manifest: Manifest) -> bool:
    return rows > FEW_ROWS and takes_columns(manifest)


def number_columns_of(manifest: Manifest) -> set[str]:
    """Those that the model uses as numbers and as nothing else."""
    assert isinstance(manifest.input, TableSchema)
    return set(manifest.input.number_names) - {manifest.by, manifest.read_options.id_column}


def with_vectors_split(columns: Mapping[str, Cells]) -> dict[str, Cells]:
    """A matrix under the name `v` becomes the columns `v.0`, `v.1` and so on."""
    split: dict[str, Cells] = {}
    for name, cells in columns.items():
        if isinstance(cells, np.ndarray) and cells.ndim == 2:
            split |= zip(part_names(name, cells.shape[1]), cells.T, strict=True)
        else:
            split[name] = cells
    return split


@dataclass
class Columns:
    names: list[str]
    # (columns, rows), with NaN where a cell is empty. It has those columns, in order, that `others` lacks.
    numbers: Array
    others: dict[str, list[Any]]

    @classmethod
    def of(cls, columns: Mapping[str, Cells], manifest: Manifest) -> Self:
        """The columns must be flat and equally long."""
        number_names = number_columns_of(manifest)
        numbers = []
        others = {}
        for name, cells in columns.items():
            floats = as_floats(cells) if name in number_names else None
            if floats is not None:
                numbers.append(floats)
            else:
                others[name] = list(python_values(cells))
        rows = len(next(iter(columns.values())))
        return cls(list(columns), np.array(numbers).reshape(len(numbers), rows), others)

    def __len__(self) -> int:
        return self.numbers.shape[1]

    def table(self, settings: Settings) -> Table:
        numbers = iter(self.numbers)
        values = [self.others[name] if name in self.others else next(numbers) for name in self.names]
        return table_from_values(self.names, values, settings)
