"""A pretrained model's files, from a folder or from the Hugging Face hub.

Loaders only ever get a local folder. Given a name, they retry for minutes, and may ask the hub to convert a model.
"""

import logging
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from reprior.core.errors import UnavailableError

log = logging.getLogger(__name__)
# A change on the hub must not change a result. Any other model is pinned as `name@commit`.
REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.codes")
WEIGHTS = "*.safetensors"
OTHER_RUNTIMES = ("onnx/", "openvino/", "coreml/")
ANSWER_SECONDS = 5


def model_folder(name: str, with_weights: bool = True) -> Path:
    """Raises UnavailableError, whose message is a cause to put after the model's name."""
    folder = Path(name) if Path(name).is_dir() else _from_hub(name, with_weights)
    if with_weights and not any(folder.glob(WEIGHTS)):
        raise _unavailable("it has no safetensors weights")
    return folder


def _from_hub(name: str, with_weights: bool) -> Path:
    import huggingface_hub as hub  # Slow to import, and seldom needed.

    repository, _, revision = name.partition("@")
    revision = revision or REVISIONS.get(repository, "main")
    try:
        # Unlike the downloads, this call is tried only once, so it soon shows whether the hub is in reach.
        info = hub.model_info(repository, revision=revision, timeout=ANSWER_SECONDS)
    except Exception as error:  # The hub's client raises many types.
        cached = None if _is_invalid_name(error) else _cached_folder(repository, revision, with_weights)
        if cached is None:
            raise _unavailable(_cause(error)) from error
        log.info("The hub does not give %s (%s), so its cached files are used.", name, type(error).__name__)
        return cached
    files = [file.rfilename for file in info.siblings or () if not file.rfilename.startswith(OTHER_RUNTIMES)]
    # The weights come last, so a cache that has them is whole.
    patterns = (*SMALL_FILES, WEIGHTS) if with_weights else SMALL_FILES
    wanted = [file for pattern in patterns for file in files if fnmatch(file, pattern)]
    try:
        # A cached file of a known commit needs no request.
        for file in wanted:
            hub.hf_hub_download(repository, file, revision=info.sha)
        folder = Path(hub.hf_hub_download(repository, "config.json", revision=info.sha)).parent
    except Exception as error:
        raise _unavailable(_cause(error)) from error
    _remember_branch(folder, revision)
    return folder


def _cached_folder(repository: str, revision: str, with_weights: bool) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(repository, "config.json", revision=revision)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    return None if with_weights and not any(folder.glob(WEIGHTS)) else folder


def _remember_branch(snapshot: Path, revision: str) -> None:
    """Notes the commit that a branch stands for, so that the cache answers to its name while the hub is away."""
    if revision == snapshot.name:
        return
    reference = snapshot.parents[1] / "refs" / revision
    with suppress(OSError):
        reference.parent.mkdir(parents=True, exist_ok=True)
        reference.write_text(snapshot.name)


def _is_invalid_name(error: Exception) -> bool:
    return type(error).__name__ == "HFValidationError"


def _cause(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404) or _is_invalid_name(error):
        return "there is no such folder, and the hub has no such model or revision, or wants an HF_TOKEN for it"
    if isinstance(error, OSError) and error.filename:
        return f"HF_HOME cannot hold it ({error.strerror})"
    return f"the model hub answers {status}" if status else "no model hub is in reach"


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError("model_unavailable", cause)
