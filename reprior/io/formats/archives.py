"""Pictures in a zip or tar, a folder per class. Nothing is unpacked under a name from the archive."""

import shutil
import tarfile
import tempfile
import unicodedata
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import polars as pl

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.cells.categories import read_labels
from reprior.io.dataset import Dataset
from reprior.io.pictures import SUFFIXES, Pictures

Entry = tuple[str, Callable[[], bytes]]
LITTER = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir", "$recycle.bin"}
# Pictures that Pillow cannot decode. They must be named as broken, not skipped like a text file.
OTHER_PICTURES = {".heic", ".heif", ".jxl", ".dcm", ".svg", ".cr2", ".nef", ".dng"}
# 16-bit RGBA, and room for metadata.
BYTES_PER_PIXEL, METADATA_BYTES = 8, 2**24


def read_zip(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    archive = zipfile.ZipFile(path)
    members = [member for member in archive.infolist() if not member.is_dir()]
    for member in members:
        _check_size(member.filename, member.file_size, settings)
        if member.flag_bits & 1:
            raise InvalidInputError("encrypted_archive", "The zip is encrypted. Pack it again without a password.")
    return _dataset([(_zip_name(member), partial(archive.read, member)) for member in members], options, settings)


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without setting the flag that says so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def read_tar(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    # A compressed tar can only be read from the start, so its files go end to end into one temporary file.
    spill = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the dataset
    entries: list[Entry] = []
    with tarfile.open(path, errors="replace") as archive:
        for member in archive:
            settings.enforce(
                "max_unpacked_bytes", max(member.offset_data, spill.tell()) + member.size, "Unpacked bytes"
            )
            if member.isfile() or member.islnk():
                start = spill.tell()
                _check_size(member.name, member.size, settings)
                if file := archive.extractfile(member):
                    shutil.copyfileobj(file, spill)
                entries.append((member.name, partial(_read_at, spill, start, spill.tell() - start)))
            elif member.issym() and PurePosixPath(member.name).suffix.lower() in SUFFIXES:
                raise InvalidInputError("broken_picture", f"{member.name!r} is a link. Pack the folder with tar -h.")
    return _dataset(entries, options, settings)


def read_picture(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    _check_size("The picture", path.stat().st_size, settings)
    return Dataset("images", Pictures(["The picture"], lambda _: path.read_bytes(), settings), options)


def _read_at(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _check_size(name: str, size: int, settings: Settings) -> None:
    least_pixels = (size - METADATA_BYTES) // BYTES_PER_PIXEL
    settings.enforce("max_pixels", least_pixels, f"Pixels that the size of {name!r} implies")


def tidy_path(name: str) -> PurePosixPath:
    """One spelling for a path from Windows, macOS or `find .`."""
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")).lstrip("/"))


def outer_depth(folders: Sequence[Sequence[str]]) -> int:
    """How many folders, one inside the other, hold all the pictures."""
    depth = 0
    while len({tuple(parts[depth : depth + 1]) for parts in folders}) == 1 and len(folders[0]) > depth:
        depth += 1
    return depth


def _dataset(entries: list[Entry], options: ReadOptions, settings: Settings) -> Dataset:
    found, others = {}, []
    for name, read in entries:
        path = tidy_path(name)
        if any(part.lower() in LITTER or (part[0] == "." and part != "..") for part in path.parts):
            continue
        if path.suffix.lower() in SUFFIXES or path.suffix.lower() in OTHER_PICTURES:
            found[str(path)] = read
        else:
            others.append(str(path))
    if not found:
        holds = f"It holds {quoted(others)}. Upload a table by itself, unpacked." if others else "It is empty."
        raise InvalidInputError("no_pictures", f"The archive has no pictures. {holds}")

    paths = sorted(found)
    pictures = Pictures(paths, lambda row: found[paths[row]](), settings)
    dataset = Dataset("images", pictures, options, ids=pl.Series(paths))
    if others:
        message = f"{len(others)} files are not pictures and were skipped: {quoted(others, 4)}."
        dataset.warnings.append(Notice(code="files_skipped", message=message))
    _label_by_folder(dataset, [path.split("/")[:-1] for path in paths])
    return dataset


def _label_by_folder(dataset: Dataset, folders: list[list[str]]) -> None:
    """The class is the first level at which the paths part."""
    level = outer_depth(folders)
    if not any(len(parts) > level for parts in folders):
        return
    below = {tuple(parts[level : level + 2]) for parts in folders if len(parts) > level + 1}
    if len({inner for _, inner in below}) < len(below):
        message = (
            f"The classes are the folders {quoted(sorted({outer for outer, _ in below}))}, but the same names recur "
            "inside them. If these are splits such as train and test, pack one of them alone."
        )
        dataset.warnings.append(Notice(code="nested_folders", message=message))
    names = pl.Series([parts[level] if len(parts) > level else None for parts in folders], dtype=pl.String)
    dataset.labels, warnings = read_labels(names, dataset.options.label_type == "string")
    dataset.warnings += warnings
