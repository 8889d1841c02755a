"""A zip or tar: pictures, perhaps with tables about them, or a table's parts. No name in it is ever written to."""

import re
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import polars as pl

from reprior.core.checkpoints import checkpoint
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.folders import label_by_folder, tidy_path
from reprior.io.part_names import PARTS_MARKER, TABLE_NAME, table_paths
from reprior.io.parts import join_parts, with_partition_columns
from reprior.io.pictures import SUFFIXES, Pictures
from reprior.io.scratch import Spill, unpacked
from reprior.io.table import Table

# What operating systems leave in folders.
SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir", "$recycle.bin"}
# Pictures that Pillow cannot decode. They must be named as broken, not skipped like a text file.
OTHER_PICTURES = {".heic", ".heif", ".jxl", ".dcm", ".svg", ".cr2", ".nef", ".dng"}
# As Roboflow, Hugging Face's image folders and people name a table of labels.
_ABOUT_PICTURES = re.compile(r"(?i)(.*/)?(_classes|metadata|labels)\.(csv|tsv|jsonl|parquet)")
# The most that a picture's file can take: 16-bit RGBA, and room for metadata.
BYTES_PER_PIXEL = 8
METADATA_BYTES = 2**24
# Bits of a zip member's flags.
ZIP_ENCRYPTED = 0x1
ZIP_UTF8_NAME = 0x800


class Entry(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()


def zip_entries(path: Path, settings: Settings) -> list[Entry]:
    archive = zipfile.ZipFile(path)
    members = [member for member in archive.infolist() if not member.is_dir()]
    if any(member.flag_bits & ZIP_ENCRYPTED for member in members):
        raise InvalidInputError("encrypted_archive", "The zip is encrypted. Pack it again without a password.")
    return [Entry(_zip_name(member), member.file_size, partial(archive.open, member)) for member in members]


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without setting the flag that says so.

    `ZipFile(metadata_encoding="utf-8")` reads those too, but then refuses a zip from Windows with an accent in a name.
    """
    if member.flag_bits & ZIP_UTF8_NAME:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def tar_entries(path: Path, settings: Settings) -> list[Entry]:
    # A compressed tar can only be read from the start, so its files go end to end into one temporary file.
    spill = Spill()
    entries: list[Entry] = []
    with tarfile.open(path, errors="replace") as archive:
        for member in archive:
            settings.enforce("max_unpacked_bytes", max(member.offset_data, spill.size) + member.size, "Unpacked bytes")
            if (member.isfile() or member.islnk()) and (file := archive.extractfile(member)):
                checkpoint()
                settings.enforce("max_column_bytes", member.size, f"Bytes in the tar's file {member.name[:60]!r}")
                number = spill.add(file)
                entries.append(Entry(member.name, member.size, partial(spill.open, number)))
            elif member.issym() and PurePosixPath(member.name).suffix.lower() in SUFFIXES:
                raise InvalidInputError("broken_picture", f"{member.name!r} is a link. Pack the folder with tar -h.")
    return entries


def read_picture(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    _check_size("The picture", path.stat().st_size, settings)
    content = path.read_bytes()
    return Dataset("images", Pictures(["The picture"], lambda _: content, settings), options)


def _check_size(name: str, size: int, settings: Settings) -> None:
    least_pixels = (size - METADATA_BYTES) // BYTES_PER_PIXEL
    settings.enforce("max_pixels", least_pixels, f"Pixels that the size of {name!r} implies")


def read_archive(
    entries: list[Entry], options: ReadOptions, settings: Settings, read_file: Callable[[Path], Table | Dataset]
) -> Table | Dataset:
    def read_entry(entry: Entry) -> Table | Dataset:
        with entry.open() as packed, unpacked(packed, settings) as path:
            return read_file(path)

    files = {}
    for entry in entries:
        path = tidy_path(entry.name)
        if not any(map(_is_hidden, path.parts)):
            files[str(path)] = entry
    names = sorted(name for name in files if PurePosixPath(name).suffix.lower() in SUFFIXES | OTHER_PICTURES)
    if not names:
        return _read_table(files, read_entry, options, settings)
    for name in names:
        _check_size(name, files[name].size, settings)
    pictures = Pictures(names, lambda row: files[names[row]].read(), settings)
    dataset = Dataset("images", pictures, options, ids=pl.Series(names))
    label_by_folder(dataset, names)
    others = sorted(files.keys() - {*names, PARTS_MARKER})
    tables = list(filter(_ABOUT_PICTURES.fullmatch, others))
    dataset.packed_tables = {name: partial(read_entry, files[name]) for name in tables}
    dataset.warnings += _skipped_warnings([name for name in others if name not in tables])
    return dataset


def _is_hidden(part: str) -> bool:
    return part.lower() in SYSTEM_FILES or (part.startswith(".") and part != "..")


def _skipped_warnings(names: list[str]) -> list[Notice]:
    if not names:
        return []
    message = f"{len(names)} files are not pictures and were skipped: {quoted(names, 4)}."
    if any(map(TABLE_NAME.fullmatch, names)):
        message += " A table of their labels goes in the field `metadata`."
    return [Notice(code="files_skipped", message=message)]


def _read_table(
    files: dict[str, Entry], read_entry: Callable[[Entry], Table | Dataset], options: ReadOptions, settings: Settings
) -> Table | Dataset:
    _refuse_changed_delta_table(files, settings)
    paths, others = table_paths(files, options.sheet)
    if len(paths) > 1:
        content: Table | Dataset = join_parts({path: partial(read_entry, files[path]) for path in paths}, settings)
    else:
        content = read_entry(files[paths[0]])
        if isinstance(content, Table):
            content = with_partition_columns(content, paths[0])
    if others:
        message = f"{len(others)} files are not parts of the table and were skipped: {quoted(others, 4)}."
        content.warnings.append(Notice(code="files_skipped", message=message))
    return content


def _refuse_changed_delta_table(files: dict[str, Entry], settings: Settings) -> None:
    """Delta Lake keeps the parts that it has replaced, so their rows would count twice."""
    for path, entry in files.items():
        if "_delta_log" not in path.split("/"):
            continue
        settings.enforce("max_json_bytes", entry.size, "Bytes in a file of the Delta log")
        if "checkpoint" in path.rpartition("/")[2] or b'{"remove"' in entry.read():
            raise InvalidInputError(
                "unknown_format",
                "This is a Delta table, whose folder may also hold rows that were deleted. Export it as Parquet, or "
                "give the library `polars.scan_delta(...)`.",
            )
