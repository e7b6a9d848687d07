"""What a sweep found, of signs or of steering, and how much of that may be luck."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from copycar.host.console import counted, table
from training.loop.sweep import FEWEST_PIECES, Tried, margin
from training.loop.tunables import flag

Column = tuple[str, Callable[[float], str]]  # a heading, and how to write a figure under it


@dataclass(frozen=True)
class Measure:
    """Its values are shown times 100."""

    title: str
    unit: str  # written straight after a value
    gap_unit: str
    sign: int  # 1 if more is better, and -1 if less is
    piece: str  # what it is taken on, one and several
    pieces: str

    def show(self, value: float) -> str:
        return f"{100 * value:.1f}{self.unit}"


@dataclass(frozen=True)
class Row:
    """One value of an axis, beside the default."""

    tried: Tried
    means: list[float]  # for each seed; none if any run diverged
    gap: float | None = None  # of its mean, above the default's
    margin: float = math.inf  # by which luck could move that gap
    verdict: str = ""  # "better", "worse", "may be luck" or "the same"

    @property
    def value(self) -> str:
        return self.tried.variant.value

    @property
    def mean(self) -> float:
        return float(np.mean(self.means))

    def figure(self, name: str) -> float:
        return float(np.mean([one.figures[name] for one in self.tried.outcomes]))


@dataclass(frozen=True)
class Study:
    results: Mapping[str, Sequence[Tried]]
    sizes: np.ndarray  # of the pieces that every run was judged on
    seeds: Sequence[int]
    measure: Measure
    columns: Mapping[str, Column]  # by the name of an outcome's figure
    details: Mapping[str, Column] = field(default_factory=dict)  # that only the page has
    doubt: str = ""  # of the default itself, and what to do about it

    def rows(self, axis: str) -> list[Row]:
        tried, found = self.results[axis], []
        default = next(one for one in tried if one.variant.is_default)
        for one in tried:
            row = Row(one, self._means(one))
            if one is not default and one.outcomes and default.outcomes:
                gap = row.mean - float(np.mean(self._means(default)))
                luck = margin(one.pieces, default.pieces, self.sizes, len(tried) - 1)
                clear = "better" if self.measure.sign * gap > 0 else "worse"
                verdict = clear if abs(gap) > luck else "may be luck" if luck else "the same"
                row = Row(one, row.means, gap, luck, verdict)
            found.append(row)
        return found

    @property
    def default(self) -> Row:
        """Every axis has the same."""
        return next(r for r in self.rows(next(iter(self.results))) if r.tried.variant.is_default)

    def winner(self, axis: str) -> Row | None:
        """The best of those that beat the default by more than luck."""
        better = [row for row in self.rows(axis) if row.verdict == "better"]
        return max(better, key=lambda row: self.measure.sign * row.mean, default=None)

    @property
    def flags_to_try(self) -> Mapping[str, Any]:
        """Of the one largest gain, as gains that were measured apart need not add up."""
        winners = [row for row in map(self.winner, self.results) if row and row.tried.variant.flags]
        best = max(winners, key=lambda row: abs(row.gap or 0), default=None)
        return (best and best.tried.variant.flags) or {}

    def finding(self, axis: str) -> str:
        rows = self.rows(axis)
        default = next(row for row in rows if row.tried.variant.is_default)
        if not default.means:
            return f"The default, {default.value}, diverged, so nothing is compared with it."
        others = "; ".join(self._said(row) for row in rows if row is not default)
        return f"Against the default ({default.value}), {others}."

    @property
    def advice(self) -> str:
        if not self.default.means:
            return "The default diverged, so nothing is compared. Try a lower learning rate."
        if not (flags := self.flags_to_try):
            return f"No setting beats the default by more than luck. {self.doubt or 'Keep it.'}"
        words = (f"{flag(name)} {value}" for name, value in flags.items())
        typed = re.sub(r"[(),]", "", " ".join(words))
        return f"The largest gain beyond luck comes from training with `{typed}`."

    @property
    def luck(self) -> str:
        pieces = counted(len(self.sizes), self.measure.piece, self.measure.pieces)
        if len(self.sizes) < FEWEST_PIECES:
            return f"It was judged on only {pieces}, so any gap may be luck. Use more data."
        sure = "The ± is how far luck could move a gap, at 95% for a whole axis."
        if len(self.seeds) == 1:
            return (
                f"{sure} It comes from {pieces}. Each value ran once, so it leaves out the luck of "
                "training: `--seeds 3` counts that too."
            )
        return (
            f"{sure} It comes from {pieces} and {len(self.seeds)} seeds, and more of either "
            "narrows it. A smaller gap may still be real."
        )

    @property
    def header(self) -> list[str]:
        gap = f"Gap, {self.measure.gap_unit}"
        return ["Value", self.measure.title, gap, "Verdict", *(h for h, _ in self.columns.values())]

    def cells(self, row: Row) -> list[str]:
        if not row.means:
            count = f"diverged in {row.tried.runs.count(None)} of {len(self.seeds)}"
            return [row.value, "-", "-", count, *["-"] * len(self.columns)]
        gap = "-" if row.gap is None else f"{100 * row.gap:+.1f}"
        gap += f" (± {100 * row.margin:.1f})" if 0 < row.margin < math.inf else ""
        verdict = "default" if row.tried.variant.is_default else row.verdict or "-"
        others = [write(row.figure(name)) for name, (_, write) in self.columns.items()]
        return [row.value, self.measure.show(row.mean), gap, verdict, *others]

    def __str__(self) -> str:
        parts = [
            f"{table([axis, *self.header[1:]], list(map(self.cells, self.rows(axis))))}\n"
            f"{self.finding(axis)}"
            for axis in self.results
        ]
        return "\n\n".join([*parts, f"{self.luck}\n{self.advice}"])

    def _means(self, tried: Tried) -> list[float]:
        return [float(np.average(one.pieces, weights=self.sizes)) for one in tried.outcomes]

    def _said(self, row: Row) -> str:
        if row.gap is None:
            return f"`{row.value}` diverged"
        if row.verdict == "the same":
            return f"`{row.value}` scores the same"
        size, unit = f"{100 * abs(row.gap):.1f}", self.measure.gap_unit
        if row.verdict == "may be luck":
            return f"`{row.value}` differs by {size} {unit}, which may be luck"
        return f"`{row.value}` is {row.verdict} by {size} ± {100 * row.margin:.1f} {unit}"
