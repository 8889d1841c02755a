"""How many more labels the latest period needs."""

from functools import partial

import numpy as np

from reprior.core.results import Advice
from reprior.core.series import Figures
from reprior.series.carried import Carried
from reprior.series.tracks import MeanTrack, Track
from reprior.survey.sampling import SURPRISES, expected_width, fewest_rows

USUAL_WIDTH = 0.1
# For a number's mean, in standard deviations of the label. That is what the usual width is for a share of a half.
USUAL_MEAN_WIDTH = 0.2


def advise(latest: Figures, track: Track, carried: Carried | None, width: float | None) -> Advice | None:
    """`latest` has the figures that the period shows."""
    estimate = track.read(latest)
    if estimate is None or not track.size:
        return None
    width = width or _usual_width(track)
    widths = estimate[2] - estimate[1]
    if widths.max() <= width:
        return None
    labels = latest.labels or 0
    if labels >= latest.rows:  # Raters who disagree may leave an interval wide.
        return None
    if carried and (labels or carried.belief.trust.any()):
        noise_shares = carried.belief.noise_shares
    else:
        noise_shares = SURPRISES + (1 - SURPRISES) * track.noise_shares(latest)
    # The share may turn out to be anywhere in its interval, and its labels vary the most near a half.
    variances = noise_shares * track.scale.label_variance((estimate[0] + np.clip(0.5, estimate[1], estimate[2])) / 2)
    trusts = carried.belief.trust if carried else np.zeros(track.size)

    def labels_for(figure: int) -> int:
        one = np.ones(1)
        is_share = not isinstance(track, MeanTrack)
        forecast = partial(expected_width, variances[None, [figure]], one, one, latest.rows, is_share=is_share)
        # Precisions, as 1 / width², add up. Until earlier labels vouch for the model, it adds none.
        of_labels = 1 / max(forecast(labels), 1e-100) ** 2 if labels else 0
        of_model = trusts[figure] * max(1 / widths[figure] ** 2 - of_labels, 0)
        # Where the labels so far gave a wider interval than was foreseen, later ones will too.
        surprise = max(widths[figure] ** 2 * of_labels, 1)
        return fewest_rows(forecast, (surprise * (1 / width**2 - of_model)) ** -0.5, latest.rows)

    needed = max(labels_for(figure) for figure in np.flatnonzero(widths > width).tolist())
    return Advice(labels=max(needed - labels, 1), width=width)


def _usual_width(track: Track) -> float:
    if isinstance(track, MeanTrack):
        return float(f"{USUAL_MEAN_WIDTH * track.scale.deviation:.2g}")
    return USUAL_WIDTH
