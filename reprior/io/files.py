"""Tell a file's format from its content, and have it read."""

import bz2
import errno
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from reprior.core.errors import InvalidInputError, RepriorError
from reprior.core.installs import importing_for
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.formats.archives import read_archive, read_picture, tar_entries, zip_entries
from reprior.io.formats.arff import ARFF_BEGINNING, read_arff
from reprior.io.formats.arrays import read_npy, read_npz
from reprior.io.formats.delimited import read_delimited
from reprior.io.formats.json_files import read_json
from reprior.io.formats.sparse_text import LIBSVM_BEGINNING, read_libsvm, read_matrix_market
from reprior.io.pictures import is_picture
from reprior.io.scratch import unpacked
from reprior.io.table import Table


# A light install lacks pyarrow, so what needs it is imported only for such a file.
def _read_parquet(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with importing_for("Parquet", "Install it"):
        from reprior.io.formats.parquet import read_parquet

    return read_parquet(path, options, settings)


def _read_arrow(path: Path, options: ReadOptions, settings: Settings) -> Table:
    with importing_for("Arrow", "Install it"):
        from reprior.io.formats.arrow import read_arrow

    return read_arrow(path, options, settings)


def _read_workbook(path: Path, options: ReadOptions, settings: Settings) -> Table:
    from reprior.io.formats.workbook import read_workbook  # openpyxl is slow to import.

    return read_workbook(path, options, settings)


def _open_zstandard(path: str) -> Any:
    with importing_for("Zstandard", "Install it"):
        import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


READERS: dict[str, Callable[[Path, ReadOptions, Settings], Table | Dataset]] = {
    "CSV": read_delimited,
    "JSON": read_json,
    "Parquet": _read_parquet,
    "Arrow": _read_arrow,
    "xlsx": _read_workbook,
    "ARFF": read_arff,
    "libsvm": read_libsvm,
    "Matrix Market": read_matrix_market,
    "NPY": read_npy,
    "NPZ": read_npz,
    "a picture": read_picture,
}
ARCHIVES = {"zip": zip_entries, "tar": tar_entries}
COMPRESSIONS: dict[str, Callable[[str], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "Zstandard": _open_zstandard,
}
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
SIGNATURES: dict[str, bytes | tuple[bytes, ...]] = {
    "Parquet": b"PAR1\x15",
    "Arrow": (b"ARROW1\0\0", b"\xff\xff\xff\xff"),
    "NPY": b"\x93NUMPY",
    "Matrix Market": b"%%MatrixMarket",
    "gzip": b"\x1f\x8b",
    "bzip2": tuple(b"BZh%d1AY" % level for level in range(10)),
    "xz": b"\xfd7zXZ",
    "Zstandard": b"\x28\xb5\x2f\xfd",
}
REFUSED = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Excel file. Save it as plain xlsx or CSV",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which is never loaded. Save it as Parquet or NPZ",
    (b"\x89HDF",): "in HDF5. Save it as Parquet or NPZ",
    (b"7z\xbc\xaf", b"Rar!\x1a"): "a 7z or RAR archive. Pack it as a zip",
}
# These are the machine's fault, and not the file's.
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EMFILE)
# How many archives or compressions may lie around a file. A zip that holds a .csv.gz has two.
MOST_WRAPPINGS = 2


def read_file(path: Path, options: ReadOptions, settings: Settings, wrappings: int = 0) -> Table | Dataset:
    """`wrappings` counts the archives and compressions that the file has been taken out of."""
    if not path.is_file():
        raise InvalidInputError("no_such_file", f"{str(path)!r} is not a file.")
    read_inner = partial(read_file, options=options, settings=settings, wrappings=wrappings + 1)
    # Only a damaged zip or tar fails before its format is known.
    file_format = "an archive"
    try:
        file_format = _format_of(path, settings)
        if file_format in READERS:
            return READERS[file_format](path, options, settings)
        if wrappings == MOST_WRAPPINGS:
            raise InvalidInputError("unknown_format", "The file is packed three times over. Unpack it first.")
        if file_format in ARCHIVES:
            return read_archive(ARCHIVES[file_format](path, settings), options, settings, read_inner)
        with COMPRESSIONS[file_format](str(path)) as packed, unpacked(packed, settings) as inner:
            return read_inner(inner)
    except RepriorError:
        raise
    except Exception as error:  # The formats' libraries raise many types on damaged input.
        if isinstance(error, OSError) and error.errno in DISK_FAULTS:
            raise
        raise InvalidInputError(
            "unreadable_file", f"The file looks like {file_format}, but cannot be read: {_cause(error)}. Save it again."
        ) from error


def _cause(error: Exception) -> str:
    # liac-arff's errors, which have a line, fail to print themselves where the file's text holds a %.
    if hasattr(error, "line"):
        return f"{type(error).__name__} in line {error.line}"
    return str(error)[:200].rstrip(".")


def _format_of(path: Path, settings: Settings) -> str:
    with path.open("rb") as file:
        head = file.read(2**16)
    if not head.strip():
        raise InvalidInputError("no_rows", "The file is empty.")
    if head.startswith(ZIP_SIGNATURES):
        return _format_of_zip(path, settings)
    if is_picture(head[:512]):
        return "a picture"
    # `tarfile` takes a block of zeros for an empty tar.
    if head[:512].strip(b"\0") and tarfile.is_tarfile(path):
        return "tar"
    for file_format, signatures in SIGNATURES.items():
        if head.startswith(signatures):
            return file_format
    for signatures, reason in REFUSED.items():
        if head.startswith(signatures):
            raise InvalidInputError("unknown_format", f"The file is {reason}.")
    return _format_of_text(head)


def _format_of_text(head: bytes) -> str:
    # Without byte-order marks and the zeros of UTF-16, ASCII looks the same in every encoding.
    text = head.translate(None, b"\xef\xbb\xbf\xff\xfe\0").replace(b"\r", b"\n")
    if text.translate(None, b" \t\n").startswith((b"{", b"[{", b"[[")):
        return "JSON"
    if ARFF_BEGINNING.match(text):
        return "ARFF"
    if LIBSVM_BEGINNING.match(text):
        return "libsvm"
    return "CSV"


def _format_of_zip(path: Path, settings: Settings) -> str:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        settings.enforce("max_unpacked_bytes", sum(member.file_size for member in archive.infolist()), "Unpacked bytes")
    if "xl/workbook.xml" in names:
        return "xlsx"
    if "mimetype" in names or "[Content_Types].xml" in names:
        raise InvalidInputError(
            "unknown_format", "The file is an office document, but no xlsx. Save it as xlsx or CSV."
        )
    return "NPZ" if names and all(name.endswith(".npy") for name in names) else "zip"
