"""Say what recordings hold."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from copycar.api.public import PathLike, Printable, paths, public
from copycar.host.errors import InputError

if TYPE_CHECKING:
    from drive.log.audit import Audit

COUNTS = ("rows", "missing_images", "broken_images", "duplicate_images")
MEANS = ("steering_mean", "speed_mean_mph")


@dataclass(frozen=True, repr=False)
class Audited(Printable):
    """Totals over all the rows as logged, and each recording's own figures and advice."""

    rows: int
    missing_images: int
    broken_images: int
    duplicate_images: int
    steering_mean: float
    speed_mean_mph: float
    recordings: list[Audit]

    def to_json(self) -> dict[str, Any]:
        """What `copycar audit --json` prints."""
        return asdict(self if self.recordings[1:] else self.recordings[0])

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.recordings))


@public
def audit(recordings: PathLike | Iterable[PathLike]) -> Audited:
    """Count what recordings hold and what is wrong with them, and say what to do about it.

    Args:
        recordings: Folders, logs or zips. NAME@FIRST:END takes those rows.
    """
    if not (typed := paths(recordings)):
        raise InputError("name a recording.")

    from drive.log import audit as auditing
    from drive.log.reader import as_logged

    each = [auditing.audit(recording) for recording in as_logged(typed)]
    totals = {name: sum(getattr(one, name) for one in each) for name in COUNTS}
    for name in MEANS:
        totals[name] = sum(getattr(one, name) * one.rows for one in each) / totals["rows"]
    return Audited(**totals, recordings=each)
