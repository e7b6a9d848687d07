"""A car that has lapped its track has turned through one whole circle, whatever its lens.

From frame to frame, only far things tell a long lens from a slow turn, and indoors there are none.
"""

import numpy as np

from drive.calibration.footage import Footage

ELSEWHERE, LEAST, MOST = 0.2, 0.7, 1.4  # of a circle, as it is foretold
ALIKE, CLEARLY = 0.45, 1.2  # a view's correlation with itself a lap later, and over any other's
ONE_PLACE = 0.12  # of a circle
SHIFT_PX = 4  # to either side, between two passes
MOST_WINDING = 4.0  # all the turning over the net turn. With more, a lap shows only the trim.


def circles_a_lap(
    footage: Footage, rows: np.ndarray, views: np.ndarray, heading_rad: np.ndarray
) -> float | None:
    """How far those headings turn before the `views` of those `rows` come round, if they do."""
    drives = (footage.first + np.cumsum(~footage.usable))[rows]
    circles, winding = heading_rad[rows] / (2 * np.pi), np.zeros(len(rows))
    winding[1:] = np.abs(np.diff(circles)).cumsum()
    apart, wound = (np.abs(one - one[:, None]) for one in (circles, winding))
    compared = (drives == drives[:, None]) & (apart > ELSEWHERE) & (apart < MOST)
    if not (compared & (apart > LEAST)).any():
        return None
    alike = _correlations(views) * compared
    best = apart.flat[alike.argmax()]
    near = np.abs(apart - best) < ONE_PLACE
    again = near & (alike > max(ALIKE, CLEARLY * alike[~near].max()))
    if best < LEAST or not again.any() or np.median(wound[again]) > MOST_WINDING * best:
        return None
    return float(np.median(apart[again]))


def _correlations(views: np.ndarray) -> np.ndarray:
    """Of each with each, in what they do not all share, and at the best sideways shift."""
    views = views - views.mean(axis=0, dtype="f4")
    views -= views.mean(axis=2, keepdims=True)

    def shifted(by_px: int) -> np.ndarray:
        parts = views[..., SHIFT_PX + by_px : views.shape[2] - SHIFT_PX + by_px]
        parts = parts.reshape(len(views), -1)
        return parts / (np.linalg.norm(parts, axis=1, keepdims=True) + 1e-6)

    middles = shifted(0)
    return np.max([middles @ shifted(px).T for px in range(-SHIFT_PX, SHIFT_PX + 1)], axis=0)
