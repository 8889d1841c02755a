import numpy as np
import pytest
import torch

import reprior
from reprior.learners.models.adversarial import Adversarial, reverse_gradient
from reprior.learners.models.convolutional import Cnn
from reprior.learners.models.custom_objective import ROW_WEIGHTS
from reprior.learners.models.dynamic_weights import MOST_WEIGHT, DynamicallyWeighted, match_losses
from tests.learners.test_devices import ELSEWHERE, NoStrays, pair

CENTRES = np.array([[0, 0], [4, 0], [0, 4]])


def blobs(counts, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat([0, 1, 2], counts))
    return CENTRES[labels] + rng.standard_normal((len(labels), 2)), labels


@pytest.mark.slow
def test_diw_finds_the_wrong_labels():
    x, labels = blobs([400] * 3, 0)
    is_wrong = (labels == 0) & (np.random.default_rng(0).random(len(x)) < 0.45)
    adaptation = reprior.adapt(
        (x, np.where(is_wrong, 1, labels)),
        blobs([200] * 3, 1),
        target_labeled=blobs([20] * 3, 2),
        method="diw",
        learner="linear",
        effort=0.5,
    )
    weights = adaptation.weights["weight"].to_numpy()
    assert weights[is_wrong].mean() < 0.5 * weights[~is_wrong].mean()
    assert adaptation.result.evaluation.accuracy > 0.94 > adaptation.result.evaluation.unadapted_accuracy + 0.03


def test_matching_losses_gives_the_ratio_of_their_frequencies():
    own = torch.tensor([0.0] * 20 + [9.0] * 80)
    wanted = torch.tensor([0.0] * 45 + [9.0] * 5)
    np.testing.assert_allclose(match_losses(own, wanted), [0.9 / 0.2] * 20 + [0.1 / 0.8] * 80, atol=0.01)
    assert match_losses(torch.tensor([0.0] + [9.0] * 99), torch.zeros(50))[0] == MOST_WEIGHT
    np.testing.assert_allclose(match_losses(torch.ones(7), torch.ones(3)), 1)


def with_shortcut(counts, seed, offset):
    """More columns, which tell the class in the source and have drifted in the target."""
    x, labels = blobs(counts, seed)
    noise = np.random.default_rng(seed + 10).standard_normal(x.shape)
    return np.c_[x, CENTRES[labels] + noise + offset], labels


@pytest.mark.slow
def test_dann_learns_to_do_without_columns_that_have_drifted():
    source = with_shortcut([300] * 3, 0, 0)
    target = with_shortcut([300] * 3, 1, [6, 0])
    evaluation = reprior.adapt(source, target, method="dann", folds=2).result.evaluation
    assert evaluation.accuracy > max(0.88, evaluation.unadapted_accuracy + 0.13)


@pytest.mark.slow
def test_label_shift_does_not_break_dann():
    adaptation = reprior.adapt(blobs([600, 200, 100], 0), blobs([100, 200, 600], 1), method="dann", learner="linear")
    assert adaptation.result.evaluation.accuracy > 0.95
    assert adaptation.result.evaluation.prior_distance < 0.12
    assert "learner_replaced" in [warning.code for warning in adaptation.result.warnings]


def test_reversal_keeps_the_values_and_turns_the_gradient():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    reversed_x = reverse_gradient(x, 0.5)
    reversed_x.square().sum().backward()
    assert reversed_x.tolist() == [1, 2]
    assert x.grad.tolist() == [-1, -2]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Adversarial, DynamicallyWeighted])
def test_no_tensor_strays_from_the_device(kind, monkeypatch):
    # The fused optimisers refuse meta tensors.
    monkeypatch.setattr(kind, "optimiser", lambda _, network, examples: torch.optim.SGD(network.parameters(), 0.1))
    plain, examples = pair(Cnn, ELSEWHERE, effort=0.001)
    more = {"target": examples.x, "strength": 1} if kind is Adversarial else {"guide": examples}
    with NoStrays() as watch:
        assert kind(plain.view, ELSEWHERE, plain=plain, **more).fit(examples, 0)[ROW_WEIGHTS].shape == (200,)
    assert watch.operations > 10
