"""Labels that come while a job waits, and labels from before periods knew their rows."""

import pytest

from reprior.core.read_options import ReadOptions
from reprior.store.tables import periods
from tests.series.jobs import finish, submit
from tests.series.months import FEBRUARY, labels_of
from tests.service.samples import created
from tests.service.served import store_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def labelled(adapted):
    audit = adapted.audit(rows=len(FEBRUARY))
    audit.label(labels_of(audit.items))
    return audit.state


@pytest.mark.parametrize(
    ("rows", "replace", "joins", "audited"),
    [(FEBRUARY[1:], False, False, True), (FEBRUARY, False, True, True), (FEBRUARY[1:], True, True, False)],
    ids=["other rows", "same rows", "replace"],
)
def test_a_job_that_waited_drops_no_labels_unasked(api, adapted, labelled, rows, replace, joins, audited):
    store = store_of(api)
    created(submit(api, FEBRUARY))
    first = finish(store, adapted)
    created(submit(api, rows, replace=replace))
    store.audits.create("default", first.target, first.id, ReadOptions(), labelled)
    second = finish(store, adapted)
    (period,) = store.series.get("default", "s").periods
    assert (period.job, period.audited) == (second.id if joins else first.id, audited)
    assert ("period_kept" in [warning.code for warning in second.result.warnings]) != joins


def test_an_old_period_knows_its_rows_by_its_audit(api, adapted, labelled):
    store = store_of(api)
    created(submit(api, FEBRUARY))
    first = finish(store, adapted)
    store.audits.create("default", first.target, first.id, ReadOptions(), labelled)
    store.database.run(periods.update().values(rows_digest=None, job_figures=None))
    refusal = submit(api, FEBRUARY[1:])
    assert (refusal.status_code, refusal.json()["code"]) == (409, "period_has_labels")
    created(submit(api, FEBRUARY))
    second = finish(store, adapted)
    (period,) = store.series.get("default", "s").periods
    assert (period.job, period.target_prior_interval["fraud"]) == (second.id, (0.2, 0.2))
