"""A pretrained encoder whose last quarter is trained with a linear head."""

import copy
from dataclasses import dataclass

import torch
from torch import nn

from reprior.artifact.graph import Graph
from reprior.learners.base import Params, TrainingSet
from reprior.learners.models.network import Network
from reprior.learners.views.embeddings import ENCODER_BATCH_ROWS, Tokens
from reprior.learners.views.encoders import Encoder


@dataclass(frozen=True, kw_only=True)
class FineTuned(Network):
    """The folds share the frozen three quarters of the encoder, so the artifact holds those once."""

    encoder: Encoder

    name = "fine-tuned"
    scoring_rows = ENCODER_BATCH_ROWS

    def build(self, shape: tuple[int, ...], classes: int) -> nn.Module:
        # The encoder may have cached its exported graph, which is large. The memo keeps that from being copied.
        cached_graph = vars(self.encoder).get("graph")
        encoder = copy.deepcopy(self.encoder, memo={id(cached_graph): None})
        parameters = list(encoder.parameters())
        for parameter in parameters[-max(len(parameters) // 4, 1) :]:
            parameter.requires_grad_(True)
        with torch.no_grad():
            width = encoder(encoder.example.to(self.device)).shape[1]
        return nn.Sequential(encoder, nn.Linear(width, classes))

    def budget(self, examples: TrainingSet) -> tuple[int, int]:
        return self.scaled(max(60, 3 * len(examples.x) / ENCODER_BATCH_ROWS)), ENCODER_BATCH_ROWS

    def optimiser(self, network: nn.Module, examples: TrainingSet) -> torch.optim.Optimizer:
        encoder, head = network.children()
        unfrozen = [parameter for parameter in encoder.parameters() if parameter.requires_grad]
        return torch.optim.AdamW([{"params": unfrozen, "lr": 1e-4}, {"params": head.parameters(), "lr": 0.02}])

    def start_training(self, network: nn.Module) -> None:
        """The encoder keeps its pretrained batch statistics, and its dropout stays off."""
        network.eval()

    def prepare(self, x: torch.Tensor) -> torch.Tensor:
        """Cut off the padding that no text of the batch needs."""
        if not isinstance(self.view, Tokens):
            return x
        used = (x != self.view.padding).any(dim=0).nonzero()
        length = int(used.max()) + 1 if len(used) else 1
        return x[:, :length]

    def trained_state(self, network: nn.Module) -> dict[str, torch.Tensor]:
        return {name: value for name, value in network.named_parameters() if value.requires_grad}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.inline(self.encoder.export(self.restore(params)), x)
