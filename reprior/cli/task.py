"""What `reprior adapt` was asked to do."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reprior.core.classifiers import ClassifierOptions
from reprior.core.domains import domain_names
from reprior.core.errors import InvalidInputError
from reprior.core.naming import Heading, several_names
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions


@dataclass(frozen=True)
class Upload:
    path: Path
    reading: ReadOptions
    metadata: Path | None = None

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """A reader's message says "the file", and there are several."""
        try:
            yield
        except InvalidInputError as error:
            raise InvalidInputError(error.code, f"{self.path}: {error}") from error


@dataclass(frozen=True)
class Task:
    source: Upload
    target: Upload | None
    target_labeled: Upload | None
    options: JobOptions
    more_sources: list[Upload]
    audit: Path | None
    # The source's rows without a label are the target.
    is_one_dataset: bool = False
    classifier: str | None = None
    classifier_options: ClassifierOptions = field(default_factory=ClassifierOptions)
    # The job's name, and for a service its tags, series and period.
    filing: dict[str, Any] = field(default_factory=dict)

    @property
    def heading(self) -> Heading:
        role = "dataset" if self.is_one_dataset else "model" if self.is_from_model else "source"
        files = {role: several_names(list(self.domains)) or self.source.path.name}
        return Heading(
            name=self.filing.get("name"), files=files | ({"target": self.target.path.name} if self.target else {})
        )

    @property
    def domains(self) -> dict[str, Upload]:
        """Empty where there is one source."""
        uploads = [self.source, *self.more_sources] if self.more_sources else []
        names = domain_names([upload.path.name for upload in uploads], [str(upload.path) for upload in uploads])
        return dict(zip(names, uploads, strict=True))

    @property
    def inputs(self) -> list[Path]:
        uploads = filter(None, (self.source, *self.more_sources, self.target, self.target_labeled))
        return [path for upload in uploads for path in (upload.path, upload.metadata) if path]

    @property
    def has_target(self) -> bool:
        return self.is_one_dataset or self.target is not None

    @property
    def is_from_model(self) -> bool:
        return is_artifact(self.source.path)


def is_artifact(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"manifest.json", "model.onnx"} <= set(archive.namelist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False
