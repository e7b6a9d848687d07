"""What the report's sections share."""

import numpy as np
from matplotlib.axes import Axes

from copycar.reports.figures import short
from copycar.reports.page import Tone
from drive.log.recording import Recording
from drive.scoring.grading import Grade

TONES: dict[Grade, Tone] = {"good": "good", "fair": "fair", "bad": "bad", "unjudged": "quiet"}
MOST_RECORDINGS = 3  # that get plots of their own


def rows_of(recording: Recording) -> str:
    return f"rows {recording.rows.min()} to {recording.rows.max()}"


def cuts(steps: np.ndarray) -> np.ndarray:
    """Where a list of places in a recording skips some."""
    return np.flatnonzero(np.diff(steps) > 1) + 1


def label_row(axes: Axes, number: int, name: str) -> None:
    """Above the row, where a long name cannot squeeze the plot as a tick's label would."""
    axes.text(0, number - 0.25, short(name), transform=axes.get_yaxis_transform(), in_layout=False)


def sentence(message: str) -> str:
    """A terminal's messages start in lower case. One that starts with a name must stay so."""
    usual = ("the", "left", "only", "could", "a", "there", "most", "all")
    return message[0].upper() + message[1:] if message.split()[0] in usual else message
