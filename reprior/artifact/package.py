"""The artifact's zip file."""

import json
import lzma
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from reprior.artifact.manifest import FORMAT_VERSION, Manifest
from reprior.artifact.screening import screen_graph
from reprior.core.errors import InvalidInputError, describe_validation
from reprior.core.settings import Settings

File = str | os.PathLike[str] | IO[bytes]


@dataclass(frozen=True)
class Artifact:
    manifest: Manifest
    graph: bytes
    weights: bytes | None = None
    tokenizer: bytes | None = None
    reference: bytes | None = None


def write_artifact(artifact: Artifact, file: File) -> None:
    members = {
        "manifest.json": artifact.manifest.model_dump_json(indent=2).encode(),
        "model.onnx": artifact.graph,
        "weights.safetensors": artifact.weights,
        "tokenizer.json": artifact.tokenizer,
        "reference.safetensors": artifact.reference,
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            if content is not None:
                # Weights hardly compress, and the fixed date makes the same model the same bytes.
                member = zipfile.ZipInfo(name)
                member.external_attr = 0o644 << 16
                archive.writestr(member, content)


def read_artifact(file: File, settings: Settings) -> Artifact:
    if isinstance(file, str | os.PathLike):
        # Opened apart, since a damaged zip raises OSError too.
        with Path(file).open("rb") as opened:
            return read_artifact(opened, settings)
    try:
        with zipfile.ZipFile(file) as archive:
            settings.enforce("max_artifact_bytes", sum(m.file_size for m in archive.infolist()), "Unpacked bytes")
            # Unpacked and packed again by hand, the files often sit in a folder.
            paths = {name.rsplit("/", 1)[-1]: name for name in archive.namelist()}
            names = ("manifest.json", "model.onnx", "weights.safetensors", "tokenizer.json", "reference.safetensors")
            if missing := [name for name in names[:2] if name not in paths]:
                raise InvalidInputError("bad_artifact", f"The zip has no {missing[0]}, so it is not an artifact.")
            settings.enforce("max_json_bytes", archive.getinfo(paths[names[0]]).file_size, "Bytes in manifest.json")
            manifest, graph = _parse_manifest(archive.read(paths[names[0]])), archive.read(paths[names[1]])
            optional = [archive.read(paths[name]) if name in paths else None for name in names[2:]]
    except InvalidInputError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError) as error:
        raise InvalidInputError("bad_artifact", f"The file is not a whole artifact: {error}.") from error
    screen_graph(graph)
    return Artifact(manifest, graph, *optional)


def _parse_manifest(data: bytes) -> Manifest:
    fields = json.loads(data)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version is None:
        raise InvalidInputError("bad_artifact", "manifest.json has no format_version, so it is not a model's.")
    if version != FORMAT_VERSION:
        raise InvalidInputError(
            "artifact_version",
            f"The artifact has format version {version!r}, and this Reprior reads {FORMAT_VERSION}. Upgrade Reprior.",
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError("bad_artifact", f"manifest.json: {describe_validation(error.errors())}") from error
