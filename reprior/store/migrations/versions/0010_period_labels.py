"""A period knows its rows and its audits, so that its labels outlast a new job."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Text, column, false, select, table

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("jobs", Column("replace", Boolean, nullable=False, server_default=false()))
    op.add_column("jobs", Column("rows_digest", Text))
    op.add_column("periods", Column("rows_digest", Text))
    op.add_column("periods", Column("job_figures", JSON))
    op.add_column("periods", Column("label_sources", JSON, nullable=False, server_default="[]"))

    jobs = table("jobs", column("id"), column("audit"))
    periods = table("periods", *map(column, ("workspace", "series", "period", "job")), column("label_sources", JSON))
    connection = op.get_bind()
    query = select(periods, jobs.c.audit).select_from(periods.outerjoin(jobs, jobs.c.id == periods.c.job))
    for row in connection.execute(query).all():
        update = periods.update().filter_by(workspace=row.workspace, series=row.series, period=row.period)
        connection.execute(update.values(label_sources=[row.job, row.audit] if row.audit else [row.job]))
