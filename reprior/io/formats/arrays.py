"""NPZ and NPY, and arrays in memory."""

import math
import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from scipy import sparse

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.labels import read_labels
from reprior.io.dataset import Dataset
from reprior.io.roles import GROUP, ROLES, Role
from reprior.io.table import Table, cell_text


def read_npy(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    with path.open("rb") as file:
        return dataset_from_array(_mapped(file, "The array"), options, settings)


def read_npz(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        # np.savez(X=...) is as good as np.savez(x=...).
        by_name = {name.lower(): member for name, member in members.items()} | members

        def read(name: str | None) -> np.ndarray | None:
            return _unpacked_array(archive, by_name[name], name) if name in by_name else None

        x = read("x")
        if x is None and not {"format", "shape", "data"} <= by_name.keys():
            raise InvalidInputError(
                "missing_array", f"The file holds {quoted(members)}, but no array x. Use np.savez(file, x=..., y=...)."
            )
        dataset = dataset_from_array(_sparse_matrix(path, archive, settings) if x is None else x, options, settings)
        attach_labels(dataset, read(options.label_column if options.label_column in by_name else "y"), options)
        # The groups alone have a usual name.
        groups = read(options.group_column if options.group_column in by_name else "groups")
        attach_role(dataset, GROUP, groups, "groups")
        for role in ROLES:
            if role is not GROUP and (name := role.column(options)):
                attach_role(dataset, role, read(name), name)
    return dataset


def _unpacked_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> np.ndarray:
    """It is unpacked to disk and mapped, since a small file may hold more than fits in memory."""
    with archive.open(member) as file, tempfile.TemporaryFile() as unpacked:
        shutil.copyfileobj(file, unpacked)
        return _mapped(unpacked, f"Array {name}")


def _sparse_matrix(path: Path, archive: zipfile.ZipFile, settings: Settings) -> sparse.csr_array:
    """As `scipy.sparse.save_npz` writes it."""
    for member in archive.infolist():
        settings.enforce("max_column_bytes", member.file_size, "Unpacked bytes in a part of a sparse matrix")
        with archive.open(member) as file:
            _checked_header(file, member.filename, member.file_size)
    matrix = sparse.load_npz(path)
    # The conversion allocates for every row, and trusts the indices.
    settings.enforce_shape(matrix.shape[0], matrix.shape[-1], matrix.nnz)
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return sparse.csr_array(matrix)


def _mapped(file: IO[bytes], what: str) -> np.ndarray:
    """The array in an NPY file, mapped into memory. It can be read after the file is closed."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    shape, by_column, dtype = _checked_header(file, what, size)
    if not math.prod(shape) * dtype.itemsize:
        return np.empty(shape, dtype)
    return np.asarray(np.memmap(file, dtype, "r", file.tell(), shape, "F" if by_column else "C"))


def _checked_header(file: IO[bytes], what: str, size: int) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is stored by column, and the type. NumPy would allocate whatever these claim."""
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if dtype.hasobject:
        raise InvalidInputError(
            "object_array", f"{what} holds Python objects, which only pickle reads. Save it with astype(str) or float."
        )
    if math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise InvalidInputError("unreadable_file", f"{what} is cut short: its header says {shape}. Save it again.")
    return shape, by_column, dtype


def as_array(data: Any) -> np.ndarray | sparse.csr_array:
    if sparse.issparse(data):
        return sparse.csr_array(data)
    try:
        array = np.asarray(data)
        return array.astype(float) if array.dtype.hasobject else array
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidInputError("bad_array", "The rows must be lists of numbers, all of one shape.") from error


def flattened(rows: Any) -> Any:
    """An array of tensors as one of vectors. A user's own network may take any shape."""
    return np.reshape(np.asarray(rows), (len(rows), -1)) if getattr(rows, "ndim", 0) > 2 else rows


def dataset_from_array(x: np.ndarray | sparse.csr_array, options: ReadOptions, settings: Settings) -> Dataset:
    return Dataset("array", _checked_rows(x, options, settings), options)


def attach_labels(dataset: Dataset, labels: np.ndarray | None, options: ReadOptions) -> None:
    if labels is not None:
        dataset.set_labels(*read_labels(_one_for_each_row(labels, len(dataset), "y", "bad_labels"), options))


def attach_role(dataset: Dataset, role: Role, array: np.ndarray | None, name: str) -> None:
    """`name` is what an error calls the array."""
    if array is not None:
        cells = _one_for_each_row(array, len(dataset), name, role.bad_array_code)
        values, warnings = role.read(Table([name], len(cells), lambda _: cells, decimal="."), name)
        role.assign(dataset, values)
        dataset.warnings += warnings


def _one_for_each_row(values: np.ndarray, rows: int, name: str, code: str) -> pl.Series:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (rows,) or values.dtype.kind not in "biufUSOM":
        message = (
            f"{name} must hold one number or word for each of the {rows} rows, "
            f"but is {values.dtype} of shape {values.shape}."
        )
        if values.ndim == 2:
            message += f" If it is one-hot, use {name}.argmax(1)."
        raise InvalidInputError(code, message)
    if values.dtype.kind == "S":
        values = np.strings.decode(values, errors="replace")
    return pl.Series([cell_text(value) for value in values], dtype=pl.String)


def _checked_rows(x: Any, options: ReadOptions, settings: Settings) -> np.ndarray | sparse.csr_array:
    if x.dtype.kind not in "biuf":
        raise InvalidInputError("bad_array", f"x must hold numbers, but is {x.dtype}. Send other values as a table.")
    if 0 in x.shape:
        raise InvalidInputError("no_rows", f"x is empty: its shape is {x.shape}.")
    if sparse.issparse(x):
        return _checked_sparse(x, settings)
    are_scores = options.kind == "scores"
    if x.ndim == 1 and are_scores:
        x = x[:, None]
    return _checked_matrix(x, are_scores, settings) if x.ndim == 2 else _checked_pixels(x, settings)


def _checked_sparse(x: sparse.csr_array, settings: Settings) -> sparse.csr_array:
    if x.ndim != 2 or np.isinf(x.data).any():
        raise InvalidInputError("bad_array", "A sparse matrix must have rows and columns, and no infinite value.")
    settings.enforce_shape(x.shape[0], x.shape[1], x.nnz)
    return x


def _checked_matrix(x: np.ndarray, are_scores: bool, settings: Settings) -> np.ndarray:
    settings.enforce_shape(x.shape[0], x.shape[1])
    if x.dtype.kind != "f":
        return x
    # Any scores may hold −inf, since only a source says whether they are log-probabilities.
    is_too_low = not are_scores and np.isinf(np.fmin.reduce(x, axis=None))
    if is_too_low or np.isinf(np.fmax.reduce(x, axis=None)):
        row, column = np.argwhere(np.isinf(x))[0]
        raise InvalidInputError(
            "bad_array",
            f"x[{row}, {column}] is infinite. Use NaN for a missing value, or kind=scores for log-probabilities.",
        )
    return x


def _checked_pixels(x: np.ndarray, settings: Settings) -> np.ndarray:
    pixels = x[..., None] if x.ndim == 3 else x
    if pixels.ndim != 4 or pixels.shape[3] not in (1, 3, 4):
        raise InvalidInputError(
            "bad_array",
            f"x has shape {x.shape}. Use (rows, features), or (rows, height, width[, channels]) for images, "
            "with the channels last.",
        )
    if x.dtype.kind not in "iu" or x.min() < 0 or x.max() > 255:
        raise InvalidInputError(
            "bad_array",
            f"Images must be whole numbers from 0 to 255, but x is {x.dtype} from {x.min()} to {x.max()}. "
            "Convert it to uint8, or reshape it to (rows, features).",
        )
    settings.enforce("max_pixels", x.shape[1] * x.shape[2], "Pixels in an image")
    return pixels.astype(np.uint8, copy=False)
