"""Write a command's files without losing what was there."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from reprior.core.addresses import Location
from reprior.core.errors import InvalidInputError
from reprior.io.export import write_csv

AUDIT = "audit.json"
RESULT = "result.json"


@contextmanager
def staging(folder: Path, names: Iterable[str], inputs: Iterable[Location]) -> Iterator[Path]:
    """A scratch folder, whose files replace those in `folder` only once all are whole.

    An earlier file that this run does not write is removed, since it would pass for this run's.
    """
    outputs = [folder / name for name in names]
    for location in inputs:
        _require_apart(location, outputs)
    for output in outputs:
        if output.is_symlink() or (output.exists() and not output.is_file()):
            raise InvalidInputError("bad_option", f"{output} is not a plain file. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".reprior-", dir=folder) as scratch:
        yield Path(scratch)
        for output in outputs:
            written = Path(scratch, output.name)
            if written.exists():
                written.replace(output)
            else:
                output.unlink(missing_ok=True)


def _require_apart(location: Location, outputs: list[Path]) -> None:
    path = Path(location)
    if path.is_file() and any(output.exists() and output.samefile(path) for output in outputs):
        raise InvalidInputError("bad_option", f"The output would replace the input {path}. Choose another --out.")
    if path.is_dir() and any(output.resolve().is_relative_to(path.resolve()) for output in outputs):
        raise InvalidInputError(
            "bad_option", f"The output would lie in the input {path}, and pass for a part of it. Choose another --out."
        )


def write_table(path: Path, frame: pl.DataFrame | None) -> None:
    if frame is not None:
        with path.open("wb") as file:
            write_csv(frame, file)
