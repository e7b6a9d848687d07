"""A recording's image paths: held compactly, and found however the recording has been moved."""

import bisect
import os
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.folders import walk
from drive.log.udacity.schema import IMAGE_FOLDER
from model import frames

SEARCH_DEPTH = 3
SIZES_SAMPLED = 15
NONE = -1  # the number of a path that the log does not give


class PathTable:
    """Paths by number, in a third of the memory that strings take: each folder is held once."""

    def __init__(self) -> None:
        self._folders: list[str] = []  # each ends in a separator
        self._folder_numbers: dict[str, int] = {}
        self._folder_of = array("i")
        self._names = bytearray()
        self._starts = array("I", [0])

    def add(self, folder: str, name: str) -> int:
        if folder not in self._folder_numbers:
            self._folder_numbers[folder] = len(self._folders)
            self._folders.append(os.path.join(folder, ""))
        self._folder_of.append(self._folder_numbers[folder])
        self._names += name.encode(errors="surrogatepass")
        self._starts.append(len(self._names))
        return len(self._folder_of) - 1

    def name(self, number: int) -> str:
        if number == NONE:
            return ""
        encoded = self._names[self._starts[number] : self._starts[number + 1]]
        return encoded.decode(errors="surrogatepass")

    def path(self, number: int) -> str:
        return "" if number == NONE else self._folders[self._folder_of[number]] + self.name(number)


@dataclass(frozen=True, eq=False)
class Images:
    """Index it as an array of paths, (rows, 3), with "" where the log names no image.

    `images[row, camera]` is a string, and a slice is a new array of them.
    """

    table: PathTable
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: Any) -> Any:
        return np.frompyfunc(self.table.path, 1, 1)(self.numbers[which])

    @property
    def flat(self) -> Iterator[str]:
        return self.paths(slice(None))

    def paths(self, cameras: int | slice) -> Iterator[str]:
        """Row by row, without holding them all at once."""
        return map(self.table.path, map(int, self.numbers[:, cameras].flat))

    def names(self, camera: int) -> Iterator[str]:
        """Those paths without their folders."""
        return map(self.table.name, map(int, self.numbers[:, camera]))

    def usual_size(self) -> tuple[int, int] | None:
        """The width and height of most centre images, going by a sample."""
        sizes: Counter[tuple[int, int]] = Counter()
        for path in self[:: len(self) // SIZES_SAMPLED + 1, 0]:
            with suppress(frames.BadFrame):
                sizes[frames.size(frames.load(path))] += 1
        return max(sizes, key=sizes.__getitem__, default=None)

    def centre_keys(self) -> np.ndarray:
        """A number for each row, which rows with the same centre image share."""
        keys = np.fromiter(map(hash, self.paths(0)), np.int64)
        return np.where(self.numbers[:, 0] == NONE, np.arange(len(self)), keys)

    def with_repeats(self, rows: np.ndarray) -> np.ndarray:
        """This mask, widened to every row that repeats one of its rows."""
        if not rows.any():
            return rows
        keys = self.centre_keys()
        return np.isin(keys, keys[rows])

    def take(self, rows: slice | np.ndarray) -> "Images":
        return Images(self.table, self.numbers[rows])


class ImageFinder:
    def __init__(self, home: Path) -> None:
        self.table = PathTable()
        self._home = str(home)
        self._usual = os.path.join(self._home, IMAGE_FOLDER)
        self._listings: dict[str, _Listing] = {}
        self._places: dict[str, list[str]] = {}

    def find(self, logged: str) -> int:
        """The number in `table` of the image's path here, or of where it should have been."""
        if not logged:
            return NONE
        folder, _, name = logged.replace("\\", "/").rpartition("/")
        if folder not in self._places:
            self._places[folder] = list(filter(os.path.isdir, self._candidates(folder)))
        for place in self._places[folder]:
            if found := self._listing(place).find(name):
                return self.table.add(*found)
        return self.table.add(*self._anywhere.find(name) or (self._usual, name))

    def _candidates(self, folder: str) -> list[str]:
        """Beside the log first, so that a copy of a recording uses its own images."""
        parts = [part for part in folder.split("/") if part and not part.endswith(":")]
        endings = ["/".join(parts[at:]) for at in range(len(parts))]
        near = [os.path.join(self._home, one) for one in (*endings, IMAGE_FOLDER, "")]
        if not re.match(r"/[^/]|[A-Za-z]:/", folder):  # never a network share that a log names
            return near
        in_wsl = re.sub(r"^([A-Za-z]):", lambda drive: f"/mnt/{drive[1].lower()}", folder)
        return [*near, folder, in_wsl]

    def _listing(self, folder: str) -> "_Listing":
        if folder not in self._listings:
            with os.scandir(folder) as entries:
                self._listings[folder] = _Listing([(folder, (entry.name for entry in entries))])
        return self._listings[folder]

    @cached_property
    def _anywhere(self) -> "_Listing":
        """Everything below the log, for renamed folders."""
        folders = walk(Path(self._home), depth=SEARCH_DEPTH)
        return _Listing((str(folder), names) for folder, names in folders)


class _Listing:
    """Which folder holds a name, in any letter case. It keeps hashes, as names can be millions."""

    def __init__(self, folders: Iterable[tuple[str, Iterable[str]]]) -> None:
        self._folders: list[str] = []
        self._with_capitals: dict[tuple[str, str], str] = {}
        hashes, homes = array("q"), array("i")
        for folder, names in folders:
            for name in names:
                hashes.append(hash(lower := name.lower()))
                homes.append(len(self._folders))
                if lower != name:
                    self._with_capitals[folder, lower] = name
            self._folders.append(folder)
        order = np.argsort(hashes, kind="stable")
        self._hashes, self._homes = np.asarray(hashes)[order].data, np.asarray(homes)[order].data

    def find(self, name: str) -> tuple[str, str] | None:
        """Its folder and true spelling. A name that occurs in two folders finds nothing."""
        key = hash(lower := name.lower())
        first = bisect.bisect_left(self._hashes, key)
        end = bisect.bisect_right(self._hashes, key, first, min(first + 8, len(self._hashes)))
        if first == end or self._homes[first] != self._homes[end - 1]:
            return None
        folder = self._folders[self._homes[first]]
        return folder, self._with_capitals.get((folder, lower), lower)
