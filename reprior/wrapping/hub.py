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
    architecture = "".join(config.get("architectures") or ["ForImageClassification"] * ("pretrained_cfg" in config))
    takes = next(
        (
            kind
            for word, kind in (("ForSequenceClassification", "text"), ("ForImageClassification", "pictures"))
            if word in architecture
        ),
        None,
    )
    if takes is None or config.get("problem_type") in ("regression", "multi_label_classification"):
        raise InvalidInputError("bad_classifier", f"{name!r} does not give one class for a text or a picture.")
    labels = config.get("id2label") or {str(k): f"LABEL_{k}" for k in range(config.get("num_classes", 2))}
    own = [labels[key] for key in sorted(labels, key=int)]
    classes = options.classes or own
    if len(set(classes)) < max(len(classes), 2) or not (set(classes) <= set(own) or len(classes) == len(own)):
        raise InvalidInputError(
            "output_mismatch",
            f"The model's {len(own)} outputs are {quoted(own, 20)}, and `classes` is {quoted(classes, 20)}. Give each "
            "output a name of its own, or list two or more of the model's names to keep only those.",
        )
    outputs = [own.index(name) for name in classes] if set(classes) <= set(own) else list(range(len(own)))
    fields = {"name": name, "hub": name, "takes": takes, "classes": classes, "outputs": outputs}
    return ClassifierDescription.model_validate(fields | {"score_type": "logit"})


def unavailable(name: str, cause: str) -> UnavailableError:
    return UnavailableError(
        "classifier_unavailable",
        f"The classifier {name!r} cannot be loaded: {cause}. REPRIOR_CLASSIFIERS also takes a local folder.",
    )


def _configuration(name: str) -> dict:
    try:
        return json.loads((model_folder(name, with_weights=False) / "config.json").read_bytes())
    except (UnavailableError, OSError, ValueError) as error:
        raise unavailable(name, str(error)) from error
