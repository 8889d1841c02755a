"""The process that runs one imported model. Each line of JSON, a Start and then Calls, gets a Reply."""

import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from reprior.artifact.foreign import import_graph
from reprior.artifact.limits import end_process_in, memory_limit
from reprior.artifact.manifest import Manifest
from reprior.artifact.model import load
from reprior.core.classifiers import ClassifierDescription, ClassifierOptions
from reprior.core.errors import InvalidInputError, Notice, TooLargeError
from reprior.core.settings import Settings
from reprior_service.prediction.queries import Answer, LoadedModel, Query, Revision, ScoredRows


class Start(BaseModel):
    artifact: Path
    limits: dict[str, Any]
    # With these, the file is a classifier's graph. It is tried and rewritten, and the process ends.
    classifier: ClassifierOptions | None = None


class Call(BaseModel, ser_json_inf_nan="constants"):
    """A method of LoadedModel, with its argument. With none, it is `reference`."""

    predict: list[Query] | None = None
    score: Query | None = None
    revise: Revision | None = None


class Reply(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    manifest: Manifest | None = None
    classifier: ClassifierDescription | None = None
    answers: list[Answer] = []
    scored: ScoredRows | None = None
    reference: bytes | None = None
    refusal: Notice | None = None
    too_large: bool = False


def replies() -> Iterator[Reply]:
    yield Reply()  # The imports are done, so the parent may start its clock.
    start = Start.model_validate_json(sys.stdin.buffer.readline())
    settings = Settings(**start.limits)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with memory_limit(settings.max_model_memory_bytes):
        yield from _replies_to(start, settings)


def _replies_to(start: Start, settings: Settings) -> Iterator[Reply]:
    # The parent ends a slow model. The alarm does so when the parent has been killed.
    orphan_seconds = settings.max_predict_seconds + 5
    end_process_in(orphan_seconds)
    try:
        if start.classifier:
            graph, described = import_graph(start.artifact.read_bytes(), start.classifier, None)
            start.artifact.write_bytes(graph)
            yield Reply(classifier=described)
            return
        model = load(start.artifact, settings)
        model.check()
    except InvalidInputError as error:
        yield _refusal(error)
        return
    yield Reply(manifest=model.manifest)
    for line in sys.stdin.buffer:
        end_process_in(orphan_seconds)
        try:
            yield _reply(LoadedModel(model, settings), _read_call(line))
        except InvalidInputError as error:
            yield _refusal(error)


def too_deep() -> InvalidInputError:
    return InvalidInputError("nested_column", "The instances are nested hundreds deep. Flatten them.")


def _read_call(line: bytes) -> Call:
    try:
        return Call.model_validate_json(line)
    except ValidationError as error:
        raise too_deep() from error


def _reply(model: LoadedModel, call: Call) -> Reply:
    if call.predict:
        return Reply(answers=model.predict(call.predict))
    if call.score:
        return Reply(scored=model.score(call.score))
    if call.revise:
        return Reply(manifest=model.revise(call.revise))
    return Reply(reference=model.reference().to_bytes())


def _refusal(error: InvalidInputError) -> Reply:
    message = error.message.encode(errors="backslashreplace").decode()
    return Reply(refusal=Notice(code=error.code, message=message), too_large=isinstance(error, TooLargeError))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    # What a library prints must not end up among the replies.
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)
        try:
            for reply in replies():
                end_process_in(0)
                parent.write(reply.model_dump_json().encode() + b"\n")
                parent.flush()
        except MemoryError:
            sys.exit("An imported model ran out of memory.")


if __name__ == "__main__":
    main()
