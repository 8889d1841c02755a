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

BATCH_ROWS = 64
SCORING_ROWS = 256
EPOCHS = 20
FEWEST_STEPS = 500
LEARNING_RATE = 3e-3


@dataclass
class NetworkClassifier:
    """It holds a copy, so that the user's module keeps its weights, its device and its mode."""

    module: nn.Module
    effort: float = 1
    random_state: int = 0

    @classmethod
    def of(cls, module: nn.Module, device: torch.device, effort: float) -> Self:
        return cls(copy.deepcopy(module).to(device).eval(), effort)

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
        *_, last_layer = self.module.modules()
        with torch.random.fork_rng():
            torch.manual_seed(self.random_state)
            _reset_unfrozen_layers(self.module)
            optimiser = torch.optim.AdamW([p for p in self.module.parameters() if p.requires_grad])
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
            self.module.train()
            for batch in batches:
                outputs = self._outputs(take_rows(rows, batch))
                logits = _as_logits(outputs, ends_in_sigmoid=isinstance(last_layer, nn.Sigmoid))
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
        outputs = self.module(self._tensor(rows))
        outputs = getattr(outputs, "logits", outputs)
        return outputs.reshape(len(outputs), -1)

    def _tensor(self, rows: Any) -> torch.Tensor:
        values = dense(rows) if hasattr(rows, "toarray") else np.asarray(rows)
        # The tensor gets the device and the type of the module's parameters, unless it holds an embedding's tokens.
        parameter = next(self.module.parameters(), torch.zeros(()))
        if values.dtype.kind in "iu" and any(isinstance(layer, nn.Embedding) for layer in self.module.modules()):
            return torch.tensor(values.astype(np.int64)).to(parameter.device)
        return torch.tensor(values.astype(float)).to(parameter.device, parameter.dtype)


def _reset_unfrozen_layers(module: nn.Module) -> None:
    for layer in module.modules():
        is_unfrozen = all(parameter.requires_grad for parameter in layer.parameters(recurse=False))
        if is_unfrozen and hasattr(layer, "reset_parameters"):
            layer.reset_parameters()  # type: ignore[operator]


def _as_logits(outputs: torch.Tensor, ends_in_sigmoid: bool) -> torch.Tensor:
    """A module may end in a softmax, and one for two classes may give a single number."""
    if outputs.shape[1] == 1:
        second = outputs.logit(1e-7) if ends_in_sigmoid else outputs
        return torch.cat([torch.zeros_like(second), second], dim=1)
    are_probabilities = outputs.min() >= 0 and (outputs.sum(dim=1) - 1).abs().max() < 1e-3
    return outputs.clamp(min=1e-12).log() if are_probabilities else outputs
