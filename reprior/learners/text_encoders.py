"""Choose a text encoder by what its tokenizer can read."""

from contextlib import suppress

from reprior.core.errors import Notice, UnavailableError
from reprior.features.legibility import SLIGHTLY_UNREADABLE, TOO_UNREADABLE, unreadable_share
from reprior.learners.views.encoders import load_tokenizer

NO_ENCODER = Notice(
    code="unreadable_text",
    message="No available encoder can read this text, so its words and character n-grams are hashed. "
    "For better, add an encoder for its language to REPRIOR_TEXT_ENCODERS.",
)


def legible_encoder(names: list[str], sample: list[str]) -> str | None:
    """The first encoder that reads nearly all of the sample, or else the one that reads most, if that is enough."""
    first, *others = names
    if all(map(str.isascii, sample)):
        return first
    unreadable = {first: unreadable_share(load_tokenizer(first), sample)}
    for name in others:
        if min(unreadable.values()) <= SLIGHTLY_UNREADABLE:
            break
        with suppress(UnavailableError):
            unreadable[name] = unreadable_share(load_tokenizer(name), sample)
    best = min(unreadable, key=unreadable.__getitem__)
    return best if unreadable[best] <= TOO_UNREADABLE else None
