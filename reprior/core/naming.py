"""Names and tags, by which people find things again."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

from reprior.core.read_options import listed_names

MAX_NAME_LENGTH = 200
Tags = Annotated[
    list[Annotated[str, StringConstraints(min_length=1, max_length=100)]],
    BeforeValidator(listed_names),
    AfterValidator(lambda tags: list(dict.fromkeys(tags))),
    Field(max_length=20),
]


class Naming(BaseModel, frozen=True):
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH, description="A name for people. Lists find it by `q`.")
    tags: Tags = Field(
        [], description="Lists find each of them by `tag`. In a form, put commas between them or send a JSON list."
    )


class Heading(BaseModel, frozen=True):
    """What tells one job from another, on its report and in lists."""

    name: str | None = None
    files: dict[str, str] = Field({}, description="By role, such as `source`.")
    date: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def title(self) -> str | None:
        return self.name or " → ".join(self.files.values()) or None


def several_names(names: list[str]) -> str:
    """One short name for all of a job's `sources`."""
    shown = ", ".join(names[:3])
    return f"{shown} and {len(names) - 3} more" if len(names) > 3 else shown
