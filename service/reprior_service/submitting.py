"""Check a job against what is stored, and queue it."""

from collections.abc import Sequence

from reprior.core.errors import InvalidInputError
from reprior.core.options import JobOptions
from reprior.core.ordered import Labels
from reprior.io.joining import joined_summary
from reprior.io.splitting import period_rows, split_summary
from reprior.pipeline.checks import check_audit, check_job, check_one_dataset, check_one_source
from reprior.store import JobRecord, Order, Store
from reprior.store.datasets import by_domain, opened
from reprior.store.webhooks import require_allowed
from reprior_service.problems import invalid_request


class JobRequest(JobOptions, Order, frozen=True, extra="forbid"):
    pass


def submit(store: Store, workspace: str, order: JobRequest, idempotency_key: str | None) -> JobRecord:
    if earlier := store.jobs.repeated(workspace, order, order, idempotency_key):
        return earlier
    if (order.series is None) != (order.period is None):
        raise invalid_request("`series` and `period` go together: a series' name, and this job's place in it.")
    if (order.date_column or order.every) and not (order.date_column and order.every and order.period and order.target):
        raise invalid_request("`date_column` and `every` go together, with a `target` and a `period`.")
    return store.jobs.create(workspace, order, order, idempotency_key, *_checked(store, workspace, order))


def submit_periods(store: Store, workspace: str, order: JobRequest, series: str) -> Sequence[JobRecord]:
    """A job for each day, week or month of the target."""
    if not (order.target and order.date_column and order.every) or order.period or order.audit:
        raise invalid_request(
            "Give a `target`, its `date_column`, and `every`: day, week or month. Give no `period` or `audit`."
        )
    if order.series not in (None, series):
        raise invalid_request("The series is the one in the URL. Leave `series` out.")
    order = order.model_copy(update={"series": series})
    model_id, labels = _checked(store, workspace, order)
    with opened(store.blobs, store.datasets.get(workspace, str(order.target)), None, store.settings) as target:
        periods = period_rows(target, str(order.date_column), order.every or "month")
    orders = [
        order.model_copy(update={"period": period, "name": order.name and f"{order.name[:180]} {period}"})
        for period in periods
    ]
    return store.jobs.create_all(workspace, orders, order, model_id, labels)


def _checked(store: Store, workspace: str, order: JobRequest) -> tuple[str | None, Labels]:
    """The id of the job's model, if it is from one, and the job's labels."""
    source, target, labeled = (
        None if name is None else store.datasets.get(workspace, name).summary
        for name in (order.source, order.target, order.target_labeled)
    )
    if order.sources:
        check_one_source(source)
        parts = by_domain([store.datasets.get(workspace, name) for name in order.sources])
        source = joined_summary({name: record.summary for name, record in parts.items()})
    if order.dataset is not None:
        check_one_dataset(source, target, order.model)
        source, target = split_summary(store.datasets.get(workspace, order.dataset).summary)
    model = None if order.model is None else store.models.resolve(workspace, order.model)
    classifier = None if order.classifier is None else store.classifiers.get(workspace, order.classifier).description
    labels = check_job(source, target, labeled, order, store.settings, model.manifest if model else None, classifier)
    if order.audit is not None:
        audit = store.audits.get(workspace, order.audit)
        check_audit(audit.state, target is not None, labeled is not None, order)
        if audit.target != order.target_dataset:
            raise InvalidInputError(
                "wrong_target", f"The audit is of the dataset {audit.target}. Give that as `target`."
            )
    if order.webhook is not None:
        require_allowed(order.webhook, store.settings)
    if order.series is not None and (target is None or not order.estimates_prior):
        raise invalid_request("A job in a series needs a target, and a method that estimates its proportions.")
    return model.id if model else None, labels
