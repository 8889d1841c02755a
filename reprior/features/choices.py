"""Which columns a job learns from, and with which pretrained encoder. Both follow from how the source was read."""

from dataclasses import replace

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.columns import FEATURE_TYPES, IGNORED_BY_USER, Column, with_vector_entries
from reprior.io.dataset import Dataset, Summary
from reprior.io.table import name_key

# A column that the target's upload gives one of these types is no feature, whatever the source's upload said.
NEVER_FEATURES = ("weight", "judge", "prediction", "rater")


def feature_columns(source: Summary, options: JobOptions) -> list[Column]:
    """The column `by` is none of them: a model that knew a row's segment would learn the source's priors by it."""
    by = name_key(options.by) if options.by else None
    columns = [
        column for column in source.columns or () if column.type in FEATURE_TYPES and name_key(column.name) != by
    ]
    return [column for column in with_vector_entries(columns) if column.type != "vector"]


def without_roles_of(target: Dataset, source: Dataset) -> Dataset:
    """The source, with those of its columns ignored that are weights, judges, predictions or raters in the target."""
    taken = {name_key(name) for name, column in target.roles.items() if column.type in NEVER_FEATURES}
    columns = source.summary.columns or []
    ignored = {
        column.name: Column(name=column.name, type="ignored", reason=IGNORED_BY_USER)
        for column in columns
        if name_key(column.name) in taken and column.name not in source.roles
    }
    if not ignored:
        return source
    rest = replace(source, roles=source.roles | ignored)
    rest.summary = source.summary.model_copy(update={"columns": [ignored.get(each.name, each) for each in columns]})
    return rest


def encoder_for(source: Summary, options: JobOptions, settings: Settings) -> str | None:
    """The pretrained encoder that the job will use, if any."""
    learner = options.learner
    has_pictures = is_pictures(source.shape)
    has_text = any(column.type == "text" for column in feature_columns(source, options))
    is_requested = learner.name == "pretrained" or learner.encoder is not None
    if is_requested and not (has_pictures or has_text):
        raise InvalidInputError(
            "learner_mismatch", "An encoder needs pictures or a text column. Use the learner `auto`."
        )
    is_default = learner.name == "auto" and (has_text or _are_photos(source.shape))
    if not (is_requested or is_default):
        return None
    allowed = settings.image_encoders if has_pictures else settings.text_encoders
    if learner.encoder and learner.encoder not in allowed:
        setting = "REPRIOR_IMAGE_ENCODERS" if has_pictures else "REPRIOR_TEXT_ENCODERS"
        raise InvalidInputError(
            "encoder_not_allowed",
            f"The encoder must be one of {quoted(allowed)}. The operator lists them in {setting}.",
        )
    return learner.encoder or allowed[0]


def _are_photos(shape: list[int] | None) -> bool:
    """Whether they are large enough, or colourful enough, to be like the pictures that an encoder was trained on."""
    if shape is None or not is_pictures(shape):
        return False
    height, width, channels = shape
    return max(height, width) > 64 or (channels > 1 and min(height, width) >= 24)


def is_pictures(shape: list[int] | None) -> bool:
    return len(shape or ()) == 3
