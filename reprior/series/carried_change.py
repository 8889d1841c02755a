"""The change between two periods, once labels have shown how much of the model's error the two have in common."""

from collections.abc import Sequence

import numpy as np

from reprior.core.series import Change, Figures
from reprior.numerics.weighted import Z_95
from reprior.series.carried import Carried
from reprior.series.tracks import Track
from reprior.survey.estimate import difference_interval

# With less trust in the earlier labels than this, periods are compared as their jobs would be.
TRUSTED = 0.5


def is_trusted(carried: Carried | None) -> bool:
    return carried is not None and bool(carried.estimates) and bool(carried.belief.trust.max() > TRUSTED)


def hindsight(track: Track, carried: Sequence[Carried | None], shown: np.ndarray, period: int, now: int) -> np.ndarray:
    """(F,): the values that were `shown` for a period, moved by what the labels up to `now` have taught since."""
    then = carried[period]
    latest = carried[now]
    if then is None or latest is None or not then.is_followed or not is_trusted(latest):
        return shown
    return shown + track.scale.value(latest.belief.revised(period)) - track.scale.value(then.belief.revised(period))


def carried_changes(
    track: Track, carried: Sequence[Carried | None], shown: Sequence[Figures], later: int, earlier: int
) -> list[Change] | None:
    """None if the labels are too few to say.

    New labels also correct the earlier period, though it goes on showing its figures. That part of the difference is
    no change, so the interval lies around the rest.
    """
    latest = carried[later]
    before = carried[earlier]
    of_later = track.read(shown[later], shown[later].unseen_share)
    of_earlier = track.read(shown[earlier], shown[earlier].unseen_share)
    if latest is None or before is None or of_later is None or of_earlier is None:
        return None
    if not (is_trusted(latest) and before.is_followed):
        return None
    centres = of_later[0] - hindsight(track, carried, of_earlier[0], earlier, later)
    interval = difference_interval(centres, _sides(of_later), _sides(of_earlier), latest.belief.correlation(earlier))
    of_rows = track.draw_variances(shown[later], of_later[0]) + track.draw_variances(shown[earlier], of_earlier[0])
    below, above = np.sqrt((interval.T - centres) ** 2 + Z_95**2 * of_rows)
    differences = of_later[0] - of_earlier[0]
    lows = np.minimum(centres - below, differences).clip(-track.largest_change)
    highs = np.maximum(centres + above, differences).clip(max=track.largest_change)
    return list(map(Change.of, differences, lows, highs))


def _sides(estimate: np.ndarray) -> np.ndarray:
    """(F, 2)."""
    return np.abs(estimate[1:] - estimate[0]).T
