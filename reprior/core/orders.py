"""What a job asks of the service, beside its options."""

from pydantic import Field

from reprior.core.naming import Naming
from reprior.core.series import Every, Key


class Order(Naming, frozen=True):
    """What a job asks of the service, beside its options."""

    source: str | None = Field(None, description="The id of a dataset with labels.")
    sources: list[str] | None = Field(
        None,
        min_length=1,
        max_length=500,
        description="Several such ids in place of `source`, one for each site or period. Each is a domain. They need "
        "the same feature columns, in any order or format. Each is named by its upload's `name`, or by its id if two "
        "names are alike.",
    )
    dataset: str | None = Field(
        None,
        description="One dataset in place of `source` and `target`. Its labelled rows are the source, and the others "
        "are the target.",
    )
    classifier: str | None = Field(
        None, description="The id of your own classifier. The source must then be rows that it was not trained on."
    )
    model: str | None = Field(
        None, description="A model's id or name in place of `source`, to estimate again with no training."
    )
    target: str | None = Field(None, description="The id of the dataset to adapt to. Its labels only score the result.")
    target_labeled: str | None = Field(None, description="The id of a few labelled target rows to learn from.")
    audit: str | None = Field(None, description="The id of an audit of the target, whose labels the job learns from.")
    series: Key | None = Field(None, description="The name of a series, which this job joins when it succeeds.")
    period: Key | None = Field(
        None, description="The job's place in its series, such as 2026-03. Periods sort by their dates and numbers."
    )
    replace: bool = Field(
        False,
        description="Take a period's place even if that drops its labels, and in a split even if it exists. A target "
        "with the same rows, in the same order, always keeps the period's labels.",
    )
    date_column: str | None = Field(
        None, description="The column with each row's date. The job then takes only the target's rows of its `period`."
    )
    every: Every | None = Field(None, description="With `date_column`: how long a period is.")
    webhook: str | None = Field(None, max_length=2000, description="An allowed URL that is called when the job ends.")

    @property
    def dataset_ids(self) -> list[str]:
        named = [self.source, *(self.sources or ()), self.dataset, self.target, self.target_labeled]
        return [name for name in named if name is not None]

    @property
    def target_dataset(self) -> str | None:
        """The upload that holds the target's rows."""
        return self.target or self.dataset
