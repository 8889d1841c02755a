"""What deleting an object would mean: the same for the route and the client."""

from pydantic import BaseModel, Field


class Dependent(BaseModel):
    kind: str = Field(description="The part of its route after /v1, such as `audits`.")
    id: str = Field(description="For a stable name, the name.")
    name: str | None = Field(description="An audit has that of its job or its dataset.")


class Dependents(BaseModel):
    needed_by: list[Dependent] = Field(description="While there are any, a deletion is refused.")
    deleted_with: dict[str, int] = Field(
        description="How many `labels`, `periods`, `rules`, `alerts` or `snapshots` would be deleted with it."
    )
