"""A card for each worker, where several workers on one host see the same cards."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from reprior.core.settings import Settings
from reprior.learners.devices import choose_device, usable_gpus


@contextmanager
def own_device(settings: Settings) -> Iterator[str]:
    """The device for this worker. If the settings leave the choice of card open, it holds one inside the block."""
    device = choose_device(settings.device)
    names_a_card = ":" in settings.device
    if device.type != "cuda" or names_a_card:
        yield str(device)
        return
    # Each container numbers its cards from 0, so they are told apart by UUID.
    usable = usable_gpus()
    cards = [str(torch.cuda.get_device_properties(index).uuid) for index in usable]
    with free_card(cards, settings.data_dir / "cards") as position:
        torch.cuda.set_device(usable[position])
        yield f"cuda:{usable[position]}"


@contextmanager
def free_card(cards: Sequence[str], folder: Path) -> Iterator[int]:
    """The position of the first card that no other worker holds. More workers than cards share them evenly."""
    folder.mkdir(exist_ok=True)
    for number in count():
        # Each card has a lock for its first user, another for its second, and so on.
        user, position = divmod(number, len(cards))
        try:
            lock = FileLock(folder / f"{cards[position]}-{user}.lock").acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            yield position
        return
