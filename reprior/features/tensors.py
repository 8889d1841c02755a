"""The named tensors that a model's graph takes, a batch at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from reprior.core.errors import Notice
from reprior.features.columns import WordsFeature, read_texts
from reprior.features.legibility import unreadable_warnings
from reprior.features.schema import ImageSchema, Schema, SparseSchema, TableSchema, padded_entries
from reprior.io.dataset import Dataset

BATCH_ROWS = 1024
# Pictures and texts go in smaller batches, since an encoder's memory grows with them.
HEAVY_BATCH_ROWS = 32
# The most entries in a batch of sparse rows, which are padded to the longest.
BATCH_ENTRIES = 2**18


def as_index(rows: Sequence[int]) -> slice | np.ndarray:
    """Rows that follow each other are a slice, which copies nothing."""
    return slice(rows.start, rows.stop, rows.step) if isinstance(rows, range) else np.asarray(rows, int)


class _WordsColumn(NamedTuple):
    # How many of the plain features stand before its block.
    start: int
    feature: WordsFeature
    texts: list[str]


class Tensors:
    """Pictures are decoded, and texts tokenised or hashed, batch by batch: all of them would not fit in memory."""

    def __init__(self, schema: Schema, dataset: Dataset, tokenizer: Tokenizer | None = None) -> None:
        self.schema = schema
        self.dataset = dataset
        self.tokenizer = tokenizer
        self.sparse_rows = schema.scaled(dataset) if isinstance(schema, SparseSchema) else None
        self.texts: dict[str, list[str]] = {}
        self.warnings: list[Notice] = []
        self._words: list[_WordsColumn] = []
        # The plain features are all but the hashed words. They are small enough to prepare at once.
        self.plain_schema = self._set_texts_aside(schema) if isinstance(schema, TableSchema) else schema
        self.plain_features = np.empty((len(dataset), 0), np.float32)
        if not isinstance(schema, ImageSchema):
            features, warnings = self.plain_schema.prepare(dataset)
            self.plain_features = features.astype(np.float32, copy=False)
            self.warnings = warnings + self.warnings

    @property
    def features(self) -> np.ndarray:
        return self._features(range(len(self.dataset))) if self._words else self.plain_features

    @property
    def batch_rows(self) -> int:
        if self.sparse_rows is not None:
            longest_row = np.diff(self.sparse_rows.indptr).max()
            return int(np.clip(BATCH_ENTRIES // (longest_row + 1), 1, BATCH_ROWS))
        if isinstance(self.schema, TableSchema) and self.schema.verbatim_texts:
            return 1
        return HEAVY_BATCH_ROWS if self.texts or isinstance(self.schema, ImageSchema) else BATCH_ROWS

    @property
    def batch_order(self) -> Sequence[int]:
        """The rows in the order in which to batch them. Texts of about the same length need little padding."""
        if not self.texts or len(self.dataset) <= self.batch_rows:
            return range(len(self.dataset))
        lengths = np.sum([self.token_counts(texts) for texts in self.texts.values()], axis=0)
        return np.argsort(lengths, kind="stable").tolist()

    def take(self, rows: Sequence[int]) -> dict[str, np.ndarray]:
        if isinstance(self.schema, ImageSchema):
            return {"pixels": self.schema.prepare(self.dataset, rows)[0]}
        features = self._features(rows)
        batch = {"features": features} if features.shape[1] else {}
        if self.sparse_rows is not None:
            batch |= padded_entries(self.sparse_rows[as_index(rows)])
        return batch | {name: self.tokens([texts[row] for row in rows]) for name, texts in self.texts.items()}

    def tokens(self, texts: list[str]) -> np.ndarray:
        assert self.tokenizer is not None
        return np.array([encoding.ids for encoding in self.tokenizer.encode_batch(texts)], np.int64)

    def token_counts(self, texts: list[str]) -> list[int]:
        assert self.tokenizer is not None
        batches = (texts[start : start + BATCH_ROWS] for start in range(0, len(texts), BATCH_ROWS))
        return [sum(each.attention_mask) for batch in batches for each in self.tokenizer.encode_batch(batch)]

    def _set_texts_aside(self, schema: TableSchema) -> TableSchema:
        """Reads the columns of text, and gives the schema without its hashed words."""
        plain = [feature for feature in schema.features if not isinstance(feature, WordsFeature)]
        if not schema.texts and len(plain) == len(schema.features):
            return schema
        table = schema.table_of(self.dataset)
        for position, name in enumerate(schema.texts):
            if schema.verbatim_texts:
                texts = table.column(name).cast(str).fill_null("").to_list()
            else:
                texts = read_texts(table, name)
            self.texts[f"tokens_{position}"] = texts
            if self.tokenizer:
                self.warnings += unreadable_warnings(self.tokenizer, name, texts)
        start = 0
        for feature in schema.features:
            if isinstance(feature, WordsFeature):
                self._words.append(_WordsColumn(start, feature, read_texts(table, feature.name)))
            else:
                start += feature.width
        return schema.model_copy(update={"features": plain})

    def _features(self, rows: Sequence[int]) -> np.ndarray:
        """The plain features, with each block of hashed words in its place among them."""
        plain_features = self.plain_features[as_index(rows)]
        if not self._words:
            return plain_features
        first, *after_words = np.split(plain_features, [words.start for words in self._words], axis=1)
        blocks = [first]
        for words, plain in zip(self._words, after_words, strict=True):
            blocks += [words.feature.hashed([words.texts[row] for row in rows]), plain]
        return np.hstack(blocks)
