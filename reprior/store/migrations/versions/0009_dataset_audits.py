"""An audit may be of a dataset, and then has no job."""

from alembic import op
from sqlalchemy import Text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    with op.batch_alter_table("audits") as table:
        table.alter_column("job", existing_type=Text, nullable=True)
