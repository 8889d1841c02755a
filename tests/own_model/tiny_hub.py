"""Classifiers of several families with random weights, saved as a hub holds them."""

import string

import torch
import transformers
from tokenizers import pre_tokenizers

LABELS = {"id2label": {0: "no", 1: "yes"}, "label2id": {"no": 0, "yes": 1}}
BERT_SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
LETTERS = string.ascii_letters + "!,."
WORDS = ["the", "was", "and", "film", "plot"]


def numbered(*tokens):
    return {token: number for number, token in enumerate(tokens)}


def bert(folder):
    vocabulary = numbered("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *LETTERS, *(f"##{c}" for c in LETTERS))
    config = transformers.BertConfig(**BERT_SIZES, **LABELS, vocab_size=len(vocabulary))
    return config, transformers.BertTokenizer(vocab=vocabulary)


def gpt2(folder):
    """It has no token for padding, and its token 0 is "!"."""
    vocabulary = numbered(*sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt", "<|endoftext|>")
    ends = {"bos_token_id": 257, "eos_token_id": 257}
    config = transformers.GPT2Config(n_embd=8, n_layer=1, n_head=2, vocab_size=258, **ends, **LABELS)
    return config, transformers.GPT2Tokenizer(vocab=vocabulary, merges=[("Ġ", "t")])


def bart(folder):
    """It reads its answer at the last "</s>"."""
    vocabulary = numbered("<s>", "<pad>", "</s>", "<unk>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt", "<mask>")
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    halves = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.BartConfig(d_model=8, vocab_size=len(vocabulary), **halves, **LABELS)
    return config, transformers.BartTokenizer(vocab=vocabulary, merges=[("Ġ", "t")])


def xlnet(folder):
    """It reads its answer at the last token, which has a type of its own."""
    pieces = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>", "▁", *WORDS, *LETTERS]
    config = transformers.XLNetConfig(d_model=8, n_layer=1, n_head=2, d_inner=8, vocab_size=len(pieces), **LABELS)
    return config, transformers.XLNetTokenizer(vocab=[(piece, -1.0) for piece in pieces])


def bertweet(folder, **settings):
    """Its tokenizer is written in Python, and it has two positions more than it takes tokens."""
    pieces = [*WORDS, *LETTERS, *(f"{c}@@" for c in LETTERS), "th@@"]
    merges = ["t h", "th e</w>", "w a", "wa s</w>", "a n", "an d</w>", "f i", "fi l", "fil m</w>"]
    files = {"vocab.txt": pieces, "bpe.codes": merges}
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line} 1\n" for line in lines))
    tokenizer = transformers.BertweetTokenizer(*(str(folder / name) for name in files), **settings)
    tokenizer.save_vocabulary = lambda *_, **__: ()  # It would write the merges in a form that it cannot read.
    config = transformers.RobertaConfig(**BERT_SIZES, **LABELS, vocab_size=len(tokenizer), max_position_embeddings=130)
    return config, tokenizer


def save_text_classifier(folder, family, **settings):
    config, tokenizer = family(folder, **settings)
    tokenizer.save_pretrained(folder)
    return _save(folder, transformers.AutoModelForSequenceClassification.from_config(config))


def save_picture_classifier(folder, processor):
    processor.save_pretrained(folder)
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic", **LABELS)
    return _save(folder, transformers.ResNetForImageClassification(config))


def _save(folder, network):
    """The usual starting weights are so small that every row would get the same scores."""
    torch.manual_seed(0)
    for parameter in network.parameters():
        if parameter.ndim > 1:
            torch.nn.init.normal_(parameter, std=0.4)
    network.save_pretrained(folder)
    return str(folder)
