"""The road under a recording whose simulator logged its cross-track error."""

import numpy as np

from drive.log.path import runs
from drive.log.recording import Recording

USUAL_HALF_WIDTH_M = 4.0  # at full size, for a road that is nowhere made out
TELLING_M2 = 2.0  # of summed products of offsets: less than this says nothing of the side
SLOPE_ROWS = 2  # each way


def half_widths_m(seen_m: np.ndarray, usual_m: float = USUAL_HALF_WIDTH_M) -> np.ndarray:
    """No log has the width. Where it was not seen, it is as it mostly was."""
    known = np.isfinite(seen_m)
    return np.where(known, seen_m, np.median(seen_m[known]) if known.any() else usual_m)


def corrected(recording: Recording, seen: np.ndarray) -> np.ndarray:
    """Offsets, half widths and headings, from those that were seen, which may be NaN."""
    assert recording.cte_m is not None
    seen_m, half_width_m, heading_rad = seen
    offset_m = _signed(recording.cte_m, np.nan_to_num(seen_m))
    slopes = np.zeros(len(recording))
    for rows in recording.stretches():
        at = np.arange(rows.start, rows.stop)
        before, after = ((at + step).clip(at[0], at[-1]) for step in (-SLOPE_ROWS, SLOPE_ROWS))
        run_m = recording.speed_mps[at] * (recording.time_s[after] - recording.time_s[before])
        slopes[at] = np.arctan2(offset_m[before] - offset_m[after], np.maximum(run_m, 0.1))
    half_width_m = half_widths_m(half_width_m, USUAL_HALF_WIDTH_M * recording.rig.scale)
    return np.stack([offset_m, half_width_m, np.where(np.isnan(heading_rad), slopes, heading_rad)])


def _signed(cte_m: np.ndarray, seen_m: np.ndarray) -> np.ndarray:
    """The forks' sign means towards the middle of the map or away, so the frames tell the side."""
    usual = -1.0 if cte_m @ seen_m < -TELLING_M2 else 1.0
    offset_m = usual * cte_m
    for run in (*runs(cte_m > 0), *runs(cte_m < 0)):
        if offset_m[run] @ seen_m[run] < -TELLING_M2:
            offset_m[run] *= -1
    return offset_m
