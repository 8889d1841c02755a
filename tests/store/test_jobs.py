"""A job is never lost, and only one attempt commits."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from reprior.core.errors import ConflictError, NotFoundError, QueueFullError
from reprior.core.orders import Order
from tests.store.working import FAILURE, expire_leases, import_model, publish
from tests.support.jobs import QUICK, WORKSPACE, submit, upload


def at_once(call, times):
    """Each call's value, or its error."""
    with ThreadPoolExecutor(times) as pool:
        return [future.exception() or future.result() for future in [pool.submit(call, n) for n in range(times)]]


def test_racing_workers_claim_each_job_once(store):
    queued = [submit(store).id for _ in range(4)]
    named = [claim.job.id for claim in at_once(lambda n: store.attempts.claim(f"w{n}", queued[3]), 6) if claim]
    oldest = [claim.job.id for claim in at_once(lambda n: store.attempts.claim(f"w{n}"), 6) if claim]
    assert (named, sorted(oldest)) == (queued[3:], queued[:3])


def test_a_late_attempt_changes_nothing_and_the_next_finds_its_stages(store):
    job = submit(store)
    late = store.attempts.claim("w1").job
    assert store.attempts.renew(late, "fitting", 0.5, {"fold-0": 1})
    assert store.attempts.requeue_expired() == []
    assert expire_leases(store) == [job.id]
    claim = store.attempts.claim("w2")
    attempts = store.attempts
    assert (claim.job.attempt, claim.checkpoints) == (2, {"fold-0": 1})
    assert not any([attempts.renew(late, "x", 1, {}), attempts.fail(late, FAILURE), attempts.hand_back(late)])
    assert not any([attempts.lose(late, FAILURE), publish(store, late)])

    assert publish(store, claim.job) and publish(store, claim.job)  # As after an answer that was lost.
    job = store.jobs.get(WORKSPACE, job.id)
    assert store.jobs.output_parquet(job, "weights") == b"weights 2"
    assert [(model.id, model.imported) for model in store.models.list(WORKSPACE).items] == [
        (job.result.model_id, False)
    ]
    assert [(time.stage, time.runs, time.seconds) for time in store.jobs.stage_times()] == [("reading", 1, 2)]


def test_a_result_cannot_undo_a_cancel(store):
    job = submit(store)
    running = store.attempts.claim("w").job
    store.jobs.cancel(WORKSPACE, job.id)
    assert not publish(store, running)
    assert (store.jobs.get(WORKSPACE, job.id).state, store.models.list(WORKSPACE).items) == ("cancelled", [])


def test_lost_attempts_reach_the_cap_and_handed_back_ones_do_not_count(open_store):
    store = open_store(max_attempts=2)
    job = submit(store)
    for _ in range(3):
        assert store.attempts.hand_back(store.attempts.claim("w").job)
    for state in ("queued", "failed"):
        store.attempts.claim("w")
        expire_leases(store)
        assert store.jobs.get(WORKSPACE, job.id).state == state
    assert store.jobs.get(WORKSPACE, job.id).error.code == "worker_lost"


def test_only_a_job_that_has_waited_is_sent_again(store):
    job = submit(store)
    assert store.attempts.resend_stale(1000) is None
    assert store.attempts.resend_stale(-1) == job.id


def test_racing_requests_respect_the_key_and_the_queues_limit(open_store):
    store = open_store(max_queued_jobs=3)
    dataset = upload(store).id
    order = Order(source=dataset, target=dataset)
    assert len({job.id for job in at_once(lambda _: store.jobs.create(WORKSPACE, order, QUICK, "key"), 6)}) == 1
    answers = at_once(lambda _: store.jobs.create(WORKSPACE, order, QUICK), 6)
    assert sum(isinstance(answer, QueueFullError) for answer in answers) == 4
    assert store.jobs.counts()["queued"] == 3
    assert submit(store, workspace="other")


def test_a_jobs_inputs_are_its_workspaces_and_stay_while_it_needs_them(store, tmp_path):
    model = import_model(store, WORKSPACE, tmp_path).id
    target = upload(store).id
    for order in (Order(model=model), Order(target=target), Order(model="\0"), Order(source="\0")):
        with pytest.raises(NotFoundError):
            store.jobs.create("other", order, QUICK)
    store.jobs.create(WORKSPACE, Order(model=model, target=target), QUICK)
    inputs = [(store.models, model), (store.datasets, target)]
    for collection, name in inputs:
        with pytest.raises(ConflictError, match="needed by job"):
            collection.delete(WORKSPACE, name)

    assert publish(store, store.attempts.claim("w").job)
    for collection, name in inputs:
        collection.delete(WORKSPACE, name)
    [derived] = store.models.list(WORKSPACE).items
    assert derived.imported, "It holds the imported graph, so it is no more trusted."


def test_one_worker_at_a_time_calls_a_webhook(store):
    job = store.jobs.cancel(WORKSPACE, submit(store, webhook="https://a.test/").id)
    [claimed] = filter(None, at_once(lambda _: store.webhooks.claim(), 6))
    assert (claimed.id, store.webhooks.record(claimed, delivered=True)) == (job.id, "delivered")


def test_workspaces_take_turns(store):
    for workspace in "aaabbc":
        submit(store, workspace=workspace)
    assert "".join(store.attempts.claim("worker").job.workspace for _ in range(6)) == "abcaba"
