"""Check a job against what is stored, and queue it."""

from collections.abc import Sequence

from reprior.core.errors import InvalidInputError
from reprior.core.naming import MAX_NAME_LENGTH
from reprior.core.options import JobOptions
from reprior.core.ordered import Labels
from reprior.core.orders import Order
from reprior.io.dataset import Summary
from reprior.io.joining import joined_summary
from reprior.io.splitting import period_rows, split_summary
from reprior.pipeline.validation import check_audit, check_job, check_one_dataset, check_one_source
from reprior.series.rows import digest_of, digests_of
from reprior.store import JobRecord, Store
from reprior.store.datasets import by_domain, opened, target_of
from reprior.store.periods import PeriodKey
from reprior.store.webhooks import require_allowed
from reprior_service.problems import invalid_request

# A period's job is named after the request and the period, and the whole must still be a valid name.
ROOM_FOR_PERIOD = 20


class JobRequest(JobOptions, Order, frozen=True, extra="forbid"):
    pass


def submit(store: Store, workspace: str, order: JobRequest, idempotency_key: str | None) -> JobRecord:
    """A request is both the order and the options, so the store is given it for each."""
    if earlier := store.jobs.repeated(workspace, order, order, idempotency_key):
        return earlier
    if (order.series is None) != (order.period is None):
        raise invalid_request("`series` and `period` go together: a series' name, and this job's place in it.")
    selects_by_date = order.date_column or order.every
    if selects_by_date and not all([order.date_column, order.every, order.period, order.target]):
        raise invalid_request("`date_column` and `every` go together, with a `target` and a `period`.")
    model_id, labels = _check(store, workspace, order)
    digest = None
    if order.series is not None and order.period is not None:
        digest = _digest(store, workspace, order)
        fill_in_digest(store, PeriodKey(workspace, order.series, order.period))
    return store.jobs.create(workspace, order, order, idempotency_key, model_id, labels, digest)


def submit_periods(
    store: Store, workspace: str, order: JobRequest, series: str
) -> tuple[Sequence[JobRecord], Sequence[str]]:
    """Queue a job for each day, week or month of the target. Returns the jobs, and the periods that were skipped."""
    if not (order.target and order.date_column and order.every) or order.period or order.audit:
        raise invalid_request(
            "Give a `target`, its `date_column`, and `every`: day, week or month. Give no `period` or `audit`."
        )
    if order.series not in (None, series):
        raise invalid_request("The series is the one in the URL. Leave `series` out.")
    in_series = order.model_copy(update={"series": series})
    model_id, labels = _check(store, workspace, in_series)
    with opened(store.blobs, store.datasets.get(workspace, order.target), None, store.settings) as target:
        periods = period_rows(target, order.date_column, order.every)
        digests = digests_of(target, periods)
    if order.replace:
        for period in periods:
            fill_in_digest(store, PeriodKey(workspace, series, period))
    orders = {period: _for_period(in_series, period) for period in periods}
    return store.jobs.create_periods(workspace, orders, in_series, model_id, labels, digests)


def _digest(store: Store, workspace: str, order: Order) -> str:
    assert order.target_dataset is not None
    with opened(store.blobs, store.datasets.get(workspace, order.target_dataset), None, store.settings) as whole:
        return digest_of(target_of(order, whole))


def fill_in_digest(store: Store, key: PeriodKey) -> None:
    """An old period gets the digest of its rows when something is about to take its place."""
    if job := store.series.audited_job_without_digest(key):
        store.series.set_digest(key, _digest(store, key.workspace, job))


def _for_period(order: JobRequest, period: str) -> JobRequest:
    name = f"{order.name[: MAX_NAME_LENGTH - ROOM_FOR_PERIOD]} {period}" if order.name else order.name
    return order.model_copy(update={"period": period, "name": name})


def _check(store: Store, workspace: str, order: JobRequest) -> tuple[str | None, Labels]:
    """Refuse what can be known to be wrong. Return the id of the model that the job starts from, and its labels."""
    source = _summary(store, workspace, order.source)
    target = _summary(store, workspace, order.target)
    labeled = _summary(store, workspace, order.target_labeled)
    if order.sources:
        check_one_source(source)
        domains = by_domain([store.datasets.get(workspace, dataset_id) for dataset_id in order.sources])
        source = joined_summary({name: record.summary for name, record in domains.items()})
    if order.dataset is not None:
        check_one_dataset(source, target, order.model)
        source, target = split_summary(store.datasets.get(workspace, order.dataset).summary)
    model = None if order.model is None else store.models.get(workspace, order.model)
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
    model_id = model.id if model else None
    return model_id, labels


def _summary(store: Store, workspace: str, dataset_id: str | None) -> Summary | None:
    return None if dataset_id is None else store.datasets.get(workspace, dataset_id).summary
