"""The pictures that the steering and sign reports share."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from copycar.reports.figures import short
from copycar.reports.page import Page

Histories = Mapping[str, Mapping[str, Sequence[float]]]  # by name: each measure at each epoch
TITLES = {
    "loss": "Training loss",
    "val_loss": "Validation loss",
    "accuracy": "Training accuracy",
    "val_accuracy": "Validation accuracy",
}


def add_learning_curves(
    page: Page, histories: Histories, measures: Sequence[str] = tuple(TITLES), name: str = ""
) -> None:
    """A plot for each of those measures that any history has. `name` starts their files' names."""
    for measure in measures:
        if not any(history.get(measure) for history in histories.values()):
            continue
        with page.plotting(f"{name} {TITLES[measure]}".strip(), height_px=230) as axes:
            for label, history in histories.items():
                values = history.get(measure, [])  # an empty line still keeps its colour
                label = short(label) if values and len(histories) > 1 else ""
                axes.plot(range(1, len(values) + 1), values, ".-", label=label)
            axes.set(title=TITLES[measure], xlabel="Epoch")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
            if "loss" in measure:
                axes.set_ylim(bottom=0)
            else:
                axes.yaxis.set_major_formatter(PercentFormatter(1))


def feature_maps(maps: np.ndarray) -> np.ndarray:
    """One layer's (height, width, filters) output as a sheet, each map on its own scale."""
    maps = np.maximum(maps, 0).transpose(2, 0, 1)
    maps = (255 * maps / (maps.max(axis=(1, 2), keepdims=True) + 1e-9)).astype(np.uint8)
    across = min(len(maps), 4 if maps.shape[2] > 1.5 * maps.shape[1] else 8)
    width = 640 // across
    size = (width, max(1, round(width * min(maps.shape[1] / maps.shape[2], 1))))
    sheet = np.full(
        (math.ceil(len(maps) / across) * (size[1] + 3), across * (width + 3), 3), 255, np.uint8
    )
    for at, one in enumerate(maps):
        top, left = at // across * (size[1] + 3), at % across * (width + 3)
        tile = cv2.resize(one, size, interpolation=cv2.INTER_NEAREST)
        sheet[top : top + size[1], left : left + width] = cv2.applyColorMap(
            tile, cv2.COLORMAP_VIRIDIS
        )[..., ::-1]
    return sheet


def feature_sheets(outputs: Sequence[np.ndarray], most: int = 24) -> list[tuple[np.ndarray, str]]:
    """The first four convolutions' maps, `most` of each, with captions."""
    sheets = []
    for number, maps in enumerate(outputs[:4], 1):
        height, width, filters = maps.shape
        which = f"{most} of its {filters}" if filters > most else filters
        caption = f"Convolution {number}: {which} maps of {height} x {width}"
        sheets.append((feature_maps(maps[..., :most]), caption))
    return sheets
