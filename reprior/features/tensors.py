"""The named tensors that a model's graph takes, a batch at a time."""

from dataclasses import dataclass, field

import numpy as np
from tokenizers import Tokenizer

from reprior.core.errors import Notice
from reprior.features.columns import read_texts
from reprior.features.schema import ImageSchema, Schema, SparseSchema, TableSchema, padded_entries
from reprior.io.dataset import Dataset
from reprior.io.table import Table

# Pictures and texts go in smaller batches, since an encoder's memory grows with them.
BATCH_ROWS, HEAVY_BATCH_ROWS = 1024, 32
# Sparse rows are padded to the longest.
BATCH_ENTRIES = 2**18


@dataclass
class Tensors:
    """Pictures are decoded and texts tokenised batch by batch, since all of them would not fit in memory."""

    schema: Schema
    dataset: Dataset
    tokenizer: Tokenizer | None = None
    warnings: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.features, self.texts = np.empty((len(self.dataset), 0), np.float32), {}
        if not isinstance(self.schema, ImageSchema):
            features, self.warnings = self.schema.prepare(self.dataset)
            self.features = features.astype(np.float32, copy=False)
        self.sparse_rows = self.schema.scaled(self.dataset) if isinstance(self.schema, SparseSchema) else None
        if isinstance(self.schema, TableSchema) and isinstance(table := self.dataset.content, Table):
            self.texts = {f"tokens_{i}": read_texts(table, name) for i, name in enumerate(self.schema.texts)}

    @property
    def batch_rows(self) -> int:
        if self.sparse_rows is not None:
            return int(np.clip(BATCH_ENTRIES // (np.diff(self.sparse_rows.indptr).max() + 1), 1, BATCH_ROWS))
        return HEAVY_BATCH_ROWS if self.texts or isinstance(self.schema, ImageSchema) else BATCH_ROWS

    def take(self, rows: range) -> dict[str, np.ndarray]:
        if isinstance(self.schema, ImageSchema):
            return {"pixels": self.schema.prepare(self.dataset, rows)[0]}
        batch = {"features": self.features[rows.start : rows.stop]} if self.features.shape[1] else {}
        if self.sparse_rows is not None:
            batch |= padded_entries(self.sparse_rows[rows.start : rows.stop])
        return batch | {name: self.tokens(texts[rows.start : rows.stop]) for name, texts in self.texts.items()}

    def tokens(self, texts: list[str]) -> np.ndarray:
        assert self.tokenizer is not None
        return np.array([encoding.ids for encoding in self.tokenizer.encode_batch(texts)], np.int64)
