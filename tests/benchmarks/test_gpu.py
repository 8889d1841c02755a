"""Every row of the GPU's benchmark runs on the CPU, so that a card's first run does not fail on the script."""

import pytest
from typer.testing import CliRunner

from benchmarks import gpu
from reprior.learners.models.convolutional import Cnn, ResNet18

SMALL = ["--device=cpu", "--effort=0.05", "--source-rows=120", "--large-source-rows=200"]


@pytest.mark.slow
def test_the_whole_script_runs_and_the_cpu_agrees_with_itself(monkeypatch):
    monkeypatch.setattr(ResNet18, "build", Cnn.build)  # Its size alone would take a minute.
    for kind in Cnn, ResNet18:
        monkeypatch.setattr(kind, "budget", lambda learner, examples: (2, 8))
    answer = CliRunner().invoke(gpu.app, SMALL, catch_exceptions=False)
    assert answer.exit_code == 0, answer.output
    for row in "mlp", "cnn", "resnet18, float32", "default job, pictures", "default job, large table":
        assert answer.output.count(f"\n{row} ") == 2


@pytest.mark.slow
def test_a_device_that_disagrees_fails_the_script(monkeypatch):
    figures = {"seconds": 1, "on the CPU": 2, "a share differs": 0.1}
    monkeypatch.setattr(gpu, "beside_cpu", lambda *arguments, **options: figures)
    monkeypatch.setattr(gpu, "plain_loop", lambda *arguments: None)
    answer = CliRunner().invoke(gpu.app, SMALL)
    assert answer.exit_code == 1
    assert "does not agree" in answer.output
