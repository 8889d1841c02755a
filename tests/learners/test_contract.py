"""What every trained learner must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import pytest
import torch

from reprior.artifact.graph import Graph, open_session
from reprior.artifact.screening import screen_graph
from reprior.core.errors import UnavailableError
from reprior.features.schema import ImageSchema
from reprior.learners.base import TrainingSet
from reprior.learners.devices import choose_device
from reprior.learners.models.convolutional import Cnn, ResNet18
from reprior.learners.models.discriminant import Discriminant
from reprior.learners.models.linear import Linear
from reprior.learners.models.perceptrons import Mlp, PaperMlp
from reprior.learners.models.ridge import KernelRidge, Ridge
from reprior.learners.models.trees import BoostedTrees, ExtraTrees
from reprior.learners.views.plain import Features, Pixels

CPU = torch.device("cpu")
SIDE = 8


class BriefCnn(Cnn):
    def budget(self, examples):
        return 40, 32


class BriefResNet18(ResNet18):
    def budget(self, examples):
        return 30, 16

    def build(self, shape, classes):
        """Without the last two stages, which hold nine tenths of the weights and no new kind of layer."""
        network = super().build(shape, classes)
        network.layer3 = network.layer4 = torch.nn.Sequential()
        network.fc = torch.nn.Linear(128, classes)
        return network


ON_VECTORS = [Linear, Ridge, KernelRidge, Discriminant, Mlp, PaperMlp, BoostedTrees, ExtraTrees]
LEARNERS = [*ON_VECTORS, BriefCnn, BriefResNet18]


def each(kinds):
    cases = [pytest.param(kind, marks=pytest.mark.slow) if kind is BriefResNet18 else kind for kind in kinds]
    return pytest.mark.parametrize("kind", cases, ids=lambda kind: kind.name)


def make(kind, device=CPU):
    if issubclass(kind, Cnn):
        return kind(Pixels(ImageSchema(height=SIDE, width=SIDE, channels=3)), device)
    return kind(Features(4), device, effort=1 if kind is PaperMlp else 0.2)


def examples_for(kind, seed=0, gap=5.0, classes=3, rows=300):
    """Class k is high in column k, or in colour channel k."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    x = rng.normal(size=(rows, 4)) + gap * np.eye(4)[labels]
    if issubclass(kind, Cnn):
        x = 70 + 20 * x[:, None, None, :3] + rng.normal(0, 2, (rows, SIDE, SIDE, 3))
        return TrainingSet(x.clip(0, 255).astype(np.uint8), labels, np.ones(rows), classes)
    return TrainingSet(x.astype(np.float32), labels, np.ones(rows), classes)


@cache
def trained(kind):
    return make(kind).fit(examples_for(kind), seed=0)


def accuracy(learner, params, examples):
    return np.mean(learner.logits(params, examples.x).argmax(axis=1) == examples.labels)


@each(LEARNERS)
def test_it_learns_a_simple_problem(kind):
    assert accuracy(make(kind), trained(kind), examples_for(kind, seed=1)) > 0.9


@each(ON_VECTORS)
def test_it_learns_two_classes(kind):
    params = make(kind).fit(examples_for(kind, classes=2), seed=0)
    assert accuracy(make(kind), params, examples_for(kind, seed=1, classes=2)) > 0.9


@each(LEARNERS)
def test_the_same_seed_gives_the_same_parameters_and_leaves_the_callers_random_state(kind):
    first = trained(kind)
    state = torch.manual_seed(123).get_state()
    np.testing.assert_equal(make(kind).fit(examples_for(kind), seed=0), first)
    assert torch.equal(torch.get_rng_state(), state)


@each(LEARNERS)
def test_weights_decide_between_rows_that_look_the_same(kind):
    learner = make(kind)
    x = examples_for(kind, gap=0, rows=100).x
    labels = np.repeat([0, 1], 100)
    for favoured in (0, 1):
        examples = TrainingSet(np.concatenate([x, x]), labels, np.where(labels == favoured, 1.9, 0.1), 2)
        assert np.mean(learner.logits(learner.fit(examples, seed=0), x).argmax(axis=1) == favoured) > 0.9


@each(LEARNERS)
def test_a_class_with_no_rows_has_a_finite_score_and_is_not_predicted(kind):
    learner = make(kind)
    examples = examples_for(kind)
    examples = replace(examples, labels=examples.labels + 1, classes=5)
    logits = learner.logits(learner.fit(examples, seed=0), examples.x)
    assert logits.shape == (300, 5)
    assert np.isfinite(logits).all()
    assert np.mean(logits.argmax(axis=1) == examples.labels) > 0.9


@pytest.mark.slow
@each([*ON_VECTORS, BriefCnn])
@pytest.mark.parametrize("labels", [[0], [0, 1], [1, 1, 1], [0, 1] * 40])
def test_identical_rows_give_finite_scores(kind, labels):
    x = examples_for(kind).x
    examples = TrainingSet(x[[0] * len(labels)], np.array(labels), np.ones(len(labels)), 2)
    assert np.isfinite(make(kind).logits(make(kind).fit(examples, seed=0), x)).all()


@each(LEARNERS)
def test_the_emitted_graph_gives_the_same_logits_and_passes_screening(kind):
    learner = make(kind)
    x = examples_for(kind, seed=1).x
    graph = Graph()
    data = graph.finish(logits=learner.emit(trained(kind), graph, learner.view.emit(graph)))
    screen_graph(data)
    onnx.checker.check_model(data)
    session = open_session(data)
    for rows in (x, x[:1]):
        emitted = session.run(None, {next(iter(graph.inputs)): rows})[0]
        np.testing.assert_allclose(emitted, learner.logits(trained(kind), rows), atol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@each([kind for kind in LEARNERS if kind.uses_torch])
def test_a_gpu_learns_repeatably_and_scores_as_the_cpu_does(kind):
    on_gpu = make(kind, torch.device("cuda"))
    fresh = examples_for(kind, seed=1)
    params = on_gpu.fit(examples_for(kind), seed=0)
    assert accuracy(on_gpu, params, fresh) > 0.9
    np.testing.assert_equal(on_gpu.fit(examples_for(kind), seed=0), params)
    np.testing.assert_allclose(on_gpu.logits(params, fresh.x), make(kind).logits(params, fresh.x), atol=0.02)


def test_a_missing_gpu_is_named():
    assert choose_device("cpu") == CPU
    with pytest.raises(UnavailableError, match="REPRIOR_DEVICE is cuda:99"):
        choose_device("cuda:99")
