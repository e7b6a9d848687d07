"""What a card says of a model's recordings, and how they are found again.

People hand their models in, and a path holds its owner's name. So a card has a path only for data
below the model's folder. Where any other data lies is remembered on the user's own computer.
"""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from copycar.host.console import note
from copycar.host.errors import InputError
from drive.audit.vetting import examine, vetted
from drive.log.pace import after_tuning
from drive.log.reader import open_recordings
from drive.log.recording import Recording
from model.card import ABSOLUTE, BELOW, SCRIPT, Card, Source
from model.rig import Rig
from model.runtime import Network
from training.steering.data.split import Split, distinct, row_keys

if TYPE_CHECKING:
    from model.nets import keras

HOMES = {"home", "users"}  # what comes after one of these is somebody's name
TUNED_ON = "tuned_on"  # in a card's settings: the places in its data of the newest recordings
ROWS = re.compile(r"@\d*:\d*$")


def described(split: Split, folder: Path) -> list[Source]:
    """For the card of a model that will lie in `folder`."""
    found = []
    for one, held in zip(split.recordings, split.each(~split.training), strict=True):
        experiment = one.true_steering is not None
        source = Source("", len(one), one.marks(), row_keys(held).tolist(), experiment)
        found.append(_placed(source, one.origin, folder))
    return found


def tracks(recordings: Sequence[Recording]) -> list[str]:
    """The generated tracks that a model will have seen."""
    return sorted({track for one in recordings for track in one.tracks})


@dataclass(frozen=True)
class Past:
    """What a model learnt from, as far as it can still be found."""

    sources: list[Source]
    found: list[list[Recording]]  # for each source; none where it is gone

    @staticmethod
    def of(card: Card, folder: Path) -> "Past":
        return Past(card.data, [_locate(source, folder, card.driven_rig) for source in card.data])

    @property
    def gone(self) -> list[Source]:
        return [source for source, found in zip(self.sources, self.found, strict=True) if not found]

    def split(self, new: Sequence[Recording]) -> Split | None:
        """The old rows that are not among the new ones, held out as they always were."""
        recordings = distinct([one for found in self.found for one in found], beside=new)
        keys = {key for source in self.sources for key in source.held_out}
        return Split.as_listed(recordings, keys) if recordings else None

    def followed_by(self, new: Split, added: list[Source], folder: Path) -> list[Source]:
        """For the card of a child that will lie in `folder`. `added` describes the new rows."""
        trained = {key for one in new.taken(new.training) for key in row_keys(one).tolist()}
        kept, experiments = [], {_name(one) for one in added if one.experiment}
        for source, found in zip(self.sources, self.found, strict=True):
            source = replace(source, held_out=[k for k in source.held_out if k not in trained])
            if _name(source) in experiments:  # the same frames, perhaps with other labels
                source = replace(source, experiment=True)
            if found:
                source = _placed(source, found[0].origin, folder)
            elif ABSOLUTE.match(source.path):
                _remember(source, source.path)
            kept.append(source)
        return [*kept, *(one for one in added if _name(one) not in map(_name, kept))]

    def unseen(self, new: Split) -> list[Recording]:
        """The new rows that are held out, and that the model has never been trained on."""
        old = self.split([])
        return distinct(new.taken(new.validation), beside=old.taken(old.training) if old else [])


@dataclass(frozen=True)
class Parent:
    """The model that training starts from."""

    network: Network
    name: str
    past: Past
    teacher: "keras.Model"  # a copy of what is trained, which stays as it is

    @staticmethod
    def of(network: Network, path: Path, teacher: "keras.Model") -> "Parent":
        return Parent(network, path.name, Past.of(network.card, path.resolve().parent), teacher)

    def passed_on(self, child: Card, new: Split, folder: Path) -> Card:
        """A card that so far tells only of the new rows, with all that came before them."""
        more = {
            "tracks": sorted(
                {*self.network.card.settings.get("tracks", ()), *tracks(new.recordings)}
            ),
            # --resume must not go on from another model that has taken the parent's name.
            "parent_checksum": zlib.crc32(self.network.path.read_bytes()),
        }
        data = self.past.followed_by(new, child.data, folder)
        more[TUNED_ON] = [list(map(_name, data)).index(_name(one)) for one in child.data]
        if script := self.network.card.settings.get(SCRIPT):
            more[SCRIPT] = script
        start, settings = self.network.card.start, child.settings | more
        rows = max(map(len, new.recordings))
        child = replace(child, driving=after_tuning(self.network.card.driving, child.driving, rows))
        return replace(child, data=data, settings=settings, parent=self.name, start=start)


def _placed(source: Source, origin: str, folder: Path) -> Source:
    _remember(source, origin)  # also for data below the model, which may move away from it
    place, folder, home = Path(origin), folder.resolve(), Path.home().resolve()
    if not place.is_relative_to(folder) or (folder in home.parents and place.is_relative_to(home)):
        return replace(source, path="")
    below = place.relative_to(folder)
    named = HOMES & {part.lower() for part in (folder.name, *below.parts)}
    return replace(source, path="" if named else BELOW + below.as_posix())


def _name(source: Source) -> str:
    return hashlib.sha256(ascii((source.rows, source.marks)).encode()).hexdigest()[:24]


def _memory(source: Source) -> Path:
    """Not in the cache, since clearing that must lose nothing."""
    return platformdirs.user_state_path("copycar", appauthor=False) / "places" / _name(source)


def _remembered(source: Source) -> list[str]:
    try:
        return json.loads(_memory(source).read_bytes())
    except (OSError, ValueError):
        return []


def _remember(source: Source, origin: str) -> None:
    path, places = _memory(source), dict.fromkeys([origin, *_remembered(source)])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(list(places)[:8]), encoding="ascii")
    except OSError as error:
        note(
            f"warning: cannot write to {path.parent} ({error.strerror}), so fine-tuning will find "
            "these recordings only if they lie below the model's folder."
        )


def _locate(source: Source, folder: Path, rig: Rig) -> list[Recording]:
    for place in _places(source, folder):
        try:
            # Always a log or a zip: somebody else's card must not set us searching a disk.
            if not Path(ROWS.sub("", str(place))).expanduser().is_file():
                continue
            whole = [one for one in open_recordings([place], rig) if not one.uncalibrated]
            recordings = [_as_learnt(one, source) for one in whole]
            # A lag or a crash may have cost it some rows.
            if source.experiment or sum(map(len, recordings)) > source.rows:
                whole = vetted(whole, examine(whole), source.experiment)
                recordings = [_as_learnt(one, source) for one in whole]
        except (InputError, OSError):
            continue
        same = [one for one in recordings if not source.marks or one.share_among(source.marks)]
        if recordings := [one for one in same if len(one) and is_there(one)]:
            return recordings
    return []


def _places(source: Source, folder: Path) -> Iterator[Path]:
    if source.path.startswith(BELOW):
        yield folder / source.path
    elif ABSOLUTE.match(source.path):
        if not source.path.startswith("//"):  # never a network share that a stranger names
            yield Path(source.path)
        parts = Path(source.path).parts  # the model and its data may have moved together
        yield from (folder.joinpath(*parts[at:]) for at in range(1, len(parts) - 1))
    if source.marks:  # without any, another short clip would pass for this one
        yield from (Path(one) for one in _remembered(source) if not one.startswith("//"))


def _as_learnt(recording: Recording, source: Source) -> Recording:
    """With the rows that a model drove only if they were learnt from, as --model-rows has it."""
    marks = recording.take(recording.by_model).marks()
    if np.isin(marks, source.marks).any() or len(recording) == source.rows:
        return recording
    return recording.take(~recording.by_model)


def is_there(recording: Recording) -> bool:
    """Whether most of its images still are."""
    some = recording.images[:: len(recording) // 20 + 1, 0]
    return 2 * sum(Path(path).is_file() for path in some) > len(some)
