"""Files, arrays and data frames in; one Dataset out."""

import errno
import os
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from reprior.core.errors import InvalidInputError, RepriorError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.formats.archives import read_picture, read_tar, read_zip
from reprior.io.formats.arrays import as_array, attach, dataset_from_array, read_npy, read_npz
from reprior.io.formats.delimited import read_delimited
from reprior.io.formats.parquet import read_parquet
from reprior.io.formats.records import read_json_lines, table_from_records
from reprior.io.formats.workbook import read_workbook
from reprior.io.metadata import attach_metadata
from reprior.io.roles import dataset_from_table
from reprior.io.scores import mark_score_columns
from reprior.io.table import Table, cell_text, table_from_frame, table_from_rows


class Format(NamedTuple):
    read: Callable[[Path, ReadOptions, Settings], Table | Dataset]
    # The bytes that such a file starts with. `_format_of` tells the formats apart that have none of their own.
    signatures: tuple[bytes, ...] = ()


FORMATS = {
    "CSV": Format(read_delimited),
    "JSON Lines": Format(read_json_lines),
    "Parquet": Format(read_parquet, (b"PAR1\x15",)),
    "xlsx": Format(read_workbook),
    "NPY": Format(read_npy, (b"\x93NUMPY",)),
    "NPZ": Format(read_npz),
    "zip": Format(read_zip),
    "tar": Format(read_tar),
    "a picture": Format(read_picture, (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")),
}
REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip, and is not a tar. Unpack it first",
    b"\x80\x04": "a pickle, which is never loaded. Save it as Parquet or NPZ",
    b"\x80\x05": "a pickle, which is never loaded. Save it as Parquet or NPZ",
}
ROLE_FIELDS = ("label_column", "id_column", "group_column", "domain_column")
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EMFILE)


def read_dataset(
    data: Any,
    options: ReadOptions | None = None,
    *,
    source: ReadOptions | None = None,
    settings: Settings | None = None,
    metadata: Any = None,
) -> Dataset:
    """Read a path, an array, a data frame, records or texts; or a tuple of rows, labels and perhaps groups.

    `source` is given when reading a target. `metadata` is a table about an archive's pictures, as a path or a frame.
    """
    if isinstance(data, Dataset):
        return data
    options, settings = options or ReadOptions(), settings or Settings()
    if options.confidence_column:
        options = options.model_copy(update={"score_type": options.score_type or "label"})
    if options.kind is None and (options.confidence_column or (source and source.kind == "scores")):
        options = options.model_copy(update={"kind": "scores"})
    data, labels, groups = (
        (*data, None, None)[:3] if isinstance(data, tuple) and len(data) in (2, 3) else (data, None, None)
    )
    inherited = {name: getattr(options, name) or getattr(source, name, None) for name in ROLE_FIELDS}
    content = read_content(data, options.model_copy(update=inherited), settings)
    dataset = dataset_from_table(content, options, source) if isinstance(content, Table) else content
    dataset.options, dataset.name = options, Path(data).name if isinstance(data, str | os.PathLike) else None
    if isinstance(content, Table) and (hasattr(data, "iloc") or isinstance(data, pl.DataFrame)):
        dataset.given = data
    elif isinstance(content, Table) and _is_texts(data):
        dataset.given = np.asarray(data, object)
    if options.kind == "scores" and isinstance(dataset.content, np.ndarray) and dataset.content.ndim == 2:
        dataset = replace(dataset, kind="scores", content=_score_table(dataset.content))
    if options.kind not in (None, dataset.kind) or (isinstance(content, Table) and dataset.kind in ("array", "images")):
        raise InvalidInputError("kind_mismatch", f"The data is not of kind {options.kind!r}. Leave `kind` out.")
    if metadata is not None:
        _add_metadata(dataset, metadata, source, settings)
    attach(dataset, as_cells(labels), as_cells(groups))
    for field, found in (("group_column", dataset.groups), ("domain_column", dataset.domains)):
        if (wanted := getattr(options, field)) and found is None:
            raise InvalidInputError(
                "missing_column",
                f"There is no column {wanted!r} (the {field}). "
                "Pictures take it from `metadata`, and an NPZ file from an array of that name.",
            )
    if dataset.labels is not None:
        settings.enforce("max_classes", dataset.labels.drop_nulls().n_unique(), "Classes in the labels")
    if isinstance(dataset.content, Table) and dataset.kind == "scores":
        mark_score_columns(dataset, dataset.content, is_source=source is None)
    return dataset


def read_content(data: Any, options: ReadOptions, settings: Settings) -> Table | Dataset:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return _read_file(Path(data), options, settings)
    if isinstance(data, pl.DataFrame | pa.Table):
        return table_from_frame(pl.DataFrame(data))
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _table_from_pandas(data)
    if isinstance(data, list) and data and isinstance(data[0], dict):
        return table_from_records(lambda: data, settings)
    if _is_texts(data):
        return table_from_rows(["text"], ([cell_text(text)] for text in np.asarray(as_cells(data))))
    return dataset_from_array(as_array(data), options, settings)


def _is_texts(data: Any) -> bool:
    is_flat = isinstance(data, list | pl.Series) or getattr(data, "ndim", None) == 1
    return is_flat and any(isinstance(value, str) for value in data)


def _add_metadata(dataset: Dataset, metadata: Any, source: ReadOptions | None, settings: Settings) -> None:
    if dataset.kind != "images" or dataset.ids is None:
        raise InvalidInputError("kind_mismatch", "Only a zip or tar of pictures takes `metadata`. Leave it out.")
    try:
        table = read_content(metadata, dataset.options, settings)
        if not isinstance(table, Table):
            raise InvalidInputError("kind_mismatch", "It must be a table, with a column of the pictures' paths.")
        attach_metadata(dataset, table, source)
    except InvalidInputError as error:
        raise type(error)(error.code, f"In `metadata`: {error.message}") from error


def as_cells(values: Any) -> np.ndarray | None:
    if values is None:
        return None
    if hasattr(values, "iloc"):
        return values.astype(object).where(values.notna(), None).to_numpy()
    # Left to itself, NumPy would turn a NaN among words into the word "nan".
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _read_file(path: Path, options: ReadOptions, settings: Settings) -> Table | Dataset:
    if not path.is_file():
        raise InvalidInputError("no_such_file", f"{str(path)!r} is not a file.")
    name = "an archive"
    try:
        name = _format_of(path, settings)
        return FORMATS[name].read(path, options, settings)
    except RepriorError:
        raise
    except Exception as error:  # The formats' libraries raise many types on damaged input.
        if isinstance(error, OSError) and error.errno in DISK_FAULTS:
            raise
        raise InvalidInputError(
            "unreadable_file", f"The file looks like {name}, but cannot be read: {str(error)[:200]}. Save it again."
        ) from error


def _format_of(path: Path, settings: Settings) -> str:
    with path.open("rb") as file:
        head = file.read(4096)
    if not head.strip():
        raise InvalidInputError("no_rows", "The file is empty.")
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            settings.enforce("max_unpacked_bytes", sum(m.file_size for m in archive.infolist()), "Unpacked bytes")
        if "xl/workbook.xml" in names:
            return "xlsx"
        if "mimetype" in names or "[Content_Types].xml" in names:
            raise InvalidInputError(
                "unknown_format", "The file is an office document, but no xlsx. Save it as xlsx or CSV."
            )
        return "NPZ" if names and all(name.endswith(".npy") for name in names) else "zip"
    if name := next((name for name, known in FORMATS.items() if head.startswith(known.signatures)), None):
        return name
    if (head[:4], head[8:12]) == (b"RIFF", b"WEBP"):
        return "a picture"
    if head.strip(b"\0") and tarfile.is_tarfile(path):
        return "tar"
    if reason := next((reason for start, reason in REFUSED.items() if head.startswith(start)), None):
        raise InvalidInputError("unknown_format", f"The file is {reason}.")
    letters = head.translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    return "JSON Lines" if letters.startswith((b"{", b"[{")) else "CSV"


def _table_from_pandas(frame: Any) -> Table:
    def load(position: int) -> pl.Series:
        cells = frame.iloc[:, position]
        if cells.dtype.kind in "iufmM":
            return pl.from_pandas(cells)  # type: ignore[return-value]
        return pl.Series([cell_text(value) for value in cells.to_numpy(object, na_value=None)], dtype=pl.String)

    return Table([str(name) for name in frame.columns], len(frame), load)


def _score_table(scores: np.ndarray) -> Table:
    """An array of scores has a column for each class, named by its position. A lone column names no class."""
    columns = scores.astype(float).T
    return table_from_frame(pl.DataFrame({str(i) if len(columns) > 1 else "score": x for i, x in enumerate(columns)}))
