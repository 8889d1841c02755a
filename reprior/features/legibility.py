"""How much of some texts a tokenizer can read."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from reprior.core.errors import Notice

SAMPLE_TEXTS = 300
SAMPLE_CHARACTERS = 500
# Shares of unreadable text. Past the first, another encoder is looked for. Past the second, hashed n-grams are
# better than the best encoder.
SLIGHTLY_UNREADABLE = 0.02
TOO_UNREADABLE = 0.1


def sample_of(texts: Sequence[str]) -> list[str]:
    return [text[:SAMPLE_CHARACTERS] for text in texts[:: 1 + len(texts) // SAMPLE_TEXTS]]


def unreadable_share(tokenizer: Tokenizer, sample: list[str]) -> float:
    """The share of characters that are not ASCII and become the unknown token, or are spelled out letter by letter."""
    if all(map(str.isascii, sample)):
        return 0
    unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
    lost = 0
    for text, encoding in zip(sample, tokenizer.encode_batch(sample, add_special_tokens=False), strict=True):
        spans = [(text[start:end], token) for (start, end), token in zip(encoding.offsets, encoding.ids, strict=True)]
        # One emoji may say as much as a word.
        lost += sum(max(len(span), 5) for span, token in spans if token in unknown and not span.isascii())
        lost += _count_spelled_out([span for span, _ in spans])
    return min(lost / sum(map(len, sample)), 1)


def _count_spelled_out(spans: list[str]) -> int:
    """The tokens of a text in an alphabet such as Greek or Cyrillic, if most of them are single letters."""
    foreign = [span for span in spans if span.isalpha() and "\u0370" <= span[0] < "\u1e00"]
    is_spelled_out = len(foreign) > 5 and sum(map(len, foreign)) < 1.5 * len(foreign)
    return len(foreign) if is_spelled_out else 0


def unreadable_warnings(tokenizer: Tokenizer, name: str, texts: Sequence[str]) -> list[Notice]:
    share = unreadable_share(tokenizer, sample_of(texts))
    if share <= SLIGHTLY_UNREADABLE:
        return []
    message = (
        f"The encoder cannot read about {share:.0%} of the text in {name!r}. Run the job with a multilingual one in "
        "learner.encoder, or with the learner `linear`, which reads any script."
    )
    return [Notice(code="unreadable_text", message=message)]
