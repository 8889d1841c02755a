"""Choose a text encoder by what its tokenizer can read."""

from contextlib import suppress

from reprior.core.errors import Notice, UnavailableError
from reprior.features.legibility import SLIGHT, TOO_MUCH, unreadable_share
from reprior.learners.views.encoders import load_tokenizer

NO_ENCODER = Notice(
    code="unreadable_text",
    message="No available encoder can read this text, so its words and character n-grams are hashed. "
    "For better, add an encoder for its language to REPRIOR_TEXT_ENCODERS.",
)


def legible_encoder(names: list[str], sample: list[str]) -> str | None:
    """The first that reads nearly all of the sample, or else the one that reads most, if that is enough."""
    if all(map(str.isascii, sample)):
        return names[0]
    shares = {names[0]: unreadable_share(load_tokenizer(names[0]), sample)}
    for name in names[1:]:
        if min(shares.values()) > SLIGHT:
            with suppress(UnavailableError):
                shares[name] = unreadable_share(load_tokenizer(name), sample)
    best = min(shares, key=shares.__getitem__)
    return best if shares[best] <= TOO_MUCH else None
