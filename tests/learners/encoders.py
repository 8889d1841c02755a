"""What the tests of pretrained models share."""

import os

import pytest
import transformers

QUICK = {"effort": 0.05, "folds": 2}
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
needs_hub = pytest.mark.skipif(os.environ.get("REQUIRE_HUB") != "1", reason="downloads a model: set REQUIRE_HUB=1")


def save_bert(folder, words):
    """A tiny text encoder with random weights, which knows only these words."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    transformers.BertModel(transformers.BertConfig(**TINY, vocab_size=len(tokens))).save_pretrained(folder)
    transformers.BertTokenizer(vocab={token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    return str(folder)
