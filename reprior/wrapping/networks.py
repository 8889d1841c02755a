"""A user's torch module, with the methods of a scikit-learn classifier."""

import copy
import logging
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from reprior.artifact.graph import OPSETS
from reprior.io.dataset import dense, take_rows
from reprior.learners.base import to_array

BATCH_ROWS = 64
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
        return {"random_state": None}

    def set_params(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, rows: Any, labels: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """From a new random start, since its weights may have learned the held-out rows. Frozen layers stay."""
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        steps = max(round(self.effort * max(EPOCHS * len(labels) / BATCH_ROWS, FEWEST_STEPS)), 10)
        draws = np.random.default_rng(self.random_state).choice(
            len(labels), (steps, BATCH_ROWS), p=weights / weights.sum()
        )
        with torch.random.fork_rng():
            torch.manual_seed(self.random_state)
            for layer in self.module.modules():
                if hasattr(layer, "reset_parameters") and all(p.requires_grad for p in layer.parameters(recurse=False)):
                    layer.reset_parameters()  # type: ignore[operator]
            optimiser = torch.optim.AdamW([p for p in self.module.parameters() if p.requires_grad])
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
            self.module.train()
            for batch in draws:
                logits = _as_logits(
                    self._outputs(take_rows(rows, batch)), isinstance([*self.module.modules()][-1], nn.Sigmoid)
                )
                optimiser.zero_grad()
                functional.cross_entropy(logits, torch.tensor(labels[batch], device=logits.device)).backward()
                optimiser.step()
                schedule.step()
        self.module.eval()
        return self

    @torch.no_grad()
    def decision_function(self, rows: Any) -> np.ndarray:
        """Whatever the module gives: logits, or probabilities."""
        batches = np.array_split(np.arange(rows.shape[0]), 1 + rows.shape[0] // 256)
        return np.concatenate([to_array(self._outputs(take_rows(rows, batch)).float()) for batch in batches])

    def to_onnx(self, rows: Any) -> onnx.ModelProto:
        example = self._tensor(take_rows(rows, np.zeros(2, int)))
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            free = ({0: torch.export.Dim.DYNAMIC},)
            program = torch.onnx.export(
                self.module, (example,), dynamic_shapes=free, opset_version=OPSETS[""], verbose=False
            )
        assert program is not None
        return program.model_proto

    def _outputs(self, rows: Any) -> torch.Tensor:
        outputs = self.module(self._tensor(rows))
        outputs = getattr(outputs, "logits", outputs)
        return outputs.reshape(len(outputs), -1)

    def _tensor(self, rows: Any) -> torch.Tensor:
        values = dense(rows) if hasattr(rows, "toarray") else np.asarray(rows)
        like = next(self.module.parameters(), torch.zeros(()))
        are_tokens = values.dtype.kind in "iu" and any(isinstance(m, nn.Embedding) for m in self.module.modules())
        return torch.tensor(values.astype(np.int64 if are_tokens else float)).to(
            like.device, torch.int64 if are_tokens else like.dtype
        )


def _as_logits(outputs: torch.Tensor, ends_in_sigmoid: bool) -> torch.Tensor:
    """A module may end in a softmax, and one for two classes may give a single number."""
    if outputs.shape[1] == 1:
        second = outputs.logit(1e-7) if ends_in_sigmoid else outputs
        return torch.cat([torch.zeros_like(second), second], dim=1)
    are_probabilities = outputs.min() >= 0 and (outputs.sum(dim=1) - 1).abs().max() < 1e-3
    return outputs.clamp(min=1e-12).log() if are_probabilities else outputs
