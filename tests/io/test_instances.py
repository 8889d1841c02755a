"""A request's rows take a shortcut, which must end where the general reader does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprior.core.errors import InvalidInputError
from reprior.features.columns import CategoryFeature, NumberFeature
from reprior.features.instances import read_instances
from reprior.features.schema import ScoresSchema, TableSchema
from reprior.io.reading import read_dataset
from tests.io.samples import SETTINGS

NUMBERS = st.one_of(st.floats(-50, 50), st.integers(-9, 9), st.sampled_from([None, 1.234, 1e300, 2**70 + 1]))
SPELLINGS = ["", " é\u200b", "e\u0301", "007", "7.0", "TRUE", "1,234", "2,5", "NA", "\ud83d", "2024-01-31T00:00:00Z"]
ANYTHING = st.one_of(NUMBERS, st.sampled_from([True, np.nan, np.inf, 10**400, *SPELLINGS]), st.text(max_size=3))
SCHEMAS = [
    TableSchema(
        features=[
            NumberFeature(type="number", name="a", center=1, scale=2, flag_missing=True),
            CategoryFeature(name="c", categories=["7", "é", None, "true", "1.234", "2024-01-31"]),
            NumberFeature(type="number", name="b", center=-3, scale=0.5, flag_missing=False),
        ]
    ),
    ScoresSchema(score_type="logit", columns=["a", "b"], outputs=["a", "b"]),
]


def outcome(schema, dataset):
    try:
        features, warnings = schema.prepare(dataset)
    except InvalidInputError as error:
        return error.message
    return features.tolist(), warnings, dataset.segments("c").to_list()


@pytest.mark.slow
@pytest.mark.parametrize("schema", SCHEMAS, ids=["table", "scores"])
@pytest.mark.parametrize("cells", [NUMBERS, ANYTHING], ids=["numbers", "anything"])
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_the_shortcut_gives_the_general_result(schema, cells, data):
    rows = data.draw(st.lists(st.fixed_dictionaries({"A": cells, "b": cells, "c": ANYTHING}), min_size=1, max_size=4))
    quick = read_instances(rows, schema, SETTINGS)
    general = read_dataset(rows, settings=SETTINGS)
    assert quick.content.values
    assert general.content.values is None
    assert outcome(schema, quick) == outcome(schema, general)


def test_records_of_several_shapes_take_the_general_way():
    rows = [{"a": 3, "b": -3, "c": 7, "more": {"d": 1}}, {"b": -2, "C": "é"}]
    features, warnings = SCHEMAS[0].prepare(read_instances(rows, SCHEMAS[0], SETTINGS))
    assert (features.tolist(), warnings) == ([[1, 0, 1, 0, 0, 0, 0, 0, 0], [0, 1, 0, 1, 0, 0, 0, 0, 2]], [])
