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
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH, description="For people. Lists find it by `q`.")
    tags: Tags = Field([], description="Lists find each by `tag`. In a form: comma-separated, or a JSON list.")


class Heading(BaseModel, frozen=True):
    """What tells one job from another, on its report and in lists."""

    name: str | None = None
    files: dict[str, str] = Field({}, description="By role, such as `source`.")
    date: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def title(self) -> str | None:
        return self.name or " → ".join(self.files.values()) or None


def several_names(names: list[str]) -> str:
    """Of a job's `sources`."""
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)
