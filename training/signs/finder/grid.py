"""What the finder's numbers mean. It is shown a photo at several sizes, and answers for each cell.

A cell's five numbers are the log-odds that a sign's middle is there, that middle's distance to the
right and down in cells, and the logarithms of the sign's width and height in cells.
"""

import cv2
import numpy as np

CELL_PX = 8
TILE = (432, 496)  # rows and columns. Six cover a frame of GTSDB.
OVERLAP_PX = 64
SMALLEST_PX, LARGEST_PX = 14, 72  # the signs that it answers for, at any one size of the photo
SHRINK = 3


def levels(photo: np.ndarray) -> dict[int, np.ndarray]:
    """The photo and ever smaller copies, by how many times smaller, until any sign is small.

    Copies that fit in a tile cost next to nothing, so those come in finer steps.
    """
    found, scale = {1: photo}, 1
    while min(photo.shape[:2]) > LARGEST_PX / 2:
        step = 2 if (np.array(photo.shape[:2]) // 2 <= TILE).all() else SHRINK
        rows, columns = (side // step for side in photo.shape[:2])
        whole, scale = photo[: rows * step, : columns * step], scale * step
        photo = found[scale] = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
    return found


def targets(boxes: np.ndarray, size: int) -> np.ndarray:
    """The five numbers for each cell of a square patch, but with 0 or 1 first, and then a weight.

    A weight of 0 leaves it to the network: for a cell near a sign's middle, and for a sign that
    is cut off or is another level's business.
    """
    cells = size // CELL_PX
    out = np.zeros((cells, cells, 6), np.float32)
    out[..., 5] = 1
    middles = (np.arange(cells) + 0.5) * CELL_PX
    for left, top, right, bottom in boxes.tolist():
        width, height = right - left, bottom - top
        across, down = (left + right) / 2 - middles, (top + bottom) / 2 - middles[:, None]
        side = max(width, height)
        distance = np.maximum(np.abs(across), np.abs(down))
        if side < 1.5 * LARGEST_PX:  # a far larger sign must get no answer, as its box would be off
            out[(distance < max(CELL_PX, 0.35 * side)) & (out[..., 0] == 0), 5] = 0
        whole = min(left, top, size - right, size - bottom) > -0.15 * side
        if whole and SMALLEST_PX <= side <= LARGEST_PX:
            rows, columns = np.nonzero(distance <= max(0.625 * CELL_PX, 0.2 * side))
            out[rows, columns] = 1, 0, 0, np.log(width / CELL_PX), np.log(height / CELL_PX), 1
            out[rows, columns, 1] = across[columns] / CELL_PX
            out[rows, columns, 2] = down[rows, 0] / CELL_PX
    return out


def boxes_in(answers: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The box and the probability of each cell whose probability is above `least`."""
    rows, columns = np.nonzero(answers[..., 0] > np.log(least / (1 - least)))
    found = answers[rows, columns].astype(float)
    middles = (np.column_stack([columns, rows]) + 0.5 + found[:, 1:3]) * CELL_PX
    halves = np.exp(found[:, 3:5].clip(0, 3)) * CELL_PX / 2
    return np.hstack([middles - halves, middles + halves]), 1 / (1 + np.exp(-found[:, 0]))


def overlaps(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union, with a row for each of `some` boxes and a column for each other."""
    a, b = some.reshape(-1, 1, 4), others.reshape(1, -1, 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
    area_a, area_b = ((box[..., 2:] - box[..., :2]).prod(axis=2) for box in (a, b))
    return shared.prod(axis=2) / np.maximum(area_a + area_b - shared.prod(axis=2), 1e-9)
