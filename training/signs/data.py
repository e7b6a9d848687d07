"""A sign data set as arrays."""

import filecmp
import functools
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from copycar.host import cache
from copycar.host.console import counted, note, progress
from copycar.host.errors import InputError
from copycar.host.parallel import THREADS, Steps, together
from training.signs.layouts import PICKLES, Layout, Photo, left_out
from training.signs.names import DOWNLOAD, GTSRB
from training.signs.photos import load_reduced, squared
from training.signs.pickles import read_pickle

FRAMES_PER_SIGN = 30
MOST_CLASSES = 2000
CACHE_FORMAT = 2


@dataclass(frozen=True)
class Signs:
    images: np.ndarray
    labels: np.ndarray
    signs: np.ndarray  # equal for the frames of one physical sign
    sides_px: np.ndarray  # how large each was before it was resized

    def __len__(self) -> int:
        return len(self.labels)

    def contrast(self) -> np.ndarray:
        """The deviation of the pixels in the middle of each image."""
        edge = self.images.shape[1] // 4
        return self.images[:, edge:-edge:3, edge:-edge:3].std(axis=(1, 2, 3))

    def take(self, which: np.ndarray) -> "Signs":
        return Signs(*(column[which] for column in vars(self).values()))


@dataclass(frozen=True)
class SignSplit:
    training: Signs
    validation: Signs
    classes: list[str]
    boxed: bool = False  # cut along boxes, without the margin that GTSRB's crops have

    @property
    def gtsrb(self) -> bool:
        return self.classes == list(GTSRB)


def _held_out(signs: Signs, share: float, seed: int) -> np.ndarray:
    """A mask. All the frames of a physical sign go to one side."""
    rng, held = np.random.default_rng(seed), []
    for label in np.unique(signs.labels):
        some = np.unique(signs.signs[signs.labels == label])
        held += list(rng.permutation(some)[: min(round(len(some) * share), len(some) - 1)])
    return np.isin(signs.signs, held)


class SignSet:
    """`classes` is a model's, when one is to be scored. Otherwise the labels give them."""

    def __init__(self, layout: Layout, classes: list[str] | None = None) -> None:
        self.root, self.layout = layout.root, layout
        self.part = functools.cache(self._part)
        self._photos = functools.cache(layout.labelled)
        self._pickle = functools.cache(lambda part: read_pickle(layout.pickles[part]))
        self.parts = [part for part in PICKLES if layout.labelled(part) or part in layout.pickles]
        if not self.parts:
            raise InputError(
                f"the photos in {self.root} have no labels. Put them in a folder for each class, "
                f"or list them in a CSV table with the columns file and class_id. {DOWNLOAD}"
            )
        self.classes = classes or self._own_classes()

    def for_scoring(self) -> str:
        """The test part. A folder of classes with no such part is scored whole."""
        if "test" not in self.parts and self.layout.unlabelled("test"):
            raise InputError(f"{self.root} has test images but not their labels. {DOWNLOAD}")
        return self.parts[-1]

    def split(self, size: int, share: float, seed: int) -> SignSplit:
        if "train" not in self.parts:
            raise InputError(f"{self.root} has no training images. {DOWNLOAD}")
        for part in ("train", "validation"):
            if lost := left_out(self.layout.missing.get(part, []), self.layout.unlabelled(part)):
                note(f"warning: {lost}")
        signs, boxed = self.part("train", size), any(one.box for one in self._photos("train"))
        if "validation" in self.parts:
            return SignSplit(signs, self.part("validation", size), self.classes, boxed)
        mask = _held_out(signs, share, seed)
        return SignSplit(signs.take(~mask), signs.take(mask), self.classes, boxed)

    def labels(self, part: str) -> np.ndarray:
        return numbered(self._names(part), self.classes, self.root)

    def picture(self, part: str, at: int, size: int) -> np.ndarray:
        """One image in its own shape, without decoding the rest."""
        if part in self.layout.pickles:
            return np.asarray(self._pickle(part)[0][at])
        photo = self._photos(part)[at]
        return np.asarray(load_reduced(photo.path, size, photo.box)[0])

    def copies_of_training(self, part: str) -> np.ndarray:
        """A mask. Only files of the same class and length are opened, which is a small share."""
        if part == "train" or "train" not in self.parts:
            return np.zeros(len(self._names(part)), bool)
        if self.layout.pickles:
            known = {hash(image.tobytes()) for image in self._pickle("train")[0]}
            return np.array([hash(image.tobytes()) in known for image in self._pickle(part)[0]])
        alike = defaultdict(list)
        for photo, label in zip(self._photos("train"), self.labels("train"), strict=True):
            alike[label, photo.box, cache.stamp(photo.path)[1]].append(photo.path)
        return np.array(
            [
                any(
                    filecmp.cmp(photo.path, other, shallow=False)
                    for other in alike[label, photo.box, cache.stamp(photo.path)[1]]
                )
                for photo, label in zip(self._photos(part), self.labels(part), strict=True)
            ]
        )

    def _names(self, part: str) -> list[str]:
        if part in self.layout.pickles:
            return [str(number) for number in self._pickle(part)[1]]
        return [photo.label for photo in self._photos(part)]

    def _own_classes(self) -> list[str]:
        labels = {label for part in self.parts for label in self._names(part)}
        if all(label.isdecimal() and int(label) < len(GTSRB) for label in labels):
            return list(GTSRB)
        classes = sorted({_key(label): label for label in sorted(labels)}.values())
        if not 2 <= len(classes) <= MOST_CLASSES:
            found = counted(len(classes), "class", "classes")
            raise InputError(f"{self.root} has {found}, and 2 to {MOST_CLASSES:,} are needed.")
        return classes

    def _part(self, part: str, size: int) -> Signs:
        labels = self.labels(part)
        if part not in self.layout.pickles:
            photos = self._photos(part)
            signs = np.unique([photo.sign for photo in photos], return_inverse=True)[1]
            images, sides_px = _decoded(photos, size)
            return Signs(images, labels, signs, sides_px)
        images, places = self._pickle(part)[0], np.arange(len(labels))
        sides_px = np.full(len(labels), float(images.shape[1]))
        if images.shape[1:3] != (size, size):
            images = np.stack([squared(Image.fromarray(image), size) for image in images])
        # A sign's frames follow each other in these files.
        starts = np.maximum.accumulate(places * (np.diff(labels, prepend=-1) != 0))
        return Signs(images, labels, places - (places - starts) % FRAMES_PER_SIGN, sides_px)


def numbered(labels: list[str], classes: list[str], data: Path) -> np.ndarray:
    """Each label's place among a model's classes. GTSRB's go by name or by number."""
    numbers = {_key(name): number for number, name in enumerate(classes)}
    if classes == list(GTSRB):
        numbers |= {str(number): number for number in range(len(GTSRB))}
    # Exact names come first, as a model may have both "Stop" and "stop".
    known = {label: numbers.get(_key(label)) for label in labels}
    known |= {name: number for number, name in enumerate(classes)}
    if strange := [label for label, number in known.items() if number is None]:
        raise InputError(
            f"the model has no class {strange[0]!r}, which {data} has. Its classes are "
            f"{', '.join(classes[:3])} and so on. Train one with `copycar signs fit` on this "
            "data, and give it as --model."
        )
    return np.array([known[label] for label in labels], int)


def _key(label: str) -> str:
    return str(int(label)) if label.isdecimal() else label.casefold().replace(",", ".")


def _decoded(photos: list[Photo], size: int) -> tuple[np.ndarray, np.ndarray]:
    def decode(folder: Path) -> None:
        note(f"Decoding {counted(len(photos), 'image')}, once.")
        images, sides_px = np.empty((len(photos), size, size, 3), np.uint8), np.empty(len(photos))

        def some(first: int) -> Steps:
            for at in range(first, len(photos), THREADS):
                reduced, sides_px[at] = load_reduced(photos[at].path, size, photos[at].box)
                images[at] = squared(reduced, size)
                show(at)
                yield

        # Each photo sets the warnings' filters, which threads would put back in the wrong order.
        with progress("Decoding", len(photos)) as show, warnings.catch_warnings(action="ignore"):
            together(map(some, range(THREADS)))
        np.save(folder / "images.npy", images)
        np.save(folder / "sides.npy", sides_px)

    made_from = CACHE_FORMAT, size, [(cache.stamp(photo.path), photo.box) for photo in photos]
    entry = cache.shared().get("signs", made_from, decode)
    return np.asarray(np.load(entry / "images.npy", mmap_mode="r")), np.load(entry / "sides.npy")
