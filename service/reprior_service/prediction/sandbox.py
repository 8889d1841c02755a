"""An imported model may come from anyone, so it is opened and run in a process with limits on memory and time."""

import os
import threading
import time
import weakref
from pathlib import Path

from pydantic_core import PydanticSerializationError

from reprior.artifact.manifest import Manifest
from reprior.artifact.reference import Reference
from reprior.core.children import ChildProcess
from reprior.core.classifiers import ClassifierDescription, ClassifierOptions
from reprior.core.errors import InvalidInputError, TooLargeError, UnavailableError
from reprior.core.settings import Settings
from reprior_service.prediction.confined import Call, Reply, Start, nested_too_deeply
from reprior_service.prediction.packing import packed, unpacked
from reprior_service.prediction.queries import Answer, Query, Revision, ScoredRows

# The process gets only these variables, so it sees no key, URL or cloud credential.
INHERITED_VARIABLES = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "TMPDIR", "OMP_NUM_THREADS", "SYSTEMROOT")


class Sandbox:
    """A LoadedModel in a process of its own, for one thread at a time. The process ends with this object."""

    def __init__(self, artifact: Path, settings: Settings, classifier: ClassifierOptions | None = None) -> None:
        self._settings = settings
        environment = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        environment["OPENBLAS_NUM_THREADS"] = "1"  # Each BLAS thread reserves memory that counts towards the limit.
        self._child = ChildProcess("reprior_service.prediction.confined", environment)
        self.close = weakref.finalize(self, self._child.close)
        limits = {name: value for name, value in settings if name.startswith("max_")}
        try:
            self._wait_for_imports()
            self.opened = self._exchange(Start(artifact=artifact.absolute(), limits=limits, classifier=classifier))
        except BaseException:
            self.close()
            raise

    @property
    def manifest(self) -> Manifest:
        assert self.opened.manifest
        return self.opened.manifest

    @property
    def is_alive(self) -> bool:
        return self._child.exit_status is None

    def predict(self, queries: list[Query]) -> list[Answer]:
        return self._exchange(Call(predict=queries)).answers

    def score(self, query: Query) -> ScoredRows:
        scored = self._exchange(Call(score=query)).scored
        assert scored
        return scored

    def reference(self) -> Reference:
        content = self._exchange(Call()).reference or b""
        return Reference.from_bytes(content, len(self.manifest.classes))

    def revise(self, revision: Revision) -> Manifest:
        manifest = self._exchange(Call(revise=revision)).manifest
        assert manifest
        return manifest

    def _wait_for_imports(self) -> None:
        """The time limit is for the model, so it does not count the start of the process."""
        try:
            self._child.receive()
        except EOFError:
            raise UnavailableError("no_model_process", "The model's process did not start. The log says why.") from None

    def _exchange(self, request: Start | Call) -> Reply:
        """Send the request, and return its reply. The process is killed if that takes too long."""
        try:
            message = packed(request)
        except PydanticSerializationError as error:
            raise nested_too_deeply() from error
        seconds = self._settings.max_predict_seconds
        deadline = time.monotonic() + seconds
        timer = threading.Timer(seconds, self._child.kill)
        timer.start()
        try:
            self._child.send(message)
            # A true reply was in the child's memory, so a longer one is not read to its end.
            data = self._child.receive(max_bytes=self._settings.max_model_memory_bytes)
        except EOFError:
            self.close()
            raise self._why_it_ended(timed_out=time.monotonic() >= deadline) from None
        finally:
            timer.cancel()
        reply = unpacked(data, Reply)
        if reply.refusal:
            error_type = TooLargeError if reply.too_large else InvalidInputError
            raise error_type(reply.refusal.code, reply.refusal.message)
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
    """Check and try an uploaded graph, and rewrite its file in the form that a job needs."""
    sandbox = Sandbox(graph, settings, options)
    sandbox.close()
    assert sandbox.opened.classifier
    return sandbox.opened.classifier
