"""A report as one HTML file that needs no network and runs no script. All text is escaped."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import jinja2
import numpy as np
from matplotlib.axes import Axes

from copycar.host.console import plain
from copycar.host.files import Output
from copycar.reports import figures
from copycar.reports.figures import NARROW_PX, WIDE_PX

Tone = Literal["", "good", "fair", "bad", "quiet"]
Size = Literal["tiny", "small", "medium", "large"]  # about 10, 6, 4 and 2 across a laptop's page
NUMBER = re.compile(r"[-+±<>(]?[\d.,]+( ?(%|ms|s|cm|m|km|k|M|px))?( to [\d.,]+| \(.*)?\)?")


@dataclass(frozen=True)
class Cell:
    """A table's cell with more than text."""

    text: str
    tone: Tone = ""
    image: np.ndarray | None = None  # shown small, before the text
    tag: str = ""  # a word such as "best", shown after it


Rows = Sequence[Sequence[str | Cell]]


@dataclass(frozen=True)
class Picture:
    image: np.ndarray | bytes  # or a clip, as an animated WebP file
    caption: str = ""  # it may have several lines
    title: str = ""  # above the caption, in bold and in the tone's colour
    tone: Tone = ""
    bars: Sequence[tuple[str, float]] = ()  # labelled shares from 0 to 1, such as probabilities


@dataclass(frozen=True)
class Tile:
    """A headline figure."""

    label: str
    value: str
    text: str = ""
    tone: Tone = ""


class Page:
    """Each call adds a block below the last. In sentences, `backticks` mark code."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title, self._subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []
        self._files: list[tuple[str, Mapping[str, Callable[[], bytes]]]] = []  # name, each kind
        self._heading = ""

    def section(self, heading: str, text: str = "") -> None:
        self._heading = heading
        self._add("section", text=heading)
        self.text(text)

    def subsection(self, heading: str, text: str = "") -> None:
        self._add("subsection", text=heading)
        self.text(text)

    def contents(self) -> None:
        """Links to all the sections, later ones too."""
        self._add("contents")

    def fold(self, summary: str) -> None:
        """Hide what follows, up to the next heading, until `summary` is clicked."""
        self._add("fold", text=summary)

    def text(self, text: str) -> None:
        if text:
            self._add("text", text=text)

    def points(self, points: Sequence[str]) -> None:
        if points:
            self._add("points", points=points)

    def callout(self, title: str, text: str = "", tone: Tone = "", command: str = "") -> None:
        """A verdict, a warning, or what to do next."""
        self._add("callout", title=title, text=text, tone=tone, command=command)

    def tiles(self, tiles: Sequence[Tile]) -> None:
        self._add("tiles", tiles=tiles)

    def facts(self, facts: Iterable[tuple[str, str]]) -> None:
        """Terms with their values or meanings."""
        self._add("facts", facts=list(facts))

    def table(
        self,
        rows: Rows,
        header: Sequence[str] = (),
        caption: str = "",
        marked: Mapping[int, str] | None = None,
    ) -> None:
        """`marked` highlights rows, by number, with a word such as "best".

        On a phone, each row of a table with over four columns becomes a card.
        """
        cells = [[one if isinstance(one, Cell) else Cell(one) for one in row] for row in rows]
        numeric = [
            at > 0 and any(NUMBER.fullmatch(one.text) for one in column)
            for at, column in enumerate(zip(*cells, strict=True))
        ]
        if cells:
            parts = {"header": header, "caption": caption, "marked": marked or {}}
            self._add("table", rows=cells, numeric=numeric, **parts)

    @contextmanager
    def plotting(
        self, name: str, caption: str = "", wide: bool = False, height_px: int = 260
    ) -> Iterator[Axes]:
        """Draw on the axes. Narrow plots that follow each other stand side by side.

        `name` says what it shows, and names its file. Labelled artists get a legend: pass users'
        names through `figures.short`. A wide plot must also make sense at a phone's width.
        """
        with figures.styled():
            axes = figures.new_axes()
            yield axes
            phone = figures.drawn(axes, NARROW_PX, height_px) if wide else None
            draw = partial(figures.drawn, axes, WIDE_PX if wide else NARROW_PX, height_px)
            svg = draw()
        file = self._offer(name, svg=lambda: svg, png=partial(draw, "png"))
        plot = {"name": name, "caption": caption, "svg": svg, "phone": phone, "file": file}
        if not self._blocks or self._blocks[-1]["kind"] != "plots":
            self._add("plots", plots=[])
        self._blocks[-1]["plots"].append(plot)

    def gallery(
        self,
        pictures: Iterable[Picture | tuple[np.ndarray, str]],
        size: Size = "medium",
        caption: str = "",
        name: str = "",
    ) -> None:
        """Images keep their shapes. Their files take `name`, or else the section's heading."""
        shown = [one if isinstance(one, Picture) else Picture(*one) for one in pictures]
        for one in shown:
            if isinstance(one.image, np.ndarray):
                self._offer(name or self._heading, png=partial(figures.encoded, one.image, "png"))
        if shown:
            self._add("gallery", pictures=shown, size=size, caption=caption)

    def html(self) -> str:
        loader = jinja2.PackageLoader("copycar.reports", ".")
        templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        templates.filters.update(image=_image, svg=partial(_address, "svg+xml"), parts=_parts)
        page = templates.get_template("page.html")
        html = page.render(title=self._title, subtitle=self._subtitle, blocks=self._blocks)
        return plain(html)

    def save(self, out: Output) -> None:
        with out.saving() as draft:
            draft.write_text(self.html(), encoding="utf-8", errors="replace")

    def save_figures(self, folder: Path, overwrite: bool = False) -> list[Path]:
        """Each plot as SVG and PNG, and each picture as PNG."""
        saved, used = [], Counter[str]()
        with figures.styled():
            for name, kinds in self._files:
                used[name] += 1
                stem = name if used[name] == 1 else f"{name}_{used[name]}"
                for kind, content in kinds.items():
                    out = Output(folder / f"{stem}.{kind}", overwrite)
                    with out.saving() as draft:
                        draft.write_bytes(content())
                    saved.append(out.path)
        return saved

    def _add(self, kind: str, **parts: Any) -> None:
        self._blocks.append({"kind": kind, **parts})

    def _offer(self, name: str, **kinds: Callable[[], bytes]) -> str:
        """Keep a figure for `save_figures`, under a name that any file system takes."""
        stem = "-".join(re.findall(r"[^\W_]+", name.lower()))[:60] or "figure"
        self._files.append((stem, kinds))
        return stem


def _parts(text: str) -> list[str]:
    """Words and code by turns."""
    return re.split(r"(?<!\S)`([^`]+)`(?!\w)", text)


def _image(image: np.ndarray | bytes) -> str:
    if isinstance(image, bytes):
        return _address("webp", image)
    return _address("jpeg", figures.encoded(image))


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
