"""Plots and pictures as bytes, for a page or for a file of their own."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

COLOURS = ("#0d9488", "#d97706", "#6d28d9", "#db2777", "#2563eb", "#65a30d", "#78716c")
INK, GREY = "#1c2530", "#aab4bf"
PX_PER_INCH = 96
# A plot is drawn at about the size at which it is shown, so that its text keeps its size. A narrow
# one fills a phone, or half of a laptop's or a printed page. A wide one is drawn at both widths.
NARROW_PX, WIDE_PX = 420, 860
LETTER_PX, LEGEND_ROW_PX, MOST_LETTERS = 7.6, 20, 44
STYLE: dict = {
    "text.parse_math": False,  # a file name may hold dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser sets the text, in any alphabet
    "svg.hashsalt": "copycar",  # so that the same plot gives the same bytes
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Segoe UI", "Helvetica"],
    "font.size": 9.5,
    "text.color": INK,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "xtick.color": "#566270",
    "ytick.color": "#566270",
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our look, whatever a notebook has set, and without changing that notebook's own plots."""
    defaults: dict = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    with matplotlib.rc_context(defaults | STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_axes() -> Axes:
    return Figure(layout="constrained", dpi=72).add_subplot()  # SVG's own scale, to measure once


def short(name: str) -> str:
    """A user's name for something, as a label in a plot."""
    if len(name) > MOST_LETTERS:
        name = f"{name[: MOST_LETTERS // 2 - 1]}…{name[-MOST_LETTERS // 2 :]}"
    name = "".join(letter if letter.isprintable() else "?" for letter in name)  # XML forbids some
    return f" {name}" if name.startswith("_") else name  # or matplotlib would leave it out


def drawn(axes: Axes, width_px: int, height_px: int, kind: str = "svg") -> bytes:
    """As an SVG or PNG file, with a legend below of whatever has a label."""
    figure, file = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    handles, labels = axes.get_legend_handles_labels()
    figure.legends.clear()
    if labels:
        across = max(1, int(width_px // (max(map(len, labels)) * LETTER_PX + 60)))
        figure.legend(handles, labels, loc="outside lower center", ncols=across)
        height_px += LEGEND_ROW_PX * math.ceil(len(labels) / across)
    figure.set_size_inches(width_px / PX_PER_INCH, height_px / PX_PER_INCH)
    figure.savefig(file, format=kind, dpi=200, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue()


def encoded(image: np.ndarray, kind: str = "jpeg") -> bytes:
    """An RGB or grey image as a JPEG or PNG file."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, kind, quality=85, subsampling=0)
    return file.getvalue()
