"""The worker's handle on the process that runs its jobs."""

import queue
import threading
from contextlib import suppress

from reprior.core.children import ChildProcess
from reprior_worker.messages import REPORT, Assignment, Ready, Report

JOB_MODULE = "reprior_worker.job_process"
# A child that has closed its pipe gets this long to exit, so that its own status tells why it ended.
EXIT_SECONDS = 5


class JobChild(ChildProcess):
    """A thread collects the child's reports, so that the worker can wait for one and still keep the job's lease."""

    def __init__(self) -> None:
        super().__init__(JOB_MODULE)
        self.device: str | None = None  # It is None until the child is ready.
        self._reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()  # None marks the child's end.
        threading.Thread(target=self._collect_reports, daemon=True).start()

    def assign(self, assignment: Assignment) -> None:
        # Options that the user left out must still count as left out in the child.
        self.send(assignment.model_dump_json(exclude_unset=True))

    def next_report(self, seconds: float) -> Report | None:
        """Return None if no report comes in time. Raise EOFError once the child has ended."""
        try:
            report = self._reports.get(timeout=seconds)
        except queue.Empty:
            return None
        if report is None:
            raise EOFError
        return report

    def _collect_reports(self) -> None:
        try:
            with suppress(EOFError):
                while True:
                    report = REPORT.validate_json(self.receive())
                    if isinstance(report, Ready):
                        self.device = report.device
                    else:
                        self._reports.put(report)
        finally:
            self.close(EXIT_SECONDS)
            self._reports.put(None)
