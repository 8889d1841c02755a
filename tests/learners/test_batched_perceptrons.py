import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

from reprior.learners.models.batched_perceptrons import BatchedPerceptrons


def test_the_steps_of_the_stack_are_each_networks_own_steps_by_autograd():
    torch.manual_seed(0)
    networks = [
        nn.Sequential(nn.Linear(4, 8), nn.SiLU(), nn.Linear(8, 6), nn.SiLU(), nn.Linear(6, 3)) for _ in range(2)
    ]
    x = torch.randn(2, 16, 4)
    labels = torch.randint(3, (2, 16))
    alone = copy.deepcopy(networks)
    stack = BatchedPerceptrons(networks)
    for _ in range(3):
        stack.set_gradients(x, labels, 0.1)
        stack.step(learning_rate=0.01, weight_decay=0.1)
    stack.write_back()
    for position, network in enumerate(alone):
        optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1)
        for _ in range(3):
            optimiser.zero_grad()
            functional.cross_entropy(network(x[position]), labels[position], label_smoothing=0.1).backward()
            optimiser.step()
        for trained, own in zip(networks[position].parameters(), network.parameters(), strict=True):
            assert trained.detach().numpy() == pytest.approx(own.detach().numpy(), abs=1e-5)
