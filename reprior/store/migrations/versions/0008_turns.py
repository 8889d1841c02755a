"""An index by which workspaces take turns."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_index("jobs_by_start", "jobs", ["workspace", "started_at"])
