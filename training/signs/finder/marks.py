"""Draw the signs that were found on a copy of a photo or a video."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from copycar.host.console import note, plain, progress
from copycar.host.errors import InputError
from copycar.host.files import Output
from copycar.host.video import decoding, encoding
from model.runtime import Network
from training.signs.finder.grid import overlaps
from training.signs.finder.search import Sighting, sightings
from training.signs.finder.tracks import WORTH_FOLLOWING, Followed, follow

MARK, INK = (0, 255, 170), (0, 0, 0)  # no sign has this colour


def draw(photo: np.ndarray, found: Iterable[Sighting], classes: list[str]) -> None:
    """In place. Each name stands beside its sign, as signs on one pole leave no room above."""
    line = max(1, round(max(photo.shape) / 700))
    taken: list[tuple[int, int, int, int]] = []
    found = sorted(found, key=lambda one: one.box[1])
    for one in found:
        left, top = (max(0, edge - line) for edge in one.box[:2])
        right, bottom = (edge + line for edge in one.box[2:])
        frame = photo[top:bottom, left:right]
        frame[:line] = frame[-line:] = frame[:, :line] = frame[:, -line:] = MARK
        text = f"{classes[one.class_id]} {min(one.probability, 0.99):.0%}"
        label = _label(text, max(11, 8 * line))
        height, width, _ = label.shape
        sides = np.clip([right, left - width], 0, max(0, photo.shape[1] - width))
        places = np.array([(x, top, x + width, top + height) for x in sides])
        covered = overlaps(places, np.array([other.box for other in found])).sum(axis=1)
        x, y = int(sides[covered.argmin()]), top
        for other_left, other_top, other_right, other_bottom in taken:
            if x < other_right and other_left < x + width and other_top - height < y < other_bottom:
                y = other_bottom + 1
        taken.append((x, y, x + width, y + height))
        place = photo[y : y + height, x : x + width]
        place[:] = label[: place.shape[0], : place.shape[1]]


def save_photo(photo: np.ndarray, out: Output) -> None:
    """Without the original's EXIF, and so without where it was taken."""
    with out.saving() as draft:
        Image.fromarray(photo).save(draft, quality=92)


def in_video(
    path: Path, finder: Network, namer: Network, least: float
) -> list[tuple[float, list[Followed]]]:
    """Each frame's time, and its signs."""
    times_s, found = [], []
    with decoding(path) as clip, progress(f"Finding in {path.name}", clip.frame_count) as show:
        for image, time_s in clip:
            times_s.append(time_s)
            found.append(sightings(image, finder, namer, min(least, WORTH_FOLLOWING)))
            show(len(found))
    if not found:
        raise InputError(f"{path} has no frame that can be read. Save it again as MP4.")
    if clip.damaged:
        read = f"{len(found):,} of about {max(len(found), clip.frame_count):,} frames"
        note(
            f"warning: {path} seems damaged or cut short, unless its sound outlasts its picture. "
            f"Only {read} can be read."
        )
    lasting_s = np.diff(times_s).tolist() or [1.0]
    return list(zip(times_s, follow(found, [*lasting_s, lasting_s[-1]], least), strict=True))


def save_video(
    path: Path, frames: list[tuple[float, list[Followed]]], classes: list[str], out: Output
) -> None:
    with decoding(path) as clip, encoding(out) as add, progress("Drawing", len(frames)) as show:
        for at, ((image, time_s), (_, signs)) in enumerate(zip(clip, frames, strict=False)):
            draw(image, [one.sighting for one in signs], classes)
            add(image, time_s)
            show(at)


@lru_cache(256)
def _label(name: str, height_px: int) -> np.ndarray:
    font, text, pad = ImageFont.load_default(height_px), plain(name)[:60], height_px // 4
    text = text.replace("\n", " ")
    label = Image.new("RGB", (round(font.getlength(text)) + 2 * pad, height_px + pad), MARK)
    ImageDraw.Draw(label).text((pad, 0), text, INK, font)
    return np.asarray(label)
