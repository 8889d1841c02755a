"""How many more labels the latest period needs."""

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
    is_mean = isinstance(track, MeanTrack)
    if width is None:
        width = (
            float(f"{USUAL_MEAN_WIDTH * track.scale.deviation:.2g}") if isinstance(track, MeanTrack) else USUAL_WIDTH
        )
    widths = estimate[2] - estimate[1]
    if widths.max() <= width:
        return None
    labels = latest.labels or 0
    if carried and (labels or carried.belief.trust.any()):
        noise_shares = carried.belief.noise_shares
    else:
        noise_shares = SURPRISES + (1 - SURPRISES) * track.noise_shares(latest)
    # The share may turn out to be anywhere in its interval, and its labels vary the most near a half.
    variances = noise_shares * track.scale.label_variance((estimate[0] + np.clip(0.5, estimate[1], estimate[2])) / 2)

    def width_of_labels(figure: int, count: int) -> float:
        one = np.ones(1)
        return expected_width(variances[None, [figure]], one, one, latest.rows, count, is_share=not is_mean)

    def labels_for(figure: int) -> int:
        # Until earlier labels vouch for the model, the period's own must do all the work.
        trust = carried.belief.trust[figure] if carried else 0
        of_labels = 1 / max(width_of_labels(figure, labels), 1e-100) ** 2 if labels else 0
        surprise = max(widths[figure] ** 2 * of_labels, 1) ** 0.5
        of_model = trust * max(1 / widths[figure] ** 2 - of_labels, 0)
        needed = surprise / np.sqrt(1 / width**2 - of_model)
        return fewest_rows(lambda count: width_of_labels(figure, count), needed / surprise**2, latest.rows)

    needed = max(labels_for(figure) for figure in np.flatnonzero(widths > width))
    return Advice(labels=max(needed - labels, 1), width=width)
