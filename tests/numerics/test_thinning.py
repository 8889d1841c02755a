import numpy as np
import pytest

from reprior.numerics.thinning import subsample_by_class


@pytest.mark.parametrize(
    ("most", "kept"), [(1000, [5, 100, 40]), (145, [5, 100, 40]), (95, [5, 50, 40]), (2, [1, 1, 1])]
)
def test_large_classes_give_up_rows_first_and_keep_their_weight(most, kept):
    labels = np.repeat([0, 1, 2], [5, 100, 40])
    rows, weights = subsample_by_class(labels, np.ones(145), most)
    assert np.bincount(labels[rows]).tolist() == kept
    assert np.bincount(labels[rows], weights) == pytest.approx([5, 100, 40])
