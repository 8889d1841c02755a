"""The tables as they are today. A change here needs a migration. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text

metadata = MetaData()
# Users' text goes in JSON columns, because PostgreSQL's text cannot hold every character.
Json = JSON(none_as_null=True)


def owned_table(name: str, *parts: Any) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Text, primary_key=True),
        Column("workspace", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        *parts,
        Index(f"{name}_by_workspace", "workspace", "id"),
    )


def named_table(name: str, *parts: Any) -> Table:
    """A search reads the index alone, and none of the large rows."""
    return owned_table(
        name,
        Column("name", Json),
        Column("tags", Json, nullable=False, server_default="[]"),
        Column("search", Text, nullable=False, server_default=""),
        Column("tag_keys", Text, nullable=False, server_default=""),
        *parts,
        Index(f"{name}_by_search", "workspace", "id", "search", "tag_keys"),
    )


def webhook_columns() -> list[Column]:
    return [
        Column("webhook", Text),
        Column("webhook_state", Text),
        Column("webhook_tries", Integer, nullable=False),
        Column("webhook_due", Double, nullable=False),
    ]


datasets = named_table(
    "datasets",
    Column("size_bytes", BigInteger, nullable=False),
    Column("options", Json, nullable=False),
    Column("summary", Json, nullable=False),
    Column("has_metadata", Boolean, nullable=False),
    Column("used_at", Double, nullable=False),
)

jobs = named_table(
    "jobs",
    Column("files", Json),
    Column("series", Text),
    Column("period", Text),
    Column("date_column", Json),
    Column("every", Text),
    Column("verdict", Text),
    Column("source", Text),
    Column("sources", Json),
    Column("model", Text),
    Column("target", Text),
    Column("target_labeled", Text),
    Column("audit", Text),
    Column("classifier", Text),
    Column("dataset", Text),
    Column("options", Json, nullable=False),
    Column("idempotency_hash", Text),
    Column("model_as_sent", Text),
    Column("state", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("lost_attempts", Integer, nullable=False),
    Column("worker_id", Text),
    Column("lease_until", Double),
    Column("sent_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("stage", Text, nullable=False),
    Column("fraction", Double, nullable=False),
    Column("checkpoints", Json, nullable=False),
    Column("error", Json),
    Column("result", Json),
    *webhook_columns(),
    Index("jobs_by_series", "workspace", "series", "id"),
    Index("jobs_by_start", "workspace", "started_at"),
    Index("jobs_by_state", "state", "id"),
    Index("jobs_by_webhook", "webhook_state"),
    Index("jobs_by_idempotency", "workspace", "idempotency_hash", unique=True),
)

audits = owned_table(
    "audits",
    Column("job", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("reading", Json, nullable=False),
    Column("state", Json, nullable=False),
)

classifiers = owned_table(
    "classifiers", Column("size_bytes", BigInteger, nullable=False), Column("description", Json, nullable=False)
)

models = named_table(
    "models",
    Column("job_id", Text),
    Column("imported", Boolean, nullable=False),
    Column("size_bytes", BigInteger, nullable=False),
    Column("manifest", Json, nullable=False),
)

series = Table(
    "series",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("classes", Json, nullable=False),
    Column("rules", Json),
)

periods = Table(
    "periods",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("series", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("figures", Json, nullable=False),
)

alerts = owned_table(
    "alerts",
    Column("kind", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("alert", Json, nullable=False),
    *webhook_columns(),
    Index("alerts_by_owner", "workspace", "kind", "owner", "state"),
    Index("alerts_by_webhook", "webhook_state"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
)

stage_times = Table(
    "stage_times",
    metadata,
    Column("stage", Text, primary_key=True),
    Column("runs", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
)

installation = Table("installation", metadata, Column("id", Text, primary_key=True))
