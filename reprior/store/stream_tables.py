"""The tables of streams. A change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from reprior.store.tables import Json, metadata, named_table

streams = named_table(
    "streams",
    Column("rules", Json),
    Column("model_id", Text, nullable=False),
    Column("classes", Json, nullable=False),
    Column("options", Json, nullable=False),
    Column("snapshot_every", Integer, nullable=False),
    Column("warnings", Json, nullable=False),
    Column("paused", Boolean, nullable=False),
    # Counts the requests that left a trace. Unlike the step, it never goes back.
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

# Requests with an Idempotency-Key. The outlook that answered one answers its repeats. It is smaller than the answer.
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
