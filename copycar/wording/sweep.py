"""What a sweep found, of signs or of steering, and how much of that may be luck."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from copycar.host.console import counted, listed, table
from training.loop.sweep import Tried, margin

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
    verdict: str = ""  # "better", "worse" or "may be luck"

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

    def rows(self, axis: str) -> list[Row]:
        tried, found = self.results[axis], []
        default = next(one for one in tried if one.variant.is_default)
        for one in tried:
            row = Row(one, self._means(one))
            if one is not default and one.outcomes and default.outcomes:
                gap = row.mean - float(np.mean(self._means(default)))
                luck = margin(one.pieces, default.pieces, self.sizes, len(tried) - 1)
                clear = "better" if self.measure.sign * gap > 0 else "worse"
                row = Row(one, row.means, gap, luck, clear if abs(gap) > luck else "may be luck")
            found.append(row)
        return found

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
        said: list[str] = []
        for verdict in ("better", "worse"):
            if some := [f"{r.value} by {self._size(r)}" for r in rows if r.verdict == verdict]:
                than = "it" if said else f"the default, {default.value}"
                said.append(f"{verdict.capitalize()} than {than}: {listed(some, len(some))}.")
        if unsure := [row.value for row in rows if row.verdict == "may be luck"]:
            than = "it" if said else f"the default, {default.value}"
            said.append(f"Luck could explain the gap from {than}: {listed(unsure, len(unsure))}.")
        if diverged := [row.value for row in rows if not row.means]:
            said.append(f"Diverged: {listed(diverged, len(diverged))}.")
        return " ".join(said)

    @property
    def luck(self) -> str:
        pieces = counted(len(self.sizes), self.measure.piece, self.measure.pieces)
        sure = "The ± is how far luck could move a gap, at 95% for a whole axis."
        if len(self.seeds) == 1:
            return (
                f"{sure} It comes from {pieces}. Each value ran once, so it leaves out the luck of "
                "training: --seeds 3 counts that too."
            )
        return (
            f"{sure} It comes from {pieces} and {len(self.seeds)} seeds, and more of either "
            "narrows it. A gap within it is not shown to be nothing."
        )

    @property
    def header(self) -> list[str]:
        gap = f"Gap, {self.measure.gap_unit}"
        return ["Value", self.measure.title, gap, "Verdict", *(h for h, _ in self.columns.values())]

    def cells(self, row: Row) -> list[str]:
        if not row.means:
            count = f"diverged in {row.tried.runs.count(None)} of {len(self.seeds)}"
            return [row.value, "-", "-", count, *["-"] * len(self.columns)]
        luck = f"± {100 * row.margin:.1f}" if math.isfinite(row.margin) else "± any"
        gap = "-" if row.gap is None else f"{100 * row.gap:+.1f} ({luck})"
        verdict = "default" if row.tried.variant.is_default else row.verdict or "-"
        others = [write(row.figure(name)) for name, (_, write) in self.columns.items()]
        return [row.value, self.measure.show(row.mean), gap, verdict, *others]

    def __str__(self) -> str:
        parts = [
            f"{table([axis, *self.header[1:]], list(map(self.cells, self.rows(axis))))}\n"
            f"{self.finding(axis)}"
            for axis in self.results
        ]
        return "\n\n".join([*parts, self.luck])

    def _means(self, tried: Tried) -> list[float]:
        return [float(np.average(one.pieces, weights=self.sizes)) for one in tried.outcomes]

    def _size(self, row: Row) -> str:
        return f"{100 * abs(row.gap or 0):.1f} ± {100 * row.margin:.1f} {self.measure.gap_unit}"
