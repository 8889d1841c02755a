import errno

import pytest

from reprior.core.errors import UnavailableError
from tests.support.jobs import WORKSPACE, upload


def test_a_file_is_read_back_in_every_way_and_discarded(store):
    blobs = store.blobs
    content = bytes(range(256)) * 40
    assert blobs.write_bytes("a/b/c", content) == len(content)
    blobs.write_bytes("a/bb", b"beside")
    with blobs.open("a/b/c") as file, blobs.local_copy("a/b/c") as path:
        file.seek(-3, 2)
        assert (file.read(), path.read_bytes(), blobs.read_bytes("a/b/c")) == (content[-3:], content, content)
    assert (blobs.keys("a/b"), blobs.keys("a", settled=True)) == (["a/b/c"], [])
    blobs.discard("a/b")
    assert blobs.keys("a") == ["a/bb"]
    with pytest.raises(UnavailableError, match="missing"):
        blobs.read_bytes("a/b/c")


def test_a_write_that_fails_midway_leaves_the_old_file_whole(store):
    def fill(file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    store.blobs.write_bytes("a/b", b"whole")
    with pytest.raises(UnavailableError, match="disk is full"):
        store.blobs.write("a/b", fill)
    assert (store.blobs.keys("a"), store.blobs.read_bytes("a/b")) == (["a/b"], b"whole")


def test_users_text_comes_back_verbatim(store):
    name = "\0'; DROP TABLE datasets; -- ü🐈"
    dataset = upload(store, "x,label\n1.5,'🐈\n2.5,%s\n", name=name)
    assert store.datasets.list(WORKSPACE).items == [dataset]
    assert (dataset.name, set(dataset.summary.class_counts)) == (name, {"'🐈", "%s"})
