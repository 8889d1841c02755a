"""A user's torch module, with the methods of a scikit-learn classifier."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from reprior.io.dataset import dense, take_rows
from reprior.learners.base import to_array
from reprior.learners.export.networks import export_module
from reprior.numerics.gram import at_most
from reprior.wrapping.estimators import users_code
from reprior.wrapping.network_weights import output_form, start_afresh

BATCH_ROWS = 64
SCORING_ROWS = 256
TRIAL_ROWS = 8
EPOCHS = 20
FEWEST_STEPS = 500
LEARNING_RATE = 3e-3
EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)


@dataclass
class NetworkClassifier:
    """It holds a copy, so that the user's module keeps its weights, its device and its mode."""

    module: "_Scores"
    are_probabilities: bool
    effort: float = 1
    random_state: int = 0

    @classmethod
    def of(cls, module: nn.Module, sample: Any, device: torch.device, effort: float) -> Self:
        network = cls(_Scores(copy.deepcopy(module)).to(device).eval(), are_probabilities=False, effort=effort)
        rows = take_rows(sample, at_most(np.arange(sample.shape[0]), TRIAL_ROWS))
        with users_code(module):
            form = output_form(network.module, network._tensor(rows))
        network.module.gives_one_log = form == "one log"
        network.are_probabilities = form != "logits"
        return network

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def get_params(self) -> dict[str, Any]:
        return {"random_state": None}  # This asks to be given each fit's seed.

    def set_params(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, rows: Any, labels: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """Train from a new random start, since the module may have learned the held-out rows. Frozen layers stay."""
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        steps = max(round(self.effort * max(EPOCHS * len(labels) / BATCH_ROWS, FEWEST_STEPS)), 10)
        rng = np.random.default_rng(self.random_state)
        batches = rng.choice(len(labels), (steps, BATCH_ROWS), p=weights / weights.sum())
        with torch.random.fork_rng():
            torch.manual_seed(self.random_state)
            start_afresh(self.module)
            optimiser = torch.optim.AdamW([p for p in self.module.parameters() if p.requires_grad])
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
            for batch in batches:
                logits = _as_logits(self._outputs(take_rows(rows, batch)), self.are_probabilities)
                optimiser.zero_grad()
                functional.cross_entropy(logits, torch.tensor(labels[batch], device=logits.device)).backward()
                optimiser.step()
                schedule.step()
        self.module.eval()
        return self

    @torch.no_grad()
    def decision_function(self, rows: Any) -> np.ndarray:
        """Whatever the module gives: logits, or probabilities."""
        batches = np.array_split(np.arange(rows.shape[0]), 1 + rows.shape[0] // SCORING_ROWS)
        return np.concatenate([to_array(self._outputs(take_rows(rows, batch)).float()) for batch in batches])

    def to_onnx(self, rows: Any) -> onnx.ModelProto:
        return export_module(self.module, example=self._tensor(take_rows(rows, np.zeros(2, int))))

    def _outputs(self, rows: Any) -> torch.Tensor:
        return self.module(self._tensor(rows))

    def _tensor(self, rows: Any) -> torch.Tensor:
        values = dense(rows) if hasattr(rows, "toarray") else np.asarray(rows)
        # The tensor gets the device and the type of the module's parameters, unless it holds an embedding's tokens.
        parameter = next(self.module.parameters(), torch.zeros(()))
        if values.dtype.kind in "iu" and any(isinstance(layer, EMBEDDINGS) for layer in self.module.modules()):
            return torch.tensor(values.astype(np.int64)).to(parameter.device)
        return torch.tensor(values.astype(float)).to(parameter.device, parameter.dtype)


class _Scores(nn.Module):
    """The user's module, with its outputs as a matrix of logits or of probabilities."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner
        # As nn.LogSigmoid gives it. Several log-probabilities need no care, since they are logits too.
        self.gives_one_log = False

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        outputs = self.inner(x)
        outputs = getattr(outputs, "logits", outputs).reshape(x.shape[0], -1)
        return outputs.exp() if self.gives_one_log else outputs


def _as_logits(outputs: torch.Tensor, are_probabilities: bool) -> torch.Tensor:
    """A module for two classes may give a single number, which speaks for the second."""
    if outputs.shape[1] == 1:
        first = 1 - outputs if are_probabilities else torch.zeros_like(outputs)
        outputs = torch.cat([first, outputs], dim=1)
    return (outputs.clamp(min=0) + 1e-12).log() if are_probabilities else outputs
