"""Choose a text encoder by what its tokenizer can read."""

import re
from contextlib import suppress

import numpy as np
from tokenizers import Tokenizer

from reprior.core.errors import Notice, UnavailableError
from reprior.features.legibility import SLIGHTLY_UNREADABLE, TOO_UNREADABLE, unreadable_share
from reprior.learners.views.encoders import load_tokenizer

# A tokenizer cuts the words of its own language into about 1.1 pieces, and those of another into 1.7 or more.
MANY_PIECES = 1.4
# Another tokenizer knows a text's language better if it needs less than this share of the pieces. Jargon and names are
# cut up by both.
FEWER_PIECES = 0.85
# It is chosen if that holds for this share of the texts.
FOREIGN_SHARE = 0.15
_WORD = re.compile(r"[^\W\d_]+")

NO_ENCODER = Notice(
    code="unreadable_text",
    message="No available encoder can read this text, so its words and character n-grams are hashed. "
    "For better, add an encoder for its language to REPRIOR_TEXT_ENCODERS.",
)


def legible_encoder(names: list[str], sample: list[str]) -> str | None:
    """The first encoder that knows the sample's script and language, or else the best one, if it can read enough."""
    best, *others = names
    if not others and all(map(str.isascii, sample)):
        return best
    tokenizer = load_tokenizer(best)
    unreadable = unreadable_share(tokenizer, sample)
    pieces = _pieces_per_word(tokenizer, sample)
    for name in others:
        if unreadable <= SLIGHTLY_UNREADABLE and np.mean(pieces > MANY_PIECES) < FOREIGN_SHARE:
            break
        with suppress(UnavailableError):
            tokenizer = load_tokenizer(name)
            its_unreadable = unreadable_share(tokenizer, sample)
            its_pieces = _pieces_per_word(tokenizer, sample)
            reads_more = unreadable > max(its_unreadable, SLIGHTLY_UNREADABLE)
            knows_language = np.mean(its_pieces < FEWER_PIECES * pieces) >= FOREIGN_SHARE
            if reads_more or (knows_language and its_unreadable <= max(unreadable, SLIGHTLY_UNREADABLE)):
                best = name
                unreadable = its_unreadable
                pieces = its_pieces
    return best if unreadable <= TOO_UNREADABLE else None


def _pieces_per_word(tokenizer: Tokenizer, sample: list[str]) -> np.ndarray:
    """For each text. An unknown word counts as many pieces."""
    texts = [words for text in sample if (words := _WORD.findall(text.lower()))] or [["a"]]
    encodings = tokenizer.encode_batch([" ".join(words) for words in texts], add_special_tokens=False)
    unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
    pieces = [sum(each.attention_mask) + 3 * sum(token in unknown for token in each.ids) for each in encodings]
    return np.array(pieces) / [len(words) for words in texts]
