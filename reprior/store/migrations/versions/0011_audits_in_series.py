"""An audit of a dataset may be a period. A series has an id and its jobs' classes. Jobs are found by series."""

from alembic import op
from sqlalchemy import JSON, Column, Text, column, select, table

from reprior.store.search import job_keywords, naming_columns

revision = "0011"
down_revision = "0010"

Json = JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("audits", Column("series", Text))
    op.add_column("audits", Column("period", Text))
    op.add_column("jobs", Column("series_id", Text))
    op.add_column("series", Column("id", Text))
    op.add_column("series", Column("job_classes", Json))
    op.add_column("series", Column("label_kind", Text, nullable=False, server_default="class"))
    with op.batch_alter_table("periods") as periods:
        periods.add_column(Column("audit", Text))
        periods.alter_column("job", existing_type=Text, nullable=True)
        periods.alter_column("figures", existing_type=Json, nullable=True)
    _describe_series()
    _index_jobs()


def _describe_series() -> None:
    series = table("series", *map(column, ("workspace", "name", "classes", "job_classes", "label_kind")))
    periods = table("periods", column("workspace"), column("series"), column("figures", Json))
    connection = op.get_bind()
    connection.execute(series.update().values(job_classes=series.c.classes))
    for workspace, name in connection.execute(select(series.c.workspace, series.c.name)).all():
        figures = connection.scalar(select(periods.c.figures).filter_by(workspace=workspace, series=name).limit(1))
        label_kind = (figures or {}).get("label_kind", "class")
        connection.execute(series.update().filter_by(workspace=workspace, name=name).values(label_kind=label_kind))


def _index_jobs() -> None:
    jobs = table(
        "jobs", *map(column, ("id", "series", "period", "search")), column("name", Json), column("files", Json)
    )
    connection = op.get_bind()
    for job in connection.execute(select(jobs)).all():
        search = naming_columns(job.name, [], job_keywords(job.files, job.series, job.period))["search"]
        connection.execute(jobs.update().filter_by(id=job.id).values(search=search))
