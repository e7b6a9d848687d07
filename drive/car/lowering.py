"""A road network on a camera that is higher than its own.

Roads are no wider for a lorry, so from up there they look narrower than any that the network knows.
It is shown the frame as from a lower camera, and its answer is put back in proportion.
"""

import numpy as np

from model.prediction import STATIONS_M, as_numbers, as_roads
from model.rig import Rig


def lowering(own: Rig, rig: Rig) -> float:
    """How many times too high the rig's camera is. A toy needs nothing: its road is small too."""
    return max(rig.scale / max(own.scale, 1), 1)


def unlowered(numbers: np.ndarray, by: float) -> np.ndarray:
    """A road's numbers at the rig's full size. Its last stations carry on beyond what was seen."""
    road, wanted_m = as_roads(numbers).copy(), STATIONS_M * by
    near = (np.searchsorted(STATIONS_M, wanted_m) - 1).clip(0, len(STATIONS_M) - 2)
    share = (wanted_m - STATIONS_M[near]) / np.diff(STATIONS_M)[near]
    stations = np.eye(len(STATIONS_M))
    mix = stations[near] * (1 - share[:, None]) + stations[near + 1] * share[:, None]
    road["centre_m"] = mix @ road["centre_m"] / (by, 1, by)
    road["error_m"] = (
        np.interp(wanted_m, STATIONS_M, road["error_m"]) * share.clip(min=1) ** 0.5 / by
    )
    road["line_m"] = np.interp(wanted_m, STATIONS_M, road["line_m"]) / by
    road["half_width_m"] /= by
    return as_numbers(road).ravel()
