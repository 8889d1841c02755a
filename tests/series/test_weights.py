import numpy as np
import polars as pl
import pytest

import reprior


def scored(share, seed):
    rng = np.random.default_rng(seed)
    is_spam = rng.random(300) < share
    chances = 1 / (1 + np.exp(2 - 4 * is_spam - rng.normal(size=300)))
    return pl.DataFrame({"spam": chances, "ham": 1 - chances, "label": np.where(is_spam, "spam", "ham")})


def test_weights_change_no_count_of_rows_and_only_like_is_compared_with_like():
    model = reprior.adapt(scored(0.5, 0), scored(0.5, 1), kind="scores").model
    plain = reprior.adapt(model, scored(0.3, 2))
    earlier, later = (
        reprior.adapt(model, scored(share, 2).with_columns(views=1000.5), weight_column="views") for share in (0.3, 0.6)
    )
    series = reprior.Series()
    for period, adapted in enumerate((plain, earlier, later)):
        series.add(str(period), adapted)
    assert [period.rows for period in series.periods] == [300] * 3
    assert series.periods[1].change is None
    unweighted = reprior.compare(reprior.adapt(model, scored(0.6, 2)), plain).change["spam"]
    assert series.periods[2].change["spam"].interval == pytest.approx(unweighted.interval, abs=0.01)
    with pytest.raises(reprior.InvalidInputError, match="weight_column"):
        reprior.compare(later, plain)
