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
        # This comes first, so that a classifier which cannot be exported leaves an earlier file whole.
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
        # The path is opened first, since an OSError from then on is taken for a damaged zip.
        with Path(file).open("rb") as opened:
            return read_artifact(opened, settings)
    try:
        with zipfile.ZipFile(file) as archive:
            artifact = _read_members(archive, settings)
    except InvalidInputError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError) as error:
        raise InvalidInputError("bad_artifact", f"The file is not a whole artifact: {error}.") from error
    screen_graph(artifact.graph)
    return artifact


def _read_members(archive: zipfile.ZipFile, settings: Settings) -> Artifact:
    settings.enforce("max_artifact_bytes", sum(member.file_size for member in archive.infolist()), "Unpacked bytes")
    # An artifact that was unpacked and packed again by hand often has its files in a folder.
    members = {member.filename.rsplit("/", 1)[-1]: member for member in archive.infolist()}
    for name in ("manifest.json", "model.onnx"):
        if name not in members:
            raise InvalidInputError("bad_artifact", f"The zip has no {name}, so it is not an artifact.")

    def read_optional(name: str) -> bytes | None:
        return archive.read(members[name]) if name in members else None

    settings.enforce("max_json_bytes", members["manifest.json"].file_size, "Bytes in manifest.json")
    return Artifact(
        manifest=_parse_manifest(archive.read(members["manifest.json"])),
        graph=archive.read(members["model.onnx"]),
        weights=read_optional("weights.safetensors"),
        tokenizer=read_optional("tokenizer.json"),
        reference=read_optional("reference.safetensors"),
        wrapped=_read_wrapped(archive, members, settings) if "classifier.json" in members else None,
    )


def _read_wrapped(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], settings: Settings) -> WrappedGraphs:
    settings.enforce("max_json_bytes", members["classifier.json"].file_size, "Bytes in classifier.json")
    graphs = {}
    for name, member in members.items():
        if match := re.fullmatch(r"classifier-([0-9]{1,6})\.onnx", name):
            graph = archive.read(member)
            parse_foreign(graph)  # This raises if the graph is damaged or unsafe.
            graphs[int(match[1])] = graph
    return WrappedGraphs(Feed.model_validate_json(archive.read(members["classifier.json"])), graphs)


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
