import subprocess
import sys

import pytest
import torch

from reprior.learners.memory import in_batches

# In a process of its own, since a peak is never reset. getrusage would give the parent's.
SCORE_MANY_ROWS = """
import numpy as np, torch
from reprior.learners.models.ridge import KernelRidge
shapes = {"directions": (20, 4096), "offsets": 4096, "weight": (4096, 5), "bias": 5}
params = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
for rows in (1000, 50_000):
    KernelRidge(None, torch.device("cpu")).logits(params, np.ones((rows, 20), np.float32))
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.parametrize("rows", [1, 4, 5, 11])
def test_batches_give_what_one_batch_would(rows):
    x = torch.arange(2 * rows).view(rows, 2)
    assert torch.equal(in_batches(lambda part: 3 * x[part], rows, 4), 3 * x)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_scoring_many_rows_does_not_keep_each_batchs_memory():
    few, many = map(int, subprocess.check_output([sys.executable, "-c", SCORE_MANY_ROWS]).split())
    assert many - few < 200 * 1024  # KiB. Every batch's features together are 800 MB.
