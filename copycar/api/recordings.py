"""Say what recordings hold, and how good they are."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from copycar.api.public import PathLike, Printable, paths, public
from copycar.host.errors import InputError

if TYPE_CHECKING:
    from copycar.wording.recordings import Graded

COUNTS = ("rows", "usable_rows", "missing_images", "broken_images", "duplicate_images")
MEANS = ("steering_mean", "speed_mean_mph")


@dataclass(frozen=True, repr=False)
class Audited(Printable):
    """Totals over all the rows as logged, a grade for them together, and each one's own."""

    rows: int
    missing_images: int
    broken_images: int
    duplicate_images: int
    steering_mean: float
    speed_mean_mph: float
    grade: str  # "good", "fair" or "bad"
    usable_rows: int
    crashes: list[int]  # the rows at which they happen, in one recording after another
    verdict: str
    recordings: list[Graded]
    ready: bool  # the next action is to train a new model on them

    def to_json(self) -> dict[str, Any]:
        """What `copycar audit --json` prints."""
        return asdict(self if self.recordings[1:] else self.recordings[0])

    def __str__(self) -> str:
        together = [f"All together: {self.verdict}"] if self.recordings[1:] else []
        return "\n\n".join([*map(str, self.recordings), *together])


@public
def audit(recordings: PathLike | Iterable[PathLike]) -> Audited:
    """Grade recordings: say what they hold, what is wrong with them, and what to do about it.

    Args:
        recordings: Folders, logs or zips. NAME@FIRST:END takes those rows.
    """
    if not (typed := paths(recordings)):
        raise InputError("name a recording.")

    from copycar.wording.recordings import graded, verdict
    from drive.audit import summary
    from drive.log.reader import as_logged

    each = [graded(one) for one in summary.audit(as_logged(typed))]
    totals: dict[str, Any] = {name: sum(getattr(one, name) for one in each) for name in COUNTS}
    for name in MEANS:
        totals[name] = sum(getattr(one, name) * one.rows for one in each) / totals["rows"]
    said, crashes = verdict(each), [row for one in each for row in one.crashes]
    totals |= {"grade": said.grade, "verdict": str(said), "ready": said.advice.step == "fit"}
    return Audited(**totals, crashes=crashes, recordings=each)
