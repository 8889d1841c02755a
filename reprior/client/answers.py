"""The service's answers, as the client reads them.

Each keeps the fields that it does not declare, such as those that a newer service adds. They are attributes too.
"""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from reprior.core import answers
from reprior.core.results import Result
from reprior.core.series import Alert, Period, Rule, SeriesFigures
from reprior.core.viewable import Viewable

if TYPE_CHECKING:
    import polars as pl


class DatasetInfo(answers.Dataset, extra="allow"):
    pass


class JobInfo(Viewable, answers.Job, extra="allow"):
    pass


class FinishedJob(JobInfo):
    result: Result


class SplitJobs(list[JobInfo]):
    """The jobs of a split. `skipped` names the periods that were left as they are."""

    def __init__(self, page: answers.SplitPage[JobInfo]) -> None:
        super().__init__(page.items)
        self.skipped = page.skipped


class AuditInfo(answers.Audit, extra="allow"):
    pass


class ClassifierInfo(answers.Classifier, extra="allow"):
    pass


class ModelInfo(answers.BriefModel, extra="allow"):
    manifest: dict[str, Any] = Field({})  # Empty in a brief list.


class NameInfo(answers.StableName, extra="allow", frozen=True):
    pass


class StreamInfo(answers.Stream, extra="allow"):
    pass


class SnapshotInfo(answers.Snapshot, extra="allow"):
    pass


class SeriesInfo(SeriesFigures, extra="allow"):
    """In a list, it has `period_count` and `firing_alerts` in place of its periods and alerts."""

    periods: list[Period] = Field([])
    rules: list[Rule] = Field([])
    alerts: list[Alert] = Field([])


class Predictions(answers.Predictions, extra="allow"):
    def to_frame(self) -> "pl.DataFrame":
        """`id`, `predicted_label` and `p_<class>`…, for a number `predicted_value`, and any `prediction_set`."""
        from reprior.io.export import predictions_frame  # The client starts without polars.

        return predictions_frame(self.ids, self.labels, self.classes, self.probabilities, self.sets, self.values)


class StreamPredictions(Predictions, answers.StreamPredictions):
    pass


class History(answers.History, extra="allow"):
    pass
