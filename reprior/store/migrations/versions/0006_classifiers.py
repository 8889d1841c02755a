"""The table of classifiers, and a job's classifier and single dataset."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "classifiers",
        Column("id", Text, primary_key=True),
        Column("workspace", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("size_bytes", BigInteger, nullable=False),
        Column("description", JSON(none_as_null=True), nullable=False),
    )
    op.create_index("classifiers_by_workspace", "classifiers", ["workspace", "id"])
    op.add_column("jobs", Column("classifier", Text))
    op.add_column("jobs", Column("dataset", Text))
