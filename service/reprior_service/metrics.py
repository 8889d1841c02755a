"""Prometheus metrics. Anyone who reaches the port may read them, but only a workspace's key shows its own objects."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from reprior.core.errors import UnavailableError
from reprior.store import Store
from reprior.store.alerts import firing_counts
from reprior.store.records import StreamRecord

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
# These bound the number of labels: of the newest streams, of each one's classes, and of the owners of alerts.
MOST_STREAMS = 50
MOST_CLASSES = 20
MOST_OWNERS = 200
LONGEST_LABEL = 100


class Metrics:
    def __init__(self, store: Store) -> None:
        self.registry = CollectorRegistry()
        self.requests = Counter(
            "reprior_requests", "Answered requests.", ["method", "route", "status"], registry=self.registry
        )
        self.prediction_seconds = Histogram(
            "reprior_prediction_seconds",
            "From a whole request to its answer, with any wait for the model to load.",
            buckets=LATENCY_BUCKETS,
            registry=self.registry,
        )
        self.registry.register(StoreCollector(store))
        ProcessCollector(registry=self.registry)


class StoreCollector(Collector):
    """Read from the database at each scrape, so every replica gives the same figures and workers need no port."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        try:
            families = list(self._read())
        except UnavailableError:
            families = []
        yield GaugeMetricFamily("reprior_database_up", "Whether the database answered this scrape.", bool(families))
        yield from families

    def _read(self) -> Iterator[Metric]:
        counts = self._store.jobs.counts()
        yield GaugeMetricFamily("reprior_queue_depth", "Jobs that wait for a worker.", counts["queued"])
        yield GaugeMetricFamily("reprior_workers", "Live workers.", len(self._store.workers.live()))
        jobs = GaugeMetricFamily("reprior_jobs", "Jobs by state.", labels=["state"])
        for state, count in counts.items():
            jobs.add_metric([state], count)
        stages = SummaryMetricFamily("reprior_stage_seconds", "Time in each stage of succeeded jobs.", labels=["stage"])
        for time in self._store.jobs.stage_times():
            stages.add_metric([time.stage], time.runs, time.seconds)
        yield from (jobs, stages)


class WorkspaceCollector(Collector):
    """The streams and alerts of one workspace."""

    def __init__(self, store: Store, workspace: str) -> None:
        self._store = store
        self._workspace = workspace

    def collect(self) -> Iterator[Metric]:
        try:
            streams = self._store.streams.list(self._workspace, MOST_STREAMS)
            counts = firing_counts(self._store.database, self._workspace, MOST_OWNERS + 1)
        except UnavailableError:  # `reprior_database_up` says so.
            return
        shares = GaugeMetricFamily(
            "reprior_stream_proportion", "A class's estimated share.", labels=["stream", "class"]
        )
        for stream in streams.items:
            for name, share in _shown_shares(stream).items():
                shares.add_metric([stream.id, name], share)
        yield shares
        firing = GaugeMetricFamily("reprior_alerts_firing", "Alerts that have not cleared.", labels=["kind", "name"])
        for count in counts[:MOST_OWNERS]:
            firing.add_metric([count.kind, count.owner], count.firing)
        yield firing
        has_more_classes = any(len(stream.classes) > MOST_CLASSES for stream in streams.items)
        is_cut = streams.next_cursor is not None or len(counts) > MOST_OWNERS or has_more_classes
        yield GaugeMetricFamily("reprior_labels_cut", "Whether some are left out.", is_cut)


def _shown_shares(stream: StreamRecord) -> dict[str, float]:
    """The classes that have a rule come first, and then the largest."""
    with_rule = {rule.class_name for rule in stream.rules.rules} if stream.rules else set()
    shares = dict(zip(stream.classes, stream.progress.prior, strict=True))
    ranked = sorted(shares, key=lambda name: (name not in with_rule, -shares[name]))
    return {name[:LONGEST_LABEL]: shares[name] for name in ranked[:MOST_CLASSES]}
