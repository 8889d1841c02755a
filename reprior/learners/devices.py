"""Choose the device to train on. A GPU counts as usable only once it has passed a trial computation."""

import logging
from contextlib import AbstractContextManager
from functools import cache

import torch
from torch.nn import functional

from reprior.core.errors import UnavailableError

log = logging.getLogger(__name__)

BFLOAT16_CAPABILITY = (8, 0)  # NVIDIA's Ampere


def choose_device(setting: str) -> torch.device:
    if setting == "auto":
        cards = usable_gpus()
        if not cards and torch.cuda.device_count():
            log.warning("No GPU can be used, so jobs run on the CPU.")
        return torch.device("cuda", cards[0]) if cards else torch.device("cpu")
    device = torch.device(setting)
    if device.type == "cpu":
        return device
    candidates = [index for index in range(torch.cuda.device_count()) if device.index in (None, index)]
    usable = [index for index in candidates if gpu_fault(index) is None]
    if usable:
        return torch.device("cuda", usable[0])
    cause = f"the GPU cannot be used: {gpu_fault(candidates[0])}" if candidates else "there is no such GPU"
    raise UnavailableError("no_gpu", f"REPRIOR_DEVICE is {setting}, but {cause}. Set it to auto.")


def usable_gpus() -> list[int]:
    return [index for index in range(torch.cuda.device_count()) if gpu_fault(index) is None]


@cache
def gpu_fault(index: int) -> str | None:
    """Why a GPU cannot be used, or None. torch lists one even if its driver is too old or kernels are missing."""
    try:
        ones = torch.ones(1, 1, 4, 4, device=torch.device("cuda", index))
        total = functional.conv2d(ones @ ones, ones).item()
        fault = None if total == 64 else f"a trial sum gave {total}"
    except Exception as error:  # Each part of CUDA fails in its own way.
        fault = str(error).strip().partition("\n")[0]
    if fault:
        log.warning("GPU %d cannot be used: %s", index, fault)
    return fault


def has_bfloat16(device: torch.device) -> bool:
    """Older GPUs and most CPUs only emulate it, which is slower than float32."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= BFLOAT16_CAPABILITY


def full_precision() -> AbstractContextManager[None]:
    """By default cuDNN's convolutions use TF32, whose 10 bits would make a job's scores differ from its artifact's."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


def training_precision() -> AbstractContextManager[None]:
    """Training, unlike scoring, may use TF32."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=True)
