"""The artifact's zip file."""

import json
import lzma
import os
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from reprior.artifact.foreign import parse_foreign
from reprior.artifact.manifest import FORMAT_VERSIONS, Manifest
from reprior.artifact.screening import screen_graph
from reprior.artifact.wrapped import Wrapped, WrappedGraphs
from reprior.core.errors import InvalidInputError, describe_validation
from reprior.core.settings import Settings
from reprior.features.feed import Feed

File = str | os.PathLike[str] | IO[bytes]


@dataclass(frozen=True)
class Artifact:
    manifest: Manifest
    graph: bytes
    weights: bytes | None = None
    tokenizer: bytes | None = None
    reference: bytes | None = None
    wrapped: Wrapped | None = None


def write_artifact(artifact: Artifact, file: File) -> None:
    members = {
        "manifest.json": artifact.manifest.model_dump_json(indent=2).encode(),
        "model.onnx": artifact.graph,
        "weights.safetensors": artifact.weights,
        "tokenizer.json": artifact.tokenizer,
        "reference.safetensors": artifact.reference,
    }
    if artifact.wrapped:
        # Before the file is opened, so that a classifier which cannot be exported leaves an earlier one whole.
        wrapped = artifact.wrapped.as_graphs()
        members["classifier.json"] = wrapped.feed.model_dump_json(indent=2).encode()
        members |= {f"classifier-{fit}.onnx": graph for fit, graph in wrapped.graphs.items()}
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
            manifest = _parse_manifest(archive.read(paths[names[0]]))
            graph = archive.read(paths[names[1]])
            optional = [archive.read(paths[name]) if name in paths else None for name in names[2:]]
            wrapped = _read_wrapped(archive, paths, settings) if "classifier.json" in paths else None
    except InvalidInputError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError) as error:
        raise InvalidInputError("bad_artifact", f"The file is not a whole artifact: {error}.") from error
    screen_graph(graph)
    weights, tokenizer, reference = optional
    return Artifact(manifest, graph, weights, tokenizer, reference, wrapped)


def _read_wrapped(archive: zipfile.ZipFile, paths: dict[str, str], settings: Settings) -> WrappedGraphs:
    settings.enforce("max_json_bytes", archive.getinfo(paths["classifier.json"]).file_size, "Bytes in classifier.json")
    matches = filter(None, (re.fullmatch(r"classifier-([0-9]{1,6})\.onnx", name) for name in paths))
    graphs = {int(match[1]): archive.read(paths[match[0]]) for match in matches}
    for graph in graphs.values():
        parse_foreign(graph)
    return WrappedGraphs(Feed.model_validate_json(archive.read(paths["classifier.json"])), graphs)


def _parse_manifest(data: bytes) -> Manifest:
    fields = json.loads(data)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version is None:
        raise InvalidInputError("bad_artifact", "manifest.json has no format_version, so it is not a model's.")
    if version not in FORMAT_VERSIONS:
        raise InvalidInputError(
            "artifact_version",
            f"The artifact has format version {version!r}, and this Reprior reads up to {FORMAT_VERSIONS[-1]}. "
            "Upgrade Reprior.",
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError("bad_artifact", f"manifest.json: {describe_validation(error.errors())}") from error
