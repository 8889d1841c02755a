"""The usual learners with a squared loss. Their `logits` are the predictions of `TrainingSet.values`."""

import numpy as np
import torch

from reprior.learners.base import Learner, Params, TrainingSet, to_array
from reprior.learners.export.trees import flatten_boosted_trees
from reprior.learners.models.network import Network
from reprior.learners.models.perceptrons import Mlp
from reprior.learners.models.ridge import FeatureMap, KernelRidge, Ridge
from reprior.learners.models.trees import BoostedTrees, import_lightgbm, tree_settings
from reprior.numerics.ridge import fit_ridge

# The kernel regressor uses this share of the classifier's rows and features, since choosing its penalty costs an
# eigendecomposition.
KERNEL_SHARE = 0.4
# One row in this many validates the trees, which stop after `PATIENCE` rounds without a gain on those rows.
VALIDATION_EVERY = 8
PATIENCE = 20


class LinearRegressor(Ridge):
    name = "linear"

    def solve(self, examples: TrainingSet, expand: FeatureMap, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """A label's noise can be anything from none to nearly all, so no one `ridge` will do."""
        assert examples.values is not None
        slopes, bias = fit_ridge(to_array(expand(self.tensor(examples.x))), examples.values, examples.weights)
        return slopes.astype(np.float32), bias.astype(np.float32)


class KernelRegressor(KernelRidge):
    solve = LinearRegressor.solve

    def scaled(self, amount: float) -> int:
        return super().scaled(KERNEL_SHARE * amount)


class TreeRegressor(BoostedTrees):
    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        assert examples.values is not None
        lightgbm = import_lightgbm()
        rows = len(examples.x)
        rounds = self.scaled(200 * np.clip(rows / 3000, 1, 9) ** 0.5)
        settings = tree_settings(examples, seed) | {"objective": "l2", "max_bin": 255}
        settings["learning_rate"] = float(np.clip(14 / rounds, 0.05, 0.3))
        validates = np.random.default_rng(seed).permutation(rows) % VALIDATION_EVERY == 1
        texts = []
        targets = []
        for output, wanted in enumerate(examples.values.T):
            training, *validation = (
                lightgbm.Dataset(examples.x[part], wanted[part], weight=examples.weights[part])
                for part in (~validates, validates)
                if part.any()
            )
            stopping = [lightgbm.early_stopping(PATIENCE, verbose=False)] if validation else []
            booster = lightgbm.train(settings, training, rounds, validation, callbacks=stopping)
            texts.append(booster.model_to_string())
            targets += [output] * booster.num_trees()
        return flatten_boosted_trees("".join(texts), targets) | {"bias": np.zeros(examples.classes)}


class MlpRegressor(Network):
    name = "mlp"
    is_thread_safe = True
    scoring_rows = Mlp.scoring_rows
    build = Mlp.build
    budget = Mlp.budget
    optimiser = Mlp.optimiser

    def wanted(self, examples: TrainingSet) -> np.ndarray:
        assert examples.values is not None
        return examples.values

    def losses(self, outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return (outputs - wanted).square().mean(dim=1)


REGRESSORS: dict[str, type[Learner]] = {
    kind.name: kind for kind in (LinearRegressor, KernelRegressor, TreeRegressor, MlpRegressor)
}
