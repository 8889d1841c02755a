import pickle

import numpy as np
import pytest

from tests.io.samples import refusal, saved


@pytest.mark.parametrize(("shape", "read_as"), [((4, 3), [3]), ((4, 5, 6), [5, 6, 1]), ((4, 5, 6, 3), [5, 6, 3])])
def test_features_and_images(read, shape, read_as):
    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    labelled = read(saved(np.savez_compressed, X=x, y=[1, 0, 1, 1]))
    assert labelled.class_counts == {"0": 1, "1": 3}
    for dataset in (labelled, read(saved(np.save, arr=np.asfortranarray(x)))):
        assert dataset.summary.shape == read_as
        np.testing.assert_array_equal(dataset.content.reshape(shape), x)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"data": np.ones((2, 2))}, "'data', but no array x"),
        ({"x": np.ones((0, 2))}, "empty"),
        ({"x": np.ones(3)}, "(rows, features)"),
        ({"x": np.array([["a"]])}, "must hold numbers"),
        ({"x": np.array([[1, np.inf]])}, "x[0, 1] is infinite"),
        ({"x": np.ones((2, 3, 8, 8), np.uint8)}, "channels last"),
        ({"x": np.ones((2, 8, 8)) / 2}, "uint8"),
        ({"x": np.ones((2, 2)), "y": np.ones(3)}, "each of the 2 rows"),
        ({"x": np.ones((2, 2)), "y": np.eye(2)}, "argmax"),
    ],
)
def test_a_wrong_array_is_explained(read, arrays, cause):
    assert cause in refusal(read, saved(np.savez, **arrays)).message


def test_a_header_cannot_claim_more_than_the_file_holds(read):
    header = saved(
        np.lib.format.write_array_header_1_0, d={"descr": "<f8", "fortran_order": False, "shape": (10**9, 9)}
    )
    assert "cut short" in refusal(read, header + bytes(64)).message


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_pickle_is_loaded(read, tmp_path):
    sprung = tmp_path / "sprung"
    objects = np.array([[Trap(sprung)]], object)
    for content in (
        saved(np.save, arr=objects),
        saved(np.savez, x=objects),
        saved(np.savez, x=np.ones((1, 1)), y=objects),
        pickle.dumps(objects),
    ):
        assert "pickle" in refusal(read, content).message
    assert not sprung.exists()
