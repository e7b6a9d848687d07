"""What a recording teaches a road network: the driver's line, and the road where it was misread.

Where the shipped network makes the road out and the driven path agrees, that road is the label.
Elsewhere the driver is right: the road is laid along the path.
"""

from dataclasses import dataclass

import numpy as np

from drive.labelling import road_fusion, road_labels
from drive.log.path import drives
from drive.log.recording import Recording
from model.prediction import STATIONS_M
from model.rig import FULL_SIZE_M
from training.steering.data.labels import PATH_NEEDED_M, DrivenPath, blur

USUAL_HALF_WIDTH_M = 4.0
CHECKED = int(np.searchsorted(STATIONS_M, 10))  # the station at which path and road must agree
# By how much they may differ, and that share of the turn more: a keyboard's log overstates it.
AGREE_M, AGREE_SHARE = 1.5, 0.4
FURTHEST = int(np.searchsorted(STATIONS_M, 17))  # beyond this station, dead reckoning drifts


@dataclass(frozen=True)
class Driven:
    """For each row of a recording."""

    roads: np.ndarray  # a ROAD, whose line is the driver's
    usable: np.ndarray  # the car drives forwards, and enough of its path is known
    misread: np.ndarray  # the network was unsure of the road, or wrong

    @staticmethod
    def of(recording: Recording, smoothing_s: float) -> "Driven":
        roads = road_labels.roads_ahead(recording)
        usable, misread = np.zeros((2, len(recording)), bool)
        for rows in drives(recording):
            path = DrivenPath.of(recording.take(rows).full_size, smoothing_s)
            usable[rows] = path.left_m >= PATH_NEEDED_M
            misread[rows] = _misread(roads[rows], path)
            # The coach's clips begin with the steering that it put right: their path is no guide.
            usable[rows] = np.where(recording.by_coach[rows], ~misread[rows], usable[rows])
            roads[rows] = _as_driven(roads[rows], path, misread[rows], recording.by_coach[rows])
        return Driven(roads, usable, misread & usable)


def _misread(roads: np.ndarray, path: DrivenPath) -> np.ndarray:
    offset_m = road_fusion.offsets_m(roads)
    unsure = ~road_labels.made_out(roads) | (np.abs(offset_m) > roads["half_width_m"] + 0.5)
    driven = path.at_stations()
    gap_m = _beside_centre_m(driven, roads) - _offsets_ahead_m(roads, path, ~unsure)
    allowed_m = AGREE_M + AGREE_SHARE * np.abs(driven.real)
    return unsure | (np.abs(gap_m) > allowed_m)[:, CHECKED]


def _as_driven(
    roads: np.ndarray, path: DrivenPath, misread: np.ndarray, by_coach: np.ndarray
) -> np.ndarray:
    driven = path.at_stations()
    centre = driven - _offsets_ahead_m(roads, path, ~misread) * _rightwards(driven)
    laid = np.zeros_like(roads)
    laid["centre_m"] = np.stack([centre.real, np.full(centre.shape, FULL_SIZE_M), centre.imag], -1)
    laid["heading_rad"] = -np.angle(_rightwards(centre)[:, 0])
    widths_m = roads["half_width_m"][~misread]
    laid["half_width_m"] = np.median(widths_m) if len(widths_m) else USUAL_HALF_WIDTH_M
    result = np.where(misread, laid, roads)
    # From the steering, and not from where the car was later seen to be. Pursuing that line then
    # steers as the driver did, even if the camera is askew or the car turns less than it should.
    line_m = _beside_centre_m(driven, result)
    line_m[:, FURTHEST:] = line_m[:, FURTHEST, None]
    result["line_m"] = np.where(by_coach[:, None], 0.0, line_m)
    return result


def _offsets_ahead_m(roads: np.ndarray, path: DrivenPath, trusted: np.ndarray) -> np.ndarray:
    """(rows, stations): how far right of the centre the rear axle will be there."""
    if not trusted.any():
        return np.zeros((len(roads), len(STATIONS_M)))
    axle_m = road_fusion.offsets_m(roads) + path.axle_m * np.sin(roads["heading_rad"])
    even_m = blur(np.interp(path.grid_m, path.along_m[trusted], axle_m[trusted]), path.sigma)
    return np.interp(path.along_m[:, None] + path.axle_m + STATIONS_M, path.grid_m, even_m)


def _beside_centre_m(points: np.ndarray, roads: np.ndarray) -> np.ndarray:
    centre = roads["centre_m"][..., 0] + 1j * roads["centre_m"][..., 2]
    return ((points - centre) / _rightwards(centre)).real


def _rightwards(points: np.ndarray) -> np.ndarray:
    return -1j * np.exp(1j * np.angle(np.gradient(points, STATIONS_M, axis=1)))
