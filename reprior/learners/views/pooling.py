"""How an encoder's tokens become one vector, as its sentence-transformers configuration says."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch


def _last_token(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    is_last = mask.cumsum(dim=1) == mask.sum(dim=1, keepdim=True)
    return (states * mask * is_last).sum(dim=1)


# Each takes the states (rows, tokens, width) and a mask (rows, tokens, 1). Only the direction of its result is used.
POOLINGS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: (states - 1e4 * (1 - mask)).amax(dim=1),
    "mean": lambda states, mask: (states * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1),
    "weightedmean": lambda states, mask: (states * mask * mask.cumsum(dim=1)).sum(dim=1),
    "lasttoken": _last_token,
}


def pooling_of(folder: Path) -> list[str]:
    """The model's modes of pooling. It is the mean if the model names none."""
    paths = [module["path"] for module in _read_json(folder / "modules.json") or () if "Pooling" in module["type"]]
    config = _read_json(folder / (paths[0] if paths else "1_Pooling") / "config.json") or {}
    # A configuration has either flags, as in "pooling_mode_cls_token": true, or names, as in "pooling_mode": "cls".
    modes = [key.removeprefix("pooling_mode_").partition("_")[0] for key, value in config.items() if value is True]
    names = config.get("pooling_mode", [])
    modes += [names] if isinstance(names, str) else names
    return [mode for mode in POOLINGS if mode in modes] or ["mean"]


def trained_length(folder: Path) -> int | None:
    """The most tokens that the model was trained on, if it says."""
    config = _read_json(folder / "sentence_bert_config.json") or {}
    return config.get("max_seq_length")


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else None
