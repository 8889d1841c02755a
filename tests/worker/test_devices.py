from contextlib import ExitStack

import pytest
import torch

from reprior.core.errors import UnavailableError
from reprior.learners import devices
from reprior_worker.devices import free_card

CARDS = ["first", "second"]


def test_workers_take_free_cards_and_then_share_them_evenly(tmp_path):
    with free_card(CARDS, tmp_path) as own:
        with ExitStack() as others:
            assert [own, *(others.enter_context(free_card(CARDS, tmp_path)) for _ in range(3))] == [0, 1, 0, 1]
        with free_card(CARDS, tmp_path) as later:
            assert later == 1


def test_a_card_that_fails_its_trial_is_not_used(monkeypatch, caplog):
    def no_kernels(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with more flags")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernels)
    monkeypatch.setattr(devices, "gpu_fault", devices.gpu_fault.__wrapped__)
    assert devices.choose_device("auto").type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(UnavailableError, match="no kernel image"):
        devices.choose_device("cuda")
