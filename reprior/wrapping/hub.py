"""What a hub's classifier takes and gives, from its configuration alone."""

import json

from reprior.core.classifiers import ClassifierDescription, ClassifierOptions
from reprior.core.errors import InvalidInputError, UnavailableError, quoted
from reprior.core.settings import Settings
from reprior.io.hub import model_folder


def require_allowed_hub(name: str, settings: Settings) -> None:
    if name not in settings.classifiers:
        raise InvalidInputError(
            "classifier_not_allowed",
            f"{quoted([name])} is not among the hub's models that the operator lists in REPRIOR_CLASSIFIERS: "
            f"{quoted(settings.classifiers) or 'there are none'}.",
        )


def describe_hub(name: str, options: ClassifierOptions, settings: Settings) -> ClassifierDescription:
    require_allowed_hub(name, settings)
    if options.score_type or options.pixel_mean or options.pixel_std:
        raise InvalidInputError("invalid_options", "A hub's model has its own score_type, pixel_mean and pixel_std.")
    config = _configuration(name)
    takes = _input_kind(config)
    if takes is None or config.get("problem_type") in ("regression", "multi_label_classification"):
        raise InvalidInputError("bad_classifier", f"{name!r} does not give one class for a text or a picture.")
    output_names = _output_names(config)
    classes = options.classes or output_names
    outputs = _chosen_outputs(classes, output_names)
    fields = {"name": name, "hub": name, "takes": takes, "classes": classes, "outputs": outputs, "score_type": "logit"}
    return ClassifierDescription.model_validate(fields)


def unavailable(name: str, cause: str) -> UnavailableError:
    return UnavailableError(
        "classifier_unavailable",
        f"The classifier {name!r} cannot be loaded: {cause}. REPRIOR_CLASSIFIERS also takes a local folder.",
    )


def _input_kind(config: dict) -> str | None:
    architectures = "".join(config.get("architectures") or ())
    if "ForSequenceClassification" in architectures:
        return "text"
    is_from_timm = not architectures and "pretrained_cfg" in config
    return "pictures" if is_from_timm or "ForImageClassification" in architectures else None


def _output_names(config: dict) -> list[str]:
    if labels := config.get("id2label"):
        return [labels[key] for key in sorted(labels, key=int)]
    # timm has its own keys.
    return config.get("label_names") or [f"LABEL_{k}" for k in range(config.get("num_classes", 2))]


def _chosen_outputs(classes: list[str], output_names: list[str]) -> list[int]:
    """The position of each class's output. The classes either pick some of the outputs, or rename them all."""
    if len(set(classes)) == len(classes) >= 2:
        if set(classes) <= set(output_names):
            return [output_names.index(name) for name in classes]
        if len(classes) == len(output_names):
            return list(range(len(classes)))
    raise InvalidInputError(
        "output_mismatch",
        f"The model's {len(output_names)} outputs are {quoted(output_names, 20)}, and `classes` is "
        f"{quoted(classes, 20)}. Give each output a name of its own, or list two or more of the model's names to keep "
        "only those.",
    )


def _configuration(name: str) -> dict:
    try:
        return json.loads((model_folder(name, with_weights=False) / "config.json").read_bytes())
    except (UnavailableError, OSError, ValueError) as error:
        raise unavailable(name, str(error)) from error
