import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

from reprior.learners.models.batched_perceptrons import BatchedPerceptrons


def test_a_step_of_the_stack_is_each_networks_own_step_by_autograd():
    torch.manual_seed(0)
    networks = [
        nn.Sequential(nn.Linear(4, 8), nn.SiLU(), nn.Linear(8, 6), nn.SiLU(), nn.Linear(6, 3)) for _ in range(2)
    ]
    x = torch.randn(2, 16, 4)
    labels = torch.randint(3, (2, 16))
    alone = copy.deepcopy(networks)
    stack = BatchedPerceptrons(networks)
    stack.set_gradients(x, labels, 0.1)
    torch.optim.SGD(stack.parameters(), 1).step()
    stack.write_back()
    for position, network in enumerate(alone):
        functional.cross_entropy(network(x[position]), labels[position], label_smoothing=0.1).backward()
        for trained, own in zip(networks[position].parameters(), network.parameters(), strict=True):
            assert trained.detach().numpy() == pytest.approx((own - own.grad).detach().numpy(), abs=1e-6)
