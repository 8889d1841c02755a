"""Run a job as a worker does, but in the test's own process, which saves the seconds that a worker takes to start."""

import threading
from collections import deque

from reprior_worker.execution import execute
from reprior_worker.supervision import Supervision
from tests.support.waiting import wait_until


class InlineChild:
    """It runs the whole job when that is assigned, and keeps the reports for later."""

    def __init__(self, store):
        self._store = store
        self._reports = deque()

    def assign(self, assignment):
        outcome = execute(assignment, self._store.blobs, self._store.settings, self._reports.append)
        self._reports.append(outcome)

    def next_report(self, seconds):
        return self._reports.popleft()

    def kill(self):
        pass


def run_next_job(store):
    """Wait for a job to be queued, and run it."""
    claim = wait_until(lambda: store.attempts.claim("in-process"), "a job")
    Supervision(store, claim, InlineChild(store), threading.Event()).run()
