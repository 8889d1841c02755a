"""The tables, and the references between them. A change to a table needs a migration.

Times are seconds since the epoch.
"""

from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    true,
)

from reprior.store.records import LIVE_STATES

metadata = MetaData()
# Users' text goes in JSON columns, because PostgreSQL's text cannot hold every character.
Json = JSON(none_as_null=True)


def owned_table(name: str, noun: str, *parts: Any) -> Table:
    """The table of a resource whose objects each belong to a workspace. Messages call one of them by the `noun`."""
    return Table(
        name,
        metadata,
        Column("id", Text, primary_key=True),
        Column("workspace", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        *parts,
        Index(f"{name}_by_workspace", "workspace", "id"),
        info={"noun": noun},
    )


def named_table(name: str, noun: str, *parts: Any) -> Table:
    """An `owned_table` with names and tags. Its index lets a search read none of the large rows."""
    return owned_table(
        name,
        noun,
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
    "dataset",
    Column("size_bytes", BigInteger, nullable=False),
    Column("options", Json, nullable=False),
    Column("summary", Json, nullable=False),
    Column("has_metadata", Boolean, nullable=False),
    Column("used_at", Double, nullable=False),
)

jobs = named_table(
    "jobs",
    "job",
    Column("files", Json),
    Column("series", Text),
    Column("series_id", Text),
    Column("period", Text),
    Column("replace", Boolean, nullable=False, server_default=false()),
    Column("rows_digest", Text),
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
    "audit",
    Column("job", Text),
    Column("target", Text, nullable=False),
    Column("reading", Json, nullable=False),
    Column("series", Text),
    Column("period", Text),
    Column("state", Json, nullable=False),
)

classifiers = owned_table(
    "classifiers",
    "classifier",
    Column("size_bytes", BigInteger, nullable=False),
    Column("description", Json, nullable=False),
)

models = named_table(
    "models",
    "model",
    Column("job_id", Text),
    Column("imported", Boolean, nullable=False),
    Column("size_bytes", BigInteger, nullable=False),
    Column("manifest", Json, nullable=False),
)

names = Table(
    "names",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("model_id", Text, nullable=False),
    Column("previous_model_id", Text),
    Column("updated_at", Double, nullable=False),
)

streams = named_table(
    "streams",
    "stream",
    Column("rules", Json),
    Column("model_id", Text, nullable=False),
    Column("classes", Json, nullable=False),
    Column("options", Json, nullable=False),
    Column("snapshot_every", Integer, nullable=False),
    Column("warnings", Json, nullable=False),
    Column("paused", Boolean, nullable=False),
    # It counts the requests that changed the state or left a receipt. Unlike the step, it never goes back.
    Column("revision", BigInteger, nullable=False),
    Column("progress", Json, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

snapshots = Table(
    "stream_snapshots",
    metadata,
    Column("id", Text, primary_key=True),
    Column("stream_id", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("automatic", Boolean, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("progress", Json, nullable=False),
    Column("state", LargeBinary, nullable=False),
    Index("stream_snapshots_by_stream", "stream_id", "id"),
)

# A row for each request with an Idempotency-Key. `outlook` is the part of the state that its answer was computed from,
# which is smaller than the answer itself. A repeat of the request is answered from it.
receipts = Table(
    "stream_receipts",
    metadata,
    Column("stream_id", Text, primary_key=True),
    Column("key_hash", Text, primary_key=True),
    Column("request_hash", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("learned", Boolean, nullable=False),
    Column("outlook", LargeBinary, nullable=False),
)

series = Table(
    "series",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    # It tells a series from a deleted one of the same name, whose jobs may still be queued. An old series has none.
    Column("id", Text),
    Column("created_at", Double, nullable=False),
    Column("classes", Json, nullable=False),
    Column("job_classes", Json),  # Without those that only an audit found.
    Column("label_kind", Text, nullable=False, server_default="class"),
    Column("rules", Json),
)

periods = Table(
    "periods",
    metadata,
    Column("workspace", Text, primary_key=True),
    Column("series", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("job", Text),
    Column("audit", Text),  # The latest audit of a dataset that joined it.
    Column("figures", Json),
    # The figures without the labels, and the digest of the rows. An old period gets them when they are first needed.
    Column("job_figures", Json),
    Column("rows_digest", Text),
    # The ids of the jobs that had these rows, whose audits all count, and of the other audits that count.
    Column("label_sources", Json, nullable=False, server_default="[]"),
)

alerts = owned_table(
    "alerts",
    "alert",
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


class References(NamedTuple):
    """The objects that a table's rows need. Those must exist when a row is added, and cannot be deleted before it."""

    targets: dict[str, Table]  # By the column that holds an id, or a list of ids.
    refusal: str  # It ends a sentence such as "The dataset …". The braces stand for the rows that are in the way.
    applies_while: ColumnElement[bool] = true()
    shown_by: str = "id"
    most_shown: int = 3


# A deletion is refused for the first of these that is in its way.
REFERENCES = {
    names: References(
        {"model_id": models}, "is served as {}. Move or delete the name first.", shown_by="name", most_shown=8
    ),
    streams: References({"model_id": models}, "serves stream {}. Delete that first."),
    jobs: References(
        {
            "source": datasets,
            "sources": datasets,
            "dataset": datasets,
            "target": datasets,
            "target_labeled": datasets,
            "model": models,
            "audit": audits,
            "classifier": classifiers,
        },
        "is needed by job {}. Wait for it, or cancel it.",
        applies_while=jobs.c.state.in_(LIVE_STATES),
    ),
    # An audit's labels are people's work, and they mean nothing without their rows.
    audits: References({"job": jobs, "target": datasets}, "is needed by audit {}. Delete that first."),
}
