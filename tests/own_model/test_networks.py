import copy

import numpy as np
import pytest
import torch
from scipy.special import expit
from torch import nn
from torch.nn import functional

from reprior.wrapping.network_weights import start_afresh
from reprior.wrapping.networks import NetworkClassifier


class Ending(nn.Module):
    def __init__(self, width, ending):
        super().__init__()
        self.linear = nn.Linear(1, width)
        self.ending = ending
        self.unused = nn.Sigmoid()

    def forward(self, x):
        return self.ending(self.linear(x))


ENDINGS = {
    "logit": (1, lambda z: z[:, 0]),
    "sigmoid": (1, lambda z: torch.sigmoid(z).squeeze(1)),
    "formula": (1, lambda z: (torch.tanh(z / 2) + 1) / 2),
    "log-sigmoid": (1, functional.logsigmoid),
    "both sides": (1, lambda z: torch.cat([1 - z.sigmoid(), z.sigmoid()], dim=1)),
    "a sigmoid for each class": (2, torch.sigmoid),
    "log-softmax": (2, lambda z: z.log_softmax(dim=1)),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_a_module_learns_the_true_chances_however_it_ends(name, monkeypatch):
    monkeypatch.setattr("reprior.wrapping.networks.LEARNING_RATE", 0.2)  # A tenth of the steps must do.
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 1))
    truth = expit(2 * x[:, 0] - 1)
    labels = (rng.random(len(x)) < truth).astype(int)
    network = NetworkClassifier.of(Ending(*ENDINGS[name]), x, torch.device("cpu"), effort=0.15)
    scores = network.fit(x, labels).decision_function(x)
    if name in ("logit", "log-softmax"):
        scores = expit(scores) if name == "logit" else np.exp(scores)
    chances = scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] / scores.sum(axis=1)
    assert np.abs(chances - truth).mean() < 0.04


class Assorted(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(4, 2, add_bias_kv=True)
        self.block = nn.TransformerEncoderLayer(4, 2, 8)
        self.normed = nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))
        self.statistics = nn.BatchNorm1d(4, affine=False)
        self.token = nn.Parameter(torch.zeros(1, 1, 4))
        self.gains = nn.ParameterList([torch.ones(4), torch.ones(())])
        self.frozen = nn.BatchNorm1d(4).requires_grad_(False)
        self.half_frozen = nn.Linear(4, 4)
        self.half_frozen.weight.requires_grad_(False)


def test_only_frozen_parameters_outlive_a_fresh_start():
    new = Assorted()
    trained = copy.deepcopy(new)
    for tensor in trained.state_dict().values():
        tensor += 1
    before = copy.deepcopy(trained.state_dict())
    for module in new, trained:
        torch.manual_seed(0)
        start_afresh(module)
    for name, tensor in trained.state_dict().items():
        is_frozen = name.startswith(("frozen.", "half_frozen.weight"))
        assert torch.equal(tensor, before[name] if is_frozen else new.state_dict()[name]), name
    assert trained.statistics.training
    assert not trained.frozen.training
