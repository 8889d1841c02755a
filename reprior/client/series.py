"""Jobs and audits in the order of their periods, and rules on them."""

from collections.abc import Mapping, Sequence
from typing import Any

from reprior.client.answers import JobInfo, SeriesInfo, SplitJobs
from reprior.client.collection import Collection, Id
from reprior.client.jobs import job_body
from reprior.core.answers import SplitPage
from reprior.core.keywords import takes_fields, without_nones
from reprior.core.options import JobOptions
from reprior.core.orders import Order
from reprior.core.series import Comparison, Every


class AllSeries(Collection[SeriesInfo]):
    def get(self, item: Id, width: float | None = None) -> SeriesInfo:
        """Get a series. Its `advice` says how many more labels would give intervals of this `width`."""
        return self._ask("GET", self._at(item), params=without_nones({"width": width}))

    @takes_fields(Order, JobOptions, code="invalid_request")
    def add_periods(self, series: Id, target: Id, date_column: str, every: Every = "month", **fields: Any) -> SplitJobs:
        """Queue a job for each day, week or month of an uploaded target.

        It takes the keywords of `jobs.submit`, such as the `model` to estimate with. `jobs.wait` follows each job.
        Without `replace`, the periods that exist are left as they are, and the list names them in its `skipped`.
        """
        body = job_body({"target": target, "date_column": date_column, "every": every, **fields})
        return SplitJobs(self._transport.ask(SplitPage[JobInfo], "POST", self._at(series, "/periods"), json=body))

    def compare(self, series: Id, period: str, other: str) -> Comparison:
        """One period less any other."""
        route = self._at_period(series, period, "/compare")
        return self._transport.ask(Comparison, "GET", route, params={"with": other})

    def delete_period(self, series: Id, period: str) -> None:
        """Its job and its audits stay."""
        self._transport.send("DELETE", self._at_period(series, period))

    def set_rules(
        self, series: Id, rules: Sequence[Mapping[str, Any]], webhook: str | None = None, *, revision: str | None = None
    ) -> SeriesInfo:
        """Such as `[{"class": "fraud", "above": 0.03}, {"verdict": "other_shift"}]`.

        With the `rules_revision` that you read as `revision`, a change made meanwhile raises ConflictError.
        """
        body = without_nones({"rules": rules, "webhook": webhook, "revision": revision})
        return self._ask("PUT", self._at(series, "/rules"), json=body, repeatable=True)

    def report(self, series: Id, width: float | None = None) -> str:
        """One self-contained HTML page."""
        return self._transport.send("GET", self._at(series, "/report"), params=without_nones({"width": width})).text

    def _at_period(self, series: Id, period: str, action: str = "") -> str:
        return Collection(self._transport, self._at(series, "/periods"), SeriesInfo)._at(period, action)
