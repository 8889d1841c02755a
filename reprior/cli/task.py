"""What `reprior adapt` was asked to do."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reprior.cli.fields import JobFields
from reprior.core.classifiers import ClassifierOptions
from reprior.core.domains import domain_names
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import picked
from reprior.core.naming import Heading, several_names
from reprior.core.options import JobOptions
from reprior.core.read_options import LABEL_FIELDS, ReadOptions


@dataclass(frozen=True)
class Upload:
    location: str
    reading: ReadOptions
    metadata: str | None = None

    @property
    def name(self) -> str:
        return Path(self.location).name

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """A reader's message says "the file", and there are several."""
        try:
            yield
        except InvalidInputError as error:
            raise InvalidInputError(error.code, f"{self.location}: {error}") from error


@dataclass(frozen=True)
class Uploads:
    source: Upload
    more_sources: list[Upload]
    target: Upload | None
    target_labeled: Upload | None

    @property
    def domains(self) -> dict[str, Upload]:
        """Empty where there is one source."""
        if not self.more_sources:
            return {}
        uploads = [self.source, *self.more_sources]
        names = domain_names([upload.name for upload in uploads], [upload.location for upload in uploads])
        return dict(zip(names, uploads, strict=True))

    @property
    def locations(self) -> list[str]:
        uploads = filter(None, (self.source, *self.more_sources, self.target, self.target_labeled))
        return [location for upload in uploads for location in (upload.location, upload.metadata) if location]


@dataclass(frozen=True)
class Task:
    uploads: Uploads
    options: JobOptions
    audit: Path | None
    # The source's rows without a label are the target.
    is_one_dataset: bool
    classifier: str | None
    classifier_options: ClassifierOptions
    # The job's name, and for a service its tags, series, period and `replace`.
    filing: dict[str, Any]

    @property
    def heading(self) -> Heading:
        files = {self._role_of_source: several_names(list(self.uploads.domains)) or self.uploads.source.name}
        if self.uploads.target:
            files["target"] = self.uploads.target.name
        return Heading(name=self.filing.get("name"), files=files)

    @property
    def has_target(self) -> bool:
        return self.is_one_dataset or self.uploads.target is not None

    @property
    def is_from_model(self) -> bool:
        return is_artifact(self.uploads.source.location)

    @property
    def _role_of_source(self) -> str:
        if self.is_one_dataset:
            return "dataset"
        return "model" if self.is_from_model else "source"


def uploads_of(
    fields: JobFields,
    source: str,
    more_sources: list[str],
    target: str | None,
    target_labeled: str | None,
    metadata: str | None,
    target_metadata: str | None,
) -> Uploads:
    """Each file with the upload fields that are meant for it."""
    of_source = fields.reading.model_dump(exclude_unset=True)
    of_target = fields.target_reading.model_dump(exclude_unset=True)
    if is_artifact(source):  # Then the target is the only file that the source's fields can be about.
        of_target = of_source | of_target
        target_metadata = target_metadata or metadata
    of_target_labeled = picked(of_source, LABEL_FIELDS) | of_target
    return Uploads(
        source=Upload(source, fields.reading, metadata),
        more_sources=[Upload(location, fields.reading) for location in more_sources],
        target=Upload(target, ReadOptions(**of_target), target_metadata) if target else None,
        target_labeled=Upload(target_labeled, ReadOptions(**of_target_labeled)) if target_labeled else None,
    )


def is_artifact(location: str) -> bool:
    try:
        with zipfile.ZipFile(location) as archive:
            return {"manifest.json", "model.onnx"} <= set(archive.namelist())
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False
