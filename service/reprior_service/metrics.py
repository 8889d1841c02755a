"""Prometheus metrics. Anyone who reaches the port may read them, so no label names a workspace or an object."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from reprior.core.errors import UnavailableError
from reprior.store import Store

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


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
