"""A job's several sources."""

from alembic import op
from sqlalchemy import JSON, Column

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", Column("sources", JSON(none_as_null=True)))
