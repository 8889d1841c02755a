"""What must hold for every role column, so that a new one is tested as soon as it is listed."""

import numpy as np
import pandas as pd
import pytest

from reprior.io.joining import join_sources
from reprior.io.roles import ROLES, WEIGHT
from reprior.io.splitting import split_by_label
from tests.io.samples import saved, types

pytestmark = pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)

FRAME = pd.DataFrame({"x": [0.5, 1.5, 2.5, 0.1], "extra": [7, 8, 9, 6], "label": ["a", "b", "a", None]})
X = FRAME[["x"]].to_numpy()


def test_it_is_read_alike_from_a_table_an_npz_file_and_metadata(read, role):
    field = {role.field: "extra"}
    source = read(FRAME, **field)
    assert types(source)["extra"] == role.name
    npz = saved(np.savez, x=X, extra=FRAME["extra"])
    for fields in (field, {"source": source.options}):
        for dataset in (read(FRAME, **fields), read(npz, **fields), read(X, metadata=FRAME, **fields)):
            assert list(role.values(dataset)) == list(role.values(source))


def test_it_follows_the_rows_through_splitting_and_joining(read, role):
    whole = read(FRAME, **{role.field: "extra"})
    source, target = split_by_label(whole)
    assert len(set(role.values(source))) == len(role.values(source)) == 3
    assert len(role.values(target)) == 1
    assert len(role.values(join_sources({"one": whole, "two": whole if role is WEIGHT else read(FRAME)}))) == 8
