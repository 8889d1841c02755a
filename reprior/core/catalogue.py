"""The estimators, methods and learners that a job can ask for. To add one, write its file and add its line here.

The lines say where the code is and do not import it, so that options can be checked without loading torch.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

ESTIMATORS = {
    "auto": "estimators.likelihood:regularised_mlls",
    "bbse": "estimators.confusion:bbse",
    "bbse-soft": "estimators.confusion:bbse_soft",
    "rlls": "estimators.confusion:rlls",
    "mlls": "estimators.likelihood:mlls",
    "kdey": "estimators.likelihood:kdey",
    "matching": "estimators.matching:matching",
}
LABEL_SHIFT_METHODS = {
    "auto": "methods.auto:auto",
    "als": "methods.als:als",
    "reweight": "methods.baselines:reweight",
    "posthoc": "methods.baselines:posthoc",
    "cbst": "methods.baselines:cbst",
    "none": "methods.baselines:none",
}
OTHER_SHIFT_METHODS = {
    "covariate": "methods.other_shifts.covariate:covariate",
    "one-step": "methods.other_shifts.covariate:one_step",
    "diw": "methods.other_shifts.networks:diw",
    "dann": "methods.other_shifts.networks:dann",
    "mechanism": "methods.other_shifts.transfer:transfer",
}
VECTOR_LEARNERS = {
    "linear": "learners.models.linear:Linear",
    "mlp": "learners.models.perceptrons:Mlp",
    "paper-mlp": "learners.models.perceptrons:PaperMlp",
    "trees": "learners.models.trees:BoostedTrees",
}
PIXEL_LEARNERS = {
    "cnn": "learners.models.convolutional:Cnn",
    "resnet18": "learners.models.convolutional:ResNet18",
}


def imported(entries: Mapping[str, str]) -> dict[str, Any]:
    """Each name's function or class."""
    return {name: resolve_name(f"reprior.{place}") for name, place in entries.items()}
