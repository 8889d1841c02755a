"""Where each file is kept. Keys are made of ids, and never of users' text.

The first part of an object's key is one of its collection's `file_folders`, and the second is its id.
"""

from reprior.io.stored_cells import CELLS_VERSION
from reprior.store.records import Output

INSTALLATION = "installation"


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def upload(dataset_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/upload"


def cells(dataset_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/cells-{CELLS_VERSION}"


def metadata(dataset_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/metadata"


def dataset_cache(dataset_id: str, source_id: str) -> str:
    """A dataset is prepared as its job's source or model says, so what derives from it is kept under that id."""
    return f"{dataset_folder(dataset_id)}/cache/{source_id}"


def attempt_folder(job_id: str, attempt: int) -> str:
    return f"jobs/{job_id}/{attempt}"


def output(job_id: str, attempt: int, name: Output) -> str:
    return f"{attempt_folder(job_id, attempt)}/{name}.parquet"


def checkpoint_folder(job_id: str) -> str:
    return f"checkpoints/{job_id}"


def checkpoint(job_id: str, attempt: int, name: str) -> str:
    return f"{checkpoint_folder(job_id)}/{attempt}/{name}"


def classifier_graph(classifier_id: str) -> str:
    return f"classifiers/{classifier_id}/graph.onnx"


def model_folder(model_id: str) -> str:
    return f"models/{model_id}"


def artifact(model_id: str) -> str:
    return f"{model_folder(model_id)}/artifact.zip"
