"""What can be shown about a GPU without one."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from reprior.core.errors import UnavailableError
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.features.schema import ImageSchema
from reprior.io.reading import read_dataset
from reprior.learners.base import Fold, TrainingSet
from reprior.learners.models.batched_perceptrons import BatchedPerceptrons
from reprior.learners.models.convolutional import Cnn, ResNet18
from reprior.learners.models.linear import Linear
from reprior.learners.models.perceptrons import Mlp, PaperMlp
from reprior.learners.models.ridge import KernelRidge, Ridge
from reprior.learners.planning import make_plan
from reprior.learners.views.plain import Features, Pixels
from reprior.numerics.mean_matching import match_means

CPU = torch.device("cpu")
ELSEWHERE = torch.device("meta")
LABELS = np.arange(200) % 2
VECTORS = (np.random.default_rng(0).normal(size=(200, 4)) + 3 * LABELS[:, None]).astype(np.float32)
PICTURES = np.random.default_rng(0).integers(100, size=(200, 8, 8, 3)).astype(np.uint8)
PICTURES[LABELS == 1] += 100


def pair(kind, device=CPU, **fields):
    """A learner, and examples that suit it."""
    is_convolutional = issubclass(kind, Cnn)
    view = Pixels(ImageSchema(height=8, width=8, channels=3)) if is_convolutional else Features(4)
    examples = TrainingSet(PICTURES if is_convolutional else VECTORS, LABELS, np.ones(200, np.float32), 2)
    return kind(view, device, **fields), examples


class NoStrays(TorchDispatchMode):
    """Lets meta tensors stand for a GPU's: they may not meet a CPU tensor, except in a copy or as a scalar."""

    operations = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if any(tensor.is_meta for tensor in tensors):
            if (kwargs or {}).get("device") == CPU:
                return torch.ones(args[0].shape, dtype=args[0].dtype)
            self.operations += 1
            assert operation is torch.ops.aten.copy_.default or all(t.is_meta or not t.ndim for t in tensors), operation
        return operation(*args, **(kwargs or {}))


def test_the_stand_in_for_a_gpu_notices_a_stray():
    with NoStrays(), pytest.raises(AssertionError):
        torch.ones(3, device=ELSEWHERE)[torch.tensor([0, 1])]


@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
@pytest.mark.parametrize("kind", [Mlp, PaperMlp, Cnn, ResNet18, Linear, Ridge, KernelRidge], ids=lambda kind: kind.name)
def test_no_tensor_strays_from_the_device(kind, monkeypatch):
    # The fused optimisers refuse meta tensors.
    monkeypatch.setattr(
        kind, "optimiser", lambda _, net, examples: torch.optim.SGD(net.parameters(), 0.1), raising=False
    )
    monkeypatch.setattr(BatchedPerceptrons, "step", lambda stack, *rates: stack.flat.sub_(stack.flat_gradient))
    learner, examples = pair(kind, ELSEWHERE, effort=0.001)
    fold = Fold(np.arange(200), examples.labels, examples.weights, 0, None)
    with NoStrays() as watch:
        (params,) = learner.fit_folds(examples.x, 2, [fold])
        assert learner.logits(params, examples.x).shape == (200, 2)
    assert watch.operations > 10


@pytest.mark.parametrize("rows", [50, 200, 3500])
def test_eq_11_keeps_its_matrices_on_the_device(rows):
    with NoStrays() as watch:
        assert len(match_means(VECTORS, np.resize(VECTORS, (rows, 4)), 0.1, device=ELSEWHERE).weights) == rows
    assert watch.operations > 10


def cramped(most_rows):
    class Cramped(PaperMlp):
        def prepare(self, x):
            if len(x) > most_rows:
                raise torch.OutOfMemoryError
            return x

        def build(self, shape, classes):
            return nn.Linear(shape[0], classes)

    return pair(Cramped, effort=0.2)


def test_too_little_memory_means_smaller_batches_and_the_same_model():
    small, examples = cramped(20)
    large, _ = cramped(10**6)
    expected = large.logits(large.fit(examples, 0), examples.x)
    assert small.logits(small.fit(examples, 0), examples.x) == pytest.approx(expected, abs=1e-5)


def test_no_memory_for_one_row_is_a_clear_error():
    learner, examples = cramped(0)
    with pytest.raises(UnavailableError, match="ran out of memory"):
        learner.fit(examples, 0)


@pytest.mark.slow
def test_mixed_precision_learns_as_well_and_keeps_float32_weights():
    mixed, examples = pair(Cnn, effort=0.05, mixed_precision=True)
    full, _ = pair(Cnn, effort=0.05)
    params = mixed.fit(examples, 0)
    assert np.mean(mixed.logits(params, examples.x).argmax(axis=1) == LABELS) > 0.95
    assert params["0.weight"].dtype == np.float32
    assert not np.array_equal(params["0.weight"], full.fit(examples, 0)["0.weight"])


@pytest.mark.parametrize(
    ("device", "capability", "setting", "expected"),
    [
        ("cuda", (9, 0), None, True),
        ("cuda", (7, 5), None, False),
        ("cuda", (9, 0), False, False),
        ("cpu", (9, 0), None, False),
        ("cpu", (9, 0), True, True),
    ],
)
def test_bfloat16_goes_by_the_device_unless_it_is_set(monkeypatch, device, capability, setting, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    datasets = [read_dataset((PICTURES, LABELS))]
    settings = Settings(mixed_precision=setting)
    plan = make_plan(datasets, ["0", "1"], JobOptions(learner="cnn"), settings, torch.device(device))
    assert plan.single.mixed_precision is expected
