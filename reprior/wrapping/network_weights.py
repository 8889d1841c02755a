"""Give a user's torch module random weights: to train it afresh, and to find out what it gives."""

import copy
from typing import Literal

import torch
from torch import nn

# One draw leaves a single logit between 0 and 1, or below 0, with a chance of at most a half.
DRAWS = 20
ROUNDING = 1e-6


@torch.no_grad()
def start_afresh(module: nn.Module) -> None:
    """Ready it for training, with nothing left of what it had learned, except in its frozen parameters."""
    module.train()
    frozen: list[torch.Tensor] = [parameter for parameter in module.parameters() if not parameter.requires_grad]
    for layer in module.modules():
        own = list(layer.parameters(recurse=False))
        if own and not any(parameter.requires_grad for parameter in own):
            frozen += layer.buffers(recurse=False)
            if getattr(layer, "track_running_stats", False):
                layer.eval()  # A frozen batch norm keeps its statistics.
    kept = [tensor.clone() for tensor in frozen]

    # Not every parameter belongs to a layer that can reset itself. Those that can have the last word, inner ones first.
    _draw_weights(module, vector_spread=0.02)
    for layer in reversed(list(module.modules())):
        # nn.MultiheadAttention and nn.Transformer have only the second.
        if reset := getattr(layer, "reset_parameters", getattr(layer, "_reset_parameters", None)):
            reset()
    for tensor, values in zip(frozen, kept, strict=True):
        tensor.copy_(values)


@torch.no_grad()
def output_form(module: nn.Module, x: torch.Tensor) -> Literal["logits", "probabilities", "one log"]:
    """What it gives, as its outputs under many weights show.

    They keep to a range only if `forward` sees to that, in whichever way: with a layer, a function or a formula.
    """
    outputs = module(x)  # This also gives a lazy layer its shape.
    may_be_probabilities = True
    may_be_one_log = outputs.shape[1] == 1
    with torch.random.fork_rng():
        torch.manual_seed(0)
        trial = copy.deepcopy(module)
        for _ in range(DRAWS):
            may_be_probabilities &= not ((outputs < -ROUNDING) | (outputs > 1 + ROUNDING)).any()
            may_be_one_log &= not (outputs > ROUNDING).any()
            if not (may_be_probabilities or may_be_one_log):
                return "logits"
            _draw_weights(trial, vector_spread=2)
            outputs = trial(x)
    return "probabilities" if may_be_probabilities else "one log"


def _draw_weights(module: nn.Module, vector_spread: float) -> None:
    for name, parameter in module.named_parameters():
        if not parameter.is_floating_point():
            continue
        if parameter.ndim > 1:
            # This keeps a product's size, whichever side of the matrix meets the input.
            parameter.normal_(0, max(len(parameter), parameter[0].numel()) ** -0.5)
        else:
            # Any vector but a bias may be a factor, which must not start at 0.
            parameter.normal_(0 if "bias" in name.rpartition(".")[2] else 1, vector_spread)
