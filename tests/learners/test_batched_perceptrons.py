import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from reprior.learners.base import Fold
from reprior.learners.models.batched_perceptrons import BatchedPerceptrons
from reprior.learners.models.perceptrons import Mlp
from reprior.learners.views.plain import Features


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


@pytest.mark.parametrize("filled", [0, 3])
def test_a_wide_rows_column_that_training_never_fills_has_no_say(filled):
    labels = np.arange(60) % 2
    x = np.zeros((61, 300), np.float32)
    x[:60, 100 : 100 + filled] = labels[:, None]
    x[60] = 1  # No fold trains on this row.
    folds = [Fold(rows, labels[rows], np.ones(30, np.float32), 0, None) for rows in np.split(np.arange(60), 2)]
    learner = Mlp(Features(300), torch.device("cpu"), effort=0.2)
    other_columns_set = x[:60].copy()
    other_columns_set[:, :100] = 5
    for params in learner.fit_folds(x, 2, folds):
        logits = learner.logits(params, x[:60])
        np.testing.assert_allclose(learner.logits(params, other_columns_set), logits, atol=1e-6)
        assert np.mean(logits.argmax(axis=1) == labels) == (1 if filled else 0.5)
