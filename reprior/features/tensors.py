"""The named tensors that a model's graph takes, a batch at a time."""

from dataclasses import dataclass, field

import numpy as np
from tokenizers import Tokenizer

from reprior.core.errors import Notice
from reprior.features.columns import read_texts
from reprior.features.schema import ImageSchema, Schema, TableSchema
from reprior.io.dataset import Dataset
from reprior.io.table import Table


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
        if isinstance(self.schema, TableSchema) and isinstance(table := self.dataset.content, Table):
            self.texts = {f"tokens_{i}": read_texts(table, name) for i, name in enumerate(self.schema.texts)}

    def take(self, rows: range) -> dict[str, np.ndarray]:
        if isinstance(self.schema, ImageSchema):
            return {"pixels": self.schema.prepare(self.dataset, rows)[0]}
        batch = {"features": self.features[rows.start : rows.stop]} if self.features.shape[1] else {}
        return batch | {name: self.tokens(texts[rows.start : rows.stop]) for name, texts in self.texts.items()}

    def tokens(self, texts: list[str]) -> np.ndarray:
        assert self.tokenizer is not None
        return np.array([encoding.ids for encoding in self.tokenizer.encode_batch(texts)], np.int64)
