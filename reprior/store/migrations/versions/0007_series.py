"""Names, tags and search; series, their periods, rules and alerts."""

from alembic import op
from sqlalchemy import JSON, Column, Double, Integer, Text, column, select, table

from reprior.core.naming import Heading, several_names
from reprior.store.search import search_text

revision = "0007"
down_revision = "0006"

Json = JSON(none_as_null=True)


def upgrade() -> None:
    for name in ("name", "files"):
        op.add_column("jobs", Column(name, Json))
    for name in ("series", "period", "date_column", "every", "verdict"):
        op.add_column("jobs", Column(name, Json if name == "date_column" else Text))
    op.create_index("jobs_by_series", "jobs", ["workspace", "series", "id"])
    op.add_column("streams", Column("rules", Json))
    for name in ("datasets", "jobs", "models", "streams"):
        op.add_column(name, Column("tags", Json, nullable=False, server_default="[]"))
        op.add_column(name, Column("search", Text, nullable=False, server_default=""))
        op.add_column(name, Column("tag_keys", Text, nullable=False, server_default=""))
        op.create_index(f"{name}_by_search", name, ["workspace", "id", "search", "tag_keys"])
    op.create_table(
        "series",
        Column("workspace", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("created_at", Double, nullable=False),
        Column("classes", Json, nullable=False),
        Column("rules", Json),
    )
    op.create_table(
        "periods",
        Column("workspace", Text, primary_key=True),
        Column("series", Text, primary_key=True),
        Column("period", Text, primary_key=True),
        Column("job", Text, nullable=False),
        Column("figures", Json, nullable=False),
    )
    op.create_table(
        "alerts",
        Column("id", Text, primary_key=True),
        Column("workspace", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("kind", Text, nullable=False),
        Column("owner", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("alert", Json, nullable=False),
        Column("webhook", Text),
        Column("webhook_state", Text),
        Column("webhook_tries", Integer, nullable=False),
        Column("webhook_due", Double, nullable=False),
    )
    op.create_index("alerts_by_workspace", "alerts", ["workspace", "id"])
    op.create_index("alerts_by_owner", "alerts", ["workspace", "kind", "owner", "state"])
    op.create_index("alerts_by_webhook", "alerts", ["webhook_state"])
    _describe_jobs(_index_names())


def _index_names() -> dict[str, str]:
    """Gives the names by id."""
    names = {}
    for kind in ("datasets", "models", "streams"):
        named = table(kind, column("id"), column("name", Json), column("search"))
        for object_id, name in op.get_bind().execute(select(named.c.id, named.c.name)).all():
            names[object_id] = name
            op.execute(named.update().filter_by(id=object_id).values(search=search_text(name)))
    return {object_id: name for object_id, name in names.items() if name}


def _describe_jobs(names: dict[str, str]) -> None:
    texts, documents = (
        ("id", "source", "dataset", "model", "target", "search", "verdict"),
        ("sources", "result", "files"),
    )
    jobs, connection = table("jobs", *map(column, texts), *(column(name, Json) for name in documents)), op.get_bind()
    # One at a time, since all the results may not fit in memory.
    for job_id in connection.scalars(select(jobs.c.id)).all():
        job = connection.execute(select(jobs).filter_by(id=job_id)).mappings().one()
        files = {"sources": several_names([names[each] for each in job["sources"] or () if each in names])}
        files |= {role: names.get(job[role], "") for role in ("source", "dataset", "model", "target")}
        heading = Heading(files={role: name for role, name in files.items() if name})
        verdict = ((job["result"] or {}).get("diagnosis") or {}).get("verdict")
        values = {"files": heading.files, "search": search_text(heading.title), "verdict": verdict}
        connection.execute(jobs.update().filter_by(id=job_id).values(values))
