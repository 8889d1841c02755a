"""A card for each worker, where several workers on one host see the same cards."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from reprior.core.settings import Settings
from reprior.learners.devices import choose_device, usable_cards


@contextmanager
def own_device(settings: Settings) -> Iterator[str]:
    device = choose_device(settings.device)
    if device.type != "cuda" or ":" in settings.device:
        yield str(device)
        return
    # Each container numbers its cards from 0, so they are told apart by UUID.
    usable = usable_cards()
    cards = [str(torch.cuda.get_device_properties(index).uuid) for index in usable]
    with free_card(cards, settings.data_dir / "cards") as position:
        torch.cuda.set_device(usable[position])
        yield f"cuda:{usable[position]}"


@contextmanager
def free_card(cards: Sequence[str], folder: Path) -> Iterator[int]:
    """The first card that no other worker holds. With more workers than cards, they share evenly."""
    folder.mkdir(exist_ok=True)
    for seat in count():
        index = seat % len(cards)
        try:
            held = FileLock(folder / f"{cards[index]}-{seat // len(cards)}.lock").acquire(blocking=False)
        except Timeout:
            continue
        with held:
            yield index
        return
