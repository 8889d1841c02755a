"""What an order among the labels changes in a job's plan."""

from dataclasses import replace

import torch

from reprior.core.options import JobOptions
from reprior.learners.models.trees import has_lightgbm
from reprior.learners.planning import Plan
from reprior.learners.regression.regressors import REGRESSORS
from reprior.learners.regression.stack import Regression
from reprior.learners.views.plain import Features, Squashed

# Trees are slow on more columns, and poor on an embedding's.
WIDEST_FOR_TREES = 300


def with_regression(
    plan: Plan, positions: tuple[float, ...], is_number: bool, options: JobOptions, device: torch.device
) -> Plan:
    """Grades gain a regression in their pool. For a number it replaces the classifiers that see the same rows."""
    if not is_number and (options.learner.name != "auto" or plan.schema.kind == "scores" or plan.classifier):
        return plan
    view = plan.representation
    name = options.learner.name.removeprefix("paper-")
    has_trees = isinstance(view, Features) and view.width <= WIDEST_FOR_TREES and has_lightgbm()
    regressors = (name,) if name in REGRESSORS else tuple(kind for kind in REGRESSORS if has_trees or kind != "trees")
    regression = Regression(
        Features(view.width) if isinstance(view, Squashed) else view, device, options.effort, positions, regressors
    )
    if not is_number:
        return replace(plan, pool=[*plan.pool, regression], features=view)
    others = [learner for learner in plan.pool if learner.view != view]
    return replace(plan, pool=[regression, *others], single=regression, students=[], features=view)
