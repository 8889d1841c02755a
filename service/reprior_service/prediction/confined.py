"""The process that runs one imported model for a `Sandbox`. It gets a Start and then Calls, and replies to each."""

import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from reprior.artifact.foreign import import_graph
from reprior.artifact.limits import forbid_core_dumps, memory_limit, time_limit
from reprior.artifact.manifest import Manifest
from reprior.artifact.model import load
from reprior.core.children import ParentProcess
from reprior.core.classifiers import ClassifierDescription, ClassifierOptions
from reprior.core.errors import InvalidInputError, Notice, TooLargeError
from reprior.core.settings import Settings
from reprior_service.prediction.loaded import LoadedModel
from reprior_service.prediction.packing import packed, unpacked
from reprior_service.prediction.queries import Answer, Query, Revision, ScoredRows

# The parent ends a model that takes too long. If the parent has been killed, this process ends itself this much later.
# The closed pipe does not suffice, because no thread can act on it while native code holds the interpreter's lock.
SPARE_SECONDS = 5


class Start(BaseModel):
    artifact: Path
    limits: dict[str, Any]  # These are the settings whose names begin with `max_`.
    # If this is set, the file is a classifier's graph, which is tried and rewritten. No Call follows.
    classifier: ClassifierOptions | None = None


class Call(BaseModel, ser_json_inf_nan="constants"):
    """The one field that is set names a method of `LoadedModel`, and holds its argument. None means `reference`."""

    predict: list[Query] | None = None
    score: Query | None = None
    revise: Revision | None = None


class Reply(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """What was asked for is in its own field, unless there is a `refusal`."""

    manifest: Manifest | None = None
    classifier: ClassifierDescription | None = None
    answers: list[Answer] = []
    scored: ScoredRows | None = None
    reference: bytes | None = None
    refusal: Notice | None = None
    too_large: bool = False  # Whether the refusal is a TooLargeError.


def nested_too_deeply() -> InvalidInputError:
    """pydantic neither writes nor reads JSON that is nested hundreds deep, so either end of the pipe may raise this."""
    return InvalidInputError("nested_column", "The instances are nested hundreds deep. Flatten them.")


def main() -> None:
    parent = ParentProcess()
    _send(parent, Reply())  # The imports are done, so the parent may start its clock.
    start = unpacked(parent.receive(), Start)
    settings = Settings(**start.limits)
    forbid_core_dumps()
    try:
        with memory_limit(settings.max_model_memory_bytes):
            _serve(parent, start, settings)
    except InvalidInputError as error:
        _send(parent, _refusal(error))
    except MemoryError:
        sys.exit("An imported model ran out of memory.")


def _serve(parent: ParentProcess, start: Start, settings: Settings) -> None:
    """Open the file, and then answer calls for as long as the parent lives. Raise if the file is refused."""
    seconds = settings.max_predict_seconds + SPARE_SECONDS
    with time_limit(seconds):
        if start.classifier:
            graph, description = import_graph(start.artifact.read_bytes(), start.classifier, None)
            start.artifact.write_bytes(graph)
            _send(parent, Reply(classifier=description))
            return
        model = load(start.artifact, settings)
        model.check()
    _send(parent, Reply(manifest=model.manifest))
    loaded = LoadedModel(model, settings)
    while True:
        message = parent.receive()
        try:
            with time_limit(seconds):
                reply = _reply_to(message, loaded)
        except InvalidInputError as error:
            reply = _refusal(error)
        _send(parent, reply)


def _reply_to(message: bytes, model: LoadedModel) -> Reply:
    try:
        call = unpacked(message, Call)
    except ValidationError as error:
        raise nested_too_deeply() from error
    if call.predict:
        return Reply(answers=model.predict(call.predict))
    if call.score:
        return Reply(scored=model.score(call.score))
    if call.revise:
        return Reply(manifest=model.revise(call.revise))
    return Reply(reference=model.reference().to_bytes())


def _refusal(error: InvalidInputError) -> Reply:
    # The message may quote a text that has a lone surrogate, which cannot be written as JSON.
    message = error.message.encode(errors="backslashreplace").decode()
    return Reply(refusal=Notice(code=error.code, message=message), too_large=isinstance(error, TooLargeError))


def _send(parent: ParentProcess, reply: Reply) -> None:
    parent.send(packed(reply))


if __name__ == "__main__":
    main()
