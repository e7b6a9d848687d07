"""What the frames show of the car itself: its bonnet, and where its other cameras are."""

from collections.abc import Sequence

import numpy as np

from model.rig import UNITY_TRAINING, Camera

STEADY = 0.85  # of an edge's strength that must have the same sign in every frame
PLAIN = 3.0  # grey levels
BAND = 0.04  # of the frame's height, within which a curved bonnet's edge is still one edge
SHARE = 0.3  # of the middle columns
SIDES = np.arange(0.1, 1.6, 0.025)  # in camera heights


def bonnet_row(greys: Sequence[np.ndarray], highest: float) -> int:
    """The first row below `highest` with an edge that never moves, or else the frame's height."""
    edges = _fixed_edges(greys)
    height, band = len(edges), max(round(BAND * len(edges)), 2)
    for row in range(int(max(highest, 0)), height - 1):
        if edges[row].mean() > SHARE / 4 and edges[row : row + band].any(axis=0).mean() > SHARE:
            return row
    return height


def has_unitys_bonnet(greys: Sequence[np.ndarray]) -> bool:
    top = UNITY_TRAINING.camera.bonnet_row
    return bool(_fixed_edges(greys)[top - 2 : top + 12].any(axis=0).mean() > SHARE)


def side_m(pairs: Sequence[tuple[np.ndarray, np.ndarray]], camera: Camera, way: int) -> float:
    """How far to that side of each pair's first frame its second was taken. The ground shears."""
    top = int(max(camera.horizon_row, 0))
    top += (camera.bonnet_row - top) // 8
    rows = np.arange(top, camera.bonnet_row, 2)
    slopes = np.array(
        [[np.gradient(one[rows].astype("f4"), axis=1) for one in two] for two in pairs]
    )
    centre, side = np.fft.rfft(slopes.swapaxes(0, 1).clip(-8, 8), 2 * camera.width)
    alike = np.fft.irfft((centre * side.conj()).sum(axis=0))  # for each row, at each shift
    shifts = np.outer(way * SIDES, (rows - camera.horizon_row) * np.cos(camera.pitch_rad))
    shifts = shifts.round().astype(int).clip(-camera.width, camera.width)
    best = SIDES[alike[np.arange(len(rows)), shifts].sum(axis=1).argmax()]
    return float(way * best * camera.height_m)


def _fixed_edges(greys: Sequence[np.ndarray]) -> np.ndarray:
    """For the middle columns. A road's lines slant, and so are not among them."""
    width = greys[0].shape[1]
    middles = np.array([one[:, width * 3 // 10 : width * 7 // 10] for one in greys], "f4")
    down, across = np.gradient(middles, axis=(1, 2))
    strength = np.abs(down.mean(axis=0))
    steady = strength > STEADY * np.abs(down).mean(axis=0)
    return steady & (strength > PLAIN) & (strength > 3 * np.abs(across.mean(axis=0)))
