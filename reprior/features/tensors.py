"""The named tensors that a model's graph takes, a batch at a time."""

from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from reprior.core.errors import Notice
from reprior.features.columns import WordsFeature, read_texts
from reprior.features.legibility import unreadable_warnings
from reprior.features.schema import ImageSchema, Schema, SparseSchema, TableSchema, padded_entries
from reprior.io.dataset import Dataset

# Pictures and texts go in smaller batches, since an encoder's memory grows with them.
BATCH_ROWS = 1024
HEAVY_BATCH_ROWS = 32
# Sparse rows are padded to the longest.
BATCH_ENTRIES = 2**18


class Tensors:
    """Pictures are decoded, and texts tokenised or hashed, batch by batch: all of them would not fit in memory."""

    def __init__(self, schema: Schema, dataset: Dataset, tokenizer: Tokenizer | None = None) -> None:
        self.schema = schema
        self.dataset = dataset
        self.tokenizer = tokenizer
        self.sparse_rows = schema.scaled(dataset) if isinstance(schema, SparseSchema) else None
        self.texts: dict[str, list[str]] = {}
        self.warnings: list[Notice] = []
        # The columns of `features` but for hashed words, and where among them each block of those goes.
        self.plain_features = np.empty((len(dataset), 0), np.float32)
        self._words: list[tuple[int, WordsFeature, list[str]]] = []
        if isinstance(schema, TableSchema) and (schema.texts or any(f.type == "words" for f in schema.features)):
            schema = self._set_texts_aside(schema)
        self.plain_schema = schema
        if not isinstance(schema, ImageSchema):
            plain, warnings = schema.prepare(dataset)
            self.plain_features, self.warnings = plain.astype(np.float32, copy=False), warnings + self.warnings

    @property
    def features(self) -> np.ndarray:
        return self._features(slice(None))

    @property
    def batch_rows(self) -> int:
        if self.sparse_rows is not None:
            return int(np.clip(BATCH_ENTRIES // (np.diff(self.sparse_rows.indptr).max() + 1), 1, BATCH_ROWS))
        return HEAVY_BATCH_ROWS if self.texts or isinstance(self.schema, ImageSchema) else BATCH_ROWS

    def take(self, rows: range) -> dict[str, np.ndarray]:
        if isinstance(self.schema, ImageSchema):
            return {"pixels": self.schema.prepare(self.dataset, rows)[0]}
        part = slice(rows.start, rows.stop)
        batch = {"features": features} if (features := self._features(part)).shape[1] else {}
        if self.sparse_rows is not None:
            batch |= padded_entries(self.sparse_rows[part])
        return batch | {name: self.tokens(texts[part]) for name, texts in self.texts.items()}

    def tokens(self, texts: list[str]) -> np.ndarray:
        assert self.tokenizer is not None
        return np.array([encoding.ids for encoding in self.tokenizer.encode_batch(texts)], np.int64)

    def _set_texts_aside(self, schema: TableSchema) -> TableSchema:
        table = schema.table_of(self.dataset)
        start = 0
        for position, name in enumerate(schema.texts):
            texts = self.texts[f"tokens_{position}"] = read_texts(table, name)
            self.warnings += unreadable_warnings(self.tokenizer, name, texts) if self.tokenizer else []
        for feature in schema.features:
            if isinstance(feature, WordsFeature):
                self._words.append((start, feature, read_texts(table, feature.name)))
            else:
                start += feature.width
        return schema.model_copy(update={"features": [f for f in schema.features if f.type != "words"]})

    def _features(self, rows: slice) -> np.ndarray:
        if not self._words:
            return self.plain_features[rows]
        first, *others = np.split(self.plain_features[rows], [start for start, _, _ in self._words], axis=1)
        hashed = (feature.hashed(texts[rows]) for _, feature, texts in self._words)
        return np.hstack([first, *chain.from_iterable(zip(hashed, others, strict=True))])
