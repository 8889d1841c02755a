"""How an encoder's tokens become one vector, as its sentence-transformers configuration says."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

# From the states (rows, tokens, width) and a mask (rows, tokens, 1). Only a vector's direction is used.
POOLINGS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: (states - 1e4 * (1 - mask)).amax(dim=1),
    "mean": lambda states, mask: (states * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1),
    "weightedmean": lambda states, mask: (states * mask * mask.cumsum(dim=1)).sum(dim=1),
    "lasttoken": lambda states, mask: (states * mask * (mask.cumsum(dim=1) == mask.sum(dim=1, keepdim=True))).sum(
        dim=1
    ),
}


def pooling_of(folder: Path) -> list[str]:
    """The mean, for a model that does not say."""
    paths = [module["path"] for module in _read(folder / "modules.json") or () if "Pooling" in module["type"]]
    config = _read(folder / next(iter(paths), "1_Pooling") / "config.json") or {}
    # Such as "pooling_mode": "cls", or "pooling_mode_cls_token": true.
    said = [key.removeprefix("pooling_mode_").partition("_")[0] for key, value in config.items() if value is True]
    named = config.get("pooling_mode", [])
    said += [named] if isinstance(named, str) else named
    return [mode for mode in POOLINGS if mode in said] or ["mean"]


def trained_length(folder: Path) -> int | None:
    return (_read(folder / "sentence_bert_config.json") or {}).get("max_seq_length")


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else None
