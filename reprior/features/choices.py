"""Which columns a job learns from, and with which pretrained encoder. Both follow from how the source was read."""

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.columns import FEATURE_TYPES, Column, with_parts
from reprior.io.dataset import Summary
from reprior.io.table import name_key


def feature_columns(source: Summary, options: JobOptions) -> list[Column]:
    """The column `by` is none of them: a model that knew a row's segment would learn the source's priors by it."""
    by = name_key(options.by) if options.by else None
    columns = [
        column for column in source.columns or () if column.type in FEATURE_TYPES and name_key(column.name) != by
    ]
    return [column for column in with_parts(columns) if column.type != "vector"]


def encoder_for(source: Summary, options: JobOptions, settings: Settings) -> str | None:
    """The pretrained encoder that the job will use, if any."""
    learner = options.learner
    pictures = is_pictures(source.shape)
    has_text = any(column.type == "text" for column in feature_columns(source, options))
    asked = learner.name == "pretrained" or learner.encoder is not None
    if asked and not (pictures or has_text):
        raise InvalidInputError(
            "learner_mismatch", "An encoder needs pictures or a text column. Use the learner `auto`."
        )
    height, width, channels = source.shape if source.shape and pictures else (0, 0, 0)
    photos = max(height, width) > 64 or (channels > 1 and min(height, width) >= 24)
    if not asked and not (learner.name == "auto" and (photos or has_text)):
        return None
    allowed = settings.image_encoders if pictures else settings.text_encoders
    if learner.encoder and learner.encoder not in allowed:
        raise InvalidInputError(
            "encoder_not_allowed",
            f"The encoder must be one of {quoted(allowed)}. "
            f"The operator lists them in REPRIOR_{'IMAGE' if pictures else 'TEXT'}_ENCODERS.",
        )
    return learner.encoder or allowed[0]


def is_pictures(shape: list[int] | None) -> bool:
    return len(shape or ()) == 3
