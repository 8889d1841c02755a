"""Prometheus metrics. Anyone who reaches the port may read them, but only a workspace's key shows its own objects."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from reprior.core.errors import UnavailableError
from reprior.store import Store
from reprior.store.alerts import firing_counts

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


# They bound the labels: the newest streams, the classes of each, and the series and streams with alerts.
MOST_STREAMS = 50
MOST_CLASSES = 20
MOST_OWNERS = 200
LONGEST_LABEL = 100


class Metrics:
    def __init__(self, store: Store) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "reprior_requests", "Answered requests.", ["method", "route", "status"], registry=registry
        )
        self.prediction_seconds = Histogram(
            "reprior_prediction_seconds",
            "From a whole request to its answer, with any wait for the model to load.",
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        registry.register(StoreCollector(store))
        ProcessCollector(registry=registry)


class StoreCollector(Collector):
    """Read from the database at each scrape, so every replica gives the same figures and workers need no port."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("reprior_database_up", "Whether the database answered this scrape.")
        try:
            families = list(self._read())
        except UnavailableError:
            families = []
        up.add_metric([], int(bool(families)))
        yield from (up, *families)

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
            ruled = {rule.class_name for rule in stream.rules.rules} if stream.rules else set()
            pairs = sorted(
                zip(stream.classes, stream.progress.prior, strict=True), key=lambda p: (p[0] not in ruled, -p[1])
            )
            for name, share in {name[:LONGEST_LABEL]: share for name, share in pairs[:MOST_CLASSES]}.items():
                shares.add_metric([stream.id, name], share)
        firing = GaugeMetricFamily("reprior_alerts_firing", "Alerts that have not cleared.", labels=["kind", "name"])
        for kind, owner, count in counts[:MOST_OWNERS]:
            firing.add_metric([kind, owner], count)
        is_cut = (
            streams.next_cursor
            or len(counts) > MOST_OWNERS
            or any(len(s.classes) > MOST_CLASSES for s in streams.items)
        )
        yield from (shares, firing, GaugeMetricFamily("reprior_labels_cut", "Whether some are left out.", bool(is_cut)))
