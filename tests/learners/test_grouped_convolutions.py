import copy

import numpy as np
import pytest
import torch
from torch.nn import functional

from reprior.learners.base import Fold
from reprior.learners.models.convolutional import Cnn
from reprior.learners.models.grouped_convolutions import GroupedConvolutions

CPU = torch.device("cpu")


class Together(Cnn):
    """It trains as it would on a GPU."""

    batches_folds = True


def test_a_step_of_the_group_is_each_networks_own_step():
    torch.manual_seed(0)
    networks = [Cnn(None, CPU).build((12, 10, 3), 4).train() for _ in range(3)]
    alone = copy.deepcopy(networks)
    x = torch.randn(3, 16, 3, 12, 10)
    labels = torch.randint(4, (3, 16))
    stack = GroupedConvolutions(networks)
    sum(map(functional.cross_entropy, stack(x), labels)).backward()
    torch.optim.SGD(stack.parameters(), 1).step()
    stack.write_back()
    for trained, network, own_x, own_labels in zip(networks, alone, x, labels, strict=True):
        functional.cross_entropy(network(own_x), own_labels).backward()
        torch.optim.SGD(network.parameters(), 1).step()
        torch.testing.assert_close(trained.eval()(own_x), network.eval()(own_x), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("mixed_precision", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_each_fold_learns_from_its_own_rows_and_labels(mixed_precision):
    is_bright = np.arange(300) % 2
    x = (np.random.default_rng(0).integers(100, size=(300, 8, 8, 1)).T + 100 * is_bright).T.astype(np.uint8)
    parts = [(np.arange(50, 150), is_bright), (np.arange(150, 280), 1 - is_bright)]
    folds = [Fold(rows, labels[rows], np.ones(len(rows), np.float32), 0, None) for rows, labels in parts]
    learner = Together(None, CPU, effort=0.05, mixed_precision=mixed_precision)
    for params, (_, labels) in zip(learner.fit_folds(x, 2, folds), parts, strict=True):
        assert np.mean(learner.logits(params, x).argmax(axis=1) == labels) > 0.95
