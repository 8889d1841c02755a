"""An imported model may come from anyone, so it is opened and run in a process with limits on memory and time."""

import contextlib
import os
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from reprior.artifact.manifest import Manifest
from reprior.artifact.reference import Reference
from reprior.core.classifiers import ClassifierDescription, ClassifierOptions
from reprior.core.errors import InvalidInputError, TooLargeError, UnavailableError
from reprior.core.settings import Settings
from reprior_service.prediction.confined import Call, Reply, Start, too_deep
from reprior_service.prediction.queries import Answer, Query, Revision, ScoredRows

# The process sees no key, URL or cloud credential in its environment.
INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "TMPDIR", "OMP_NUM_THREADS", "SYSTEMROOT")


class Sandbox:
    """A LoadedModel in a process of its own, for one thread at a time. The process ends with this object."""

    def __init__(self, artifact: Path, settings: Settings, classifier: ClassifierOptions | None = None) -> None:
        self._settings = settings
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "reprior_service.prediction.confined"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Each BLAS thread reserves memory that would count towards the limit.
            env={name: os.environ[name] for name in INHERITED if name in os.environ} | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self.close = weakref.finalize(self, _end, self._process)
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        limits = {name: value for name, value in settings if name.startswith("max_")}
        try:
            if not self._replies.readline():
                raise UnavailableError("no_model_process", "The model's process did not start. The log says why.")
            self.opened = self._ask(Start(artifact=artifact.absolute(), limits=limits, classifier=classifier))
        except BaseException:
            self.close()
            raise

    @property
    def manifest(self) -> Manifest:
        assert self.opened.manifest
        return self.opened.manifest

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def predict(self, queries: list[Query]) -> list[Answer]:
        return self._ask(Call(predict=queries)).answers

    def score(self, query: Query) -> ScoredRows:
        scored = self._ask(Call(score=query)).scored
        assert scored
        return scored

    def reference(self) -> Reference:
        return Reference.from_bytes(self._ask(Call()).reference or b"", len(self.manifest.classes))

    def revise(self, revision: Revision) -> Manifest:
        manifest = self._ask(Call(revise=revision)).manifest
        assert manifest
        return manifest

    def _ask(self, request: BaseModel) -> Reply:
        try:
            message = request.model_dump_json().encode() + b"\n"
            seconds = self._settings.max_predict_seconds
        except PydanticSerializationError as error:
            raise too_deep() from error
        started = time.monotonic()
        timer = threading.Timer(seconds, self._process.kill)
        timer.start()
        try:
            self._requests.write(message)
            self._requests.flush()
            line = self._replies.readline()
        except BrokenPipeError:
            line = b""
        finally:
            timer.cancel()
        if not line.endswith(b"\n"):
            self.close()
            raise self._why_it_ended(time.monotonic() - started >= seconds)
        reply = Reply.model_validate_json(line)
        if reply.refusal:
            raise (TooLargeError if reply.too_large else InvalidInputError)(reply.refusal.code, reply.refusal.message)
        return reply

    def _why_it_ended(self, timed_out: bool) -> InvalidInputError:
        if timed_out:
            return InvalidInputError(
                "model_timeout",
                f"The imported model took more than {self._settings.max_predict_seconds:g} seconds. "
                "Send fewer rows, or raise REPRIOR_MAX_PREDICT_SECONDS.",
            )
        return InvalidInputError(
            "model_failed",
            f"The imported model crashed, or needs more than {self._settings.max_model_memory_bytes:,} bytes. "
            "Check the file, send fewer rows, or raise REPRIOR_MAX_MODEL_MEMORY_BYTES.",
        )


def import_classifier(graph: Path, options: ClassifierOptions, settings: Settings) -> ClassifierDescription:
    """Screen and try an uploaded graph, and leave it at its path as a job needs it."""
    sandbox = Sandbox(graph, settings, options)
    sandbox.close()
    assert sandbox.opened.classifier
    return sandbox.opened.classifier


def _end(process: subprocess.Popen[bytes]) -> None:
    # Leaving the block closes the pipes and collects the exit status.
    with contextlib.suppress(BrokenPipeError), process:
        process.kill()
