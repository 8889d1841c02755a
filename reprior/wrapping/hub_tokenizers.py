"""A hub's tokenizer in the form that a served model runs, which has neither `transformers` nor torch."""

from typing import Any

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

# fastBPE's merges mark the last piece of a word, and its vocabulary marks all the others.
WORD_END = "</w>"
CONTINUED = "@@"


def portable_tokenizer(own: Any, most_tokens: int) -> Tokenizer:
    """Only a comparison shows whether it is the same as `own`, which may change a text in Python first.

    An id past `own`'s vocabulary stands for the unknown token.
    """
    if hasattr(own, "backend_tokenizer"):
        tokenizer = Tokenizer.from_str(own.backend_tokenizer.to_str())
    elif hasattr(own, "bpe_ranks"):
        tokenizer = _from_fast_bpe(own)
    else:
        raise ValueError(f"its {type(own).__name__} runs only inside transformers")
    tokenizer.enable_truncation(most_tokens, direction=own.truncation_side)
    # A network needs one token at least, and some tokenizers give none for an empty text.
    tokenizer.enable_padding(length=1, pad_id=filler_token(own))
    return tokenizer


def filler_token(own: Any) -> int:
    return own.eos_token_id or own.pad_token_id or 0


def _from_fast_bpe(own: Any) -> Tokenizer:
    """As BERTweet and PhoBERT split a text."""
    vocabulary = {}
    for token, number in own.get_vocab().items():
        if token in own.added_tokens_encoder:
            vocabulary[token] = number
        else:
            vocabulary[token.removesuffix(CONTINUED) if token.endswith(CONTINUED) else token + WORD_END] = number
    merges = [pair for pair in sorted(own.bpe_ranks, key=own.bpe_ranks.get) if len(pair) == 2]
    # A merge may use or give a piece that the vocabulary lacks.
    pieces = {piece for first, second in merges for piece in (first, second, first + second)}
    for number, piece in enumerate(sorted(pieces - vocabulary.keys()), start=first_unknown_id(own)):
        vocabulary[piece] = number

    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token=own.unk_token, end_of_word_suffix=WORD_END))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"\S+\n?"), "removed", invert=True)
    tokenizer.add_tokens(list(own.added_tokens_decoder.values()))
    ends = [(own.cls_token, own.cls_token_id), (own.sep_token, own.sep_token_id)]
    tokenizer.post_processor = processors.TemplateProcessing([own.cls_token, "$A", own.sep_token], special_tokens=ends)
    return tokenizer


def first_unknown_id(own: Any) -> int:
    return max(own.get_vocab().values()) + 1
