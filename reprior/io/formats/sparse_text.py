"""Sparse matrices as text: libsvm, which is also called svmlight, and Matrix Market."""

import io
import re
from pathlib import Path

import scipy.io
from scipy import sparse

from reprior.core.errors import InvalidInputError, Notice
from reprior.core.installs import importing_for
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.formats.arrays import as_array, attach_labels, dataset_from_array
from reprior.io.formats.text_files import open_text

# Comments and rows with no entry may come first.
# The groups are atomic, since Debian 12's Python 3.11.2 matches a possessive one, `(...)*+`, wrongly.
LIBSVM_BEGINNING = re.compile(
    rb"(?>(\s*+(#[^\n]*+|[-+\d.e]++[ \t\r]*+)\n)*)"
    rb"\s*+[-+\d.,e]++(?>([ \t]++(qid|\d++):[-+\d.eE]++)+)[ \t\r]*+(#|\n|\d*:?$)"
)
ONE_LABEL = Notice(
    code="unlabelled_rows",
    message="libsvm needs a label on every row, and all have the same. They count as unlabelled.",
)


def read_libsvm(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    with importing_for("libsvm", "Install scikit-learn"):
        from sklearn.datasets import load_svmlight_file  # It takes a second to import.

    settings.enforce("max_column_bytes", path.stat().st_size, "Bytes in a libsvm file")
    with open_text(path) as file:
        text = file.read().replace("\r", "\n")
    x, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    has_zero = bool((x.indices == 0).any())
    first_index = options.first_index
    if first_index is None:
        first_index = 0 if has_zero else 1
    if first_index and has_zero:
        raise InvalidInputError(
            "first_index", "The libsvm file has a column 0, but its source counts from 1. Send first_index=0 with both."
        )
    shape = (x.shape[0], x.shape[1] - first_index)
    matrix = sparse.csr_array((x.data, x.indices - first_index, x.indptr), shape)
    dataset = dataset_from_array(matrix, options, settings)
    dataset.first_index = first_index
    if len(labels) > 1 and labels.min() == labels.max():
        dataset.warnings.append(ONE_LABEL)
    else:
        attach_labels(dataset, labels, options)
    return dataset


def read_matrix_market(path: Path, options: ReadOptions, settings: Settings) -> Dataset:
    with path.open("rb") as file:
        rows, columns, entries, *_ = scipy.io.mminfo(path)
        # An entry takes two bytes at the least.
        if 2 * entries > path.stat().st_size:
            raise InvalidInputError("unreadable_file", "The Matrix Market file is cut short. Save it again.")
        settings.enforce_shape(rows, columns, entries)
        return dataset_from_array(as_array(scipy.io.mmread(file)), options, settings)
