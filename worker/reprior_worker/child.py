"""The worker's handle on the process that runs its jobs."""

import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, cast

from reprior_worker.messages import MESSAGE, Assignment, Message, Ready


class Child:
    def __init__(self) -> None:
        self.device: str | None = None  # Known once the child is ready.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "reprior_worker.job_process"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._reports: queue.Queue[Message | None] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def status(self) -> int | None:
        """None while it lives; negative for a signal."""
        return self._process.poll()

    def assign(self, assignment: Assignment) -> None:
        with suppress(BrokenPipeError):  # `receive` reports the death.
            self._input.write(assignment.model_dump_json(exclude_unset=True).encode() + b"\n")
            self._input.flush()

    def receive(self, seconds: float) -> Message | None:
        """None if nothing came in time. Raises EOFError when the child has ended."""
        try:
            report = self._reports.get(timeout=seconds)
        except queue.Empty:
            return None
        if report is None:
            raise EOFError
        return report

    def kill(self, after_seconds: float = 0) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(after_seconds)
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._input.close()

    def _read(self) -> None:
        try:
            with cast(IO[bytes], self._process.stdout) as lines:
                for line in lines:
                    if not line.endswith(b"\n"):  # It was killed in mid-sentence.
                        break
                    report = MESSAGE.validate_json(line)
                    if isinstance(report, Ready):
                        self.device = report.device
                    else:
                        self._reports.put(report)
        finally:
            self._reports.put(None)
