"""One job in this process."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from reprior.artifact.model import Model
from reprior.core.errors import InvalidInputError, describe_validation
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.reading import read_dataset
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.running import run_job


def adapt(
    source: Any,
    target: Any = None,
    *,
    labels: Any = None,
    target_labels: Any = None,
    target_labeled: Any = None,
    metadata: Any = None,
    target_metadata: Any = None,
    progress: Callable[[str, float], None] | None = None,
    settings: Settings | None = None,
    **fields: Any,
) -> Adaptation:
    """Adapt to the target's class proportions, or with no target to a known `target_prior`.

    Each dataset is a path, an array, a data frame, or a pair of rows and labels. A `Model` as the source is estimated
    again, with no training. `labels` are the source's, where its rows do not hold them. `target_labels` only score the
    result. `metadata` and `target_metadata` go with archives of pictures. `fields` are a job's options, such as
    `method`, and upload fields, such as `label_column`: the source's, or with a `Model` the target's.
    `progress` is called with a stage and the share that is done.
    """
    settings = settings or Settings()
    try:
        reading = ReadOptions(**{name: fields.pop(name) for name in ReadOptions.model_fields.keys() & fields.keys()})
        options = JobOptions(**fields)
    except ValidationError as error:
        raise InvalidInputError("invalid_options", describe_validation(error.errors())) from error
    model = source if isinstance(source, Model) else None

    def read_target(rows: Any, labels: Any = None, metadata: Any = None) -> Dataset | None:
        if rows is None:
            return None
        own, inherited = (reading, model.manifest.read_options) if model else (None, reading)
        return read_dataset(_paired(rows, labels), own, source=inherited, settings=settings, metadata=metadata)

    return run_job(
        None if model else read_dataset(_paired(source, labels), reading, settings=settings, metadata=metadata),
        read_target(target, target_labels, target_metadata),
        options,
        settings,
        model=model,
        target_labeled=read_target(target_labeled),
        progress=progress,
    )


def _paired(rows: Any, labels: Any) -> Any:
    return rows if labels is None else (rows, labels)
