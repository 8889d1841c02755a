"""The table of audits, and the audit that a job learns from."""

from alembic import op
from sqlalchemy import JSON, Column, Double, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "audits",
        Column("id", Text, primary_key=True),
        Column("workspace", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("job", Text, nullable=False),
        Column("target", Text, nullable=False),
        Column("reading", JSON(none_as_null=True), nullable=False),
        Column("state", JSON(none_as_null=True), nullable=False),
    )
    op.create_index("audits_by_workspace", "audits", ["workspace", "id"])
    op.add_column("jobs", Column("audit", Text))
