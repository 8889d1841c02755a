"""Train the folds' perceptrons as one batched model.

For networks this small, a step's time goes to Python and to autograd, not to arithmetic. So the folds share each step,
the gradients are written out, and the optimiser sees one flat tensor. A step then takes a quarter less time than by
autograd on the same batched layers.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.optim.adamw import adamw

from reprior.learners.models.network import ALL_COLUMNS


class BatchedPerceptrons:
    """Networks of one shape, which are linear layers with SiLU between them. Rows come as (networks, rows, width).

    The rows hold only the given `columns`. The first layer's weights for any others stay as they are.
    """

    def __init__(self, networks: Sequence[nn.Module], columns: np.ndarray | slice = ALL_COLUMNS) -> None:
        self._layers = [[part for part in network.modules() if isinstance(part, nn.Linear)] for network in networks]
        self._inputs = [columns, *[ALL_COLUMNS] * (len(self._layers[0]) - 1)]
        stacks = []
        for inputs, *layers in zip(self._inputs, *self._layers, strict=True):
            stacks.append(torch.stack([layer.weight.T[inputs] for layer in layers]))
            stacks.append(torch.stack([layer.bias[None] for layer in layers]))
        self.flat = torch.cat([stack.detach().flatten() for stack in stacks])
        self.flat_gradient = torch.zeros_like(self.flat)
        self._moments = torch.zeros_like(self.flat)
        self._squared_moments = torch.zeros_like(self.flat)
        self._steps = self.flat.new_zeros(())

        def weights_and_biases(flat: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
            """Views of a flat tensor, as a stack of weights and a stack of biases for each layer."""
            pieces = flat.split([stack.numel() for stack in stacks])
            views = [piece.view(stack.shape) for piece, stack in zip(pieces, stacks, strict=True)]
            return list(zip(views[::2], views[1::2], strict=True))

        self._values = weights_and_biases(self.flat)
        self._gradients = weights_and_biases(self.flat_gradient)

    def set_gradients(self, x: torch.Tensor, labels: torch.Tensor, smoothing: float) -> None:
        """Backpropagate each network's mean cross-entropy, with label smoothing."""
        inputs: list[torch.Tensor] = []
        outputs: list[torch.Tensor] = []  # of each layer, before its SiLU
        for weight, bias in self._values:
            inputs.append(functional.silu(outputs[-1]) if outputs else x)
            outputs.append(torch.baddbmm(bias, inputs[-1], weight))
        # The gradient of the logits is the probabilities less the smoothed labels, over the number of rows.
        delta = outputs[-1].softmax(dim=2)
        _, rows, classes = delta.shape
        delta.scatter_add_(2, labels[..., None], delta.new_full((*labels.shape, 1), smoothing - 1))
        delta.sub_(smoothing / classes).div_(rows)
        ones = delta.new_ones(len(delta), 1, rows)
        for layer in reversed(range(len(inputs))):
            weight_gradient, bias_gradient = self._gradients[layer]
            torch.bmm(inputs[layer].mT, delta, out=weight_gradient)
            torch.bmm(ones, delta, out=bias_gradient)
            if layer > 0:
                weight, _ = self._values[layer]
                delta = torch.ops.aten.silu_backward(delta @ weight.mT, outputs[layer - 1])

    def step(self, learning_rate: float, weight_decay: float) -> None:
        """A step of AdamW. Its class would import torch's compiler, which takes longer than a small job trains."""
        adamw(
            params=[self.flat],
            grads=[self.flat_gradient],
            exp_avgs=[self._moments],
            exp_avg_sqs=[self._squared_moments],
            max_exp_avg_sqs=[],
            state_steps=[self._steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=weight_decay,
            eps=1e-8,
            maximize=False,
        )

    def write_back(self) -> None:
        """Copy the trained values into the networks."""
        for position, layers in enumerate(self._layers):
            for layer, inputs, (weight, bias) in zip(layers, self._inputs, self._values, strict=True):
                layer.weight.detach()[:, inputs] = weight[position].T
                layer.bias.detach().copy_(bias[position, 0])
