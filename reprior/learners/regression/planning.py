"""What an order among the labels changes in a job's plan."""

from dataclasses import replace

import torch

from reprior.core.options import JobOptions
from reprior.learners.models.trees import has_lightgbm
from reprior.learners.planning import Plan
from reprior.learners.regression.regressors import REGRESSORS
from reprior.learners.regression.stack import Regression
from reprior.learners.views.plain import Features, Squashed, View

# Trees are slow on more columns than this. They also do poorly on an embedding, so they only get plain features.
WIDEST_FOR_TREES = 300


def with_regression(
    plan: Plan, positions: tuple[float, ...], is_number: bool, options: JobOptions, device: torch.device
) -> Plan:
    """Grades gain a regression in their pool. For a number it replaces the classifiers that see the same rows."""
    has_own_pool = options.learner.name == "auto" and plan.schema.kind != "scores" and not plan.classifier
    if not (is_number or has_own_pool):
        return plan
    view = plan.representation
    # A linear regression needs the features unsquashed. The other regressors squash them by themselves.
    unsquashed = Features(view.width) if isinstance(view, Squashed) else view
    regression = Regression(unsquashed, device, options.effort, positions, _regressors(options.learner.name, view))
    if not is_number:
        return replace(plan, pool=[*plan.pool, regression], features=view)
    others = [learner for learner in plan.pool if learner.view != view]
    return replace(plan, pool=[regression, *others], single=regression, students=[], features=view)


def _regressors(learner: str, view: View) -> tuple[str, ...]:
    """The regressor that the job names, or else all that suit the view."""
    name = learner.removeprefix("paper-")
    if name in REGRESSORS:
        return (name,)
    suits_trees = isinstance(view, Features) and view.width <= WIDEST_FOR_TREES and has_lightgbm()
    return tuple(kind for kind in REGRESSORS if suits_trees or kind != "trees")
