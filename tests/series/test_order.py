import random

import pytest

from reprior.series.order import in_period_order

IN_ORDER = [
    ["2025-12", "2026-1", "2026-9", "2026-10"],
    ["2026-9-9", "2026-9-10", "2026-10-01", "2026-10-01T09:00", "2026-10-01T10:00"],
    ["Dec 2025", "January 2026", "2026-02", "2026-Mar", "apr_2026", "May-26", "06/2026", "Sept. 2026", "OCT2026"],
    ["january", "february", "June", "july", "Dec"],
    ["Jan 5", "Jan 26", "Feb 2", "3 Feb"],
    ["31 Dec 2025", "Jan 2, 2026", "3rd January 2026", "04-Jan-26", "2026-01-05", "Feb 1 2026"],
    ["Q4 2025", "2026-Q1", "Q2'26", "3Q26", "Q4 FY26", "2027Q1"],
    ["H2 2025", "2026-H1", "H2 2026"],
    ["2025-W52", "W53 2025", "2026-W00", "week 1, 2026", "2026-W9", "2026w10", "2026-04", "KW 20 2026"],
    ["31.12.2025", "2.1.2026", "01.02.2026"],
    ["12/31/2025", "01/05/2026", "1/13/2026", "02/01/2026"],
    ["31/12/2025", "05/01/2026", "13/01/2026", "01/02/2026"],
    ["sales Nov 2025", "sales Feb 2026", "sales Apr 2026"],
    ["run 9", "run 10", "run 1999", "run 2000", "run 2100"],
    ["week 2", "week 10"],
    ["1", "2", "10", "after", "before", "marketing"],
    ["01-may-launch", "02-april-replay", "03-baseline"],
    ["v1.9", "v1.10", "v2"],
]


@pytest.mark.parametrize("names", IN_ORDER, ids=lambda names: names[0])
def test_periods_are_in_the_order_of_time_however_they_are_spelled(names):
    assert in_period_order(reversed(names)) == names
    assert in_period_order(random.Random(0).sample(names, len(names))) == names
