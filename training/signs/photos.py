"""Any photo as RGB: the same way for training, scoring, classifying and finding."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from copycar.host.console import counted, listed, note
from copycar.host.errors import InputError
from copycar.host.files import download_mistake
from copycar.host.folders import walk
from copycar.host.video import plays

HEIC = (".heic", ".heif")
RARE = (".jfif", ".tif", ".tiff", ".gif", ".avif")
ENDINGS = (".ppm", ".png", ".jpg", ".jpeg", ".pgm", ".bmp", ".webp", *RARE, *HEIC)
FORMATS = ("PNG", "JPEG", "PPM", "BMP", "WEBP", "TIFF", "GIF", "AVIF")
# FFmpeg decides what is a video. These only tell a broken one from a file of another kind.
_CAMERAS = (".mp4", ".mov", ".avi", ".3gp", ".mts", ".m2ts", ".ts")
VIDEO_ENDINGS = (*_CAMERAS, ".mkv", ".webm", ".m4v", ".mpg", ".wmv", ".flv")
STRIP_PIXELS = 4_000_000  # converted at a time, so that a huge photo is never held twice
Box = tuple[int, int, int, int]  # left, top, right, bottom, in the upright photo


def load_reduced(
    path: Path | str | np.ndarray, size: int, box: Box | None = None
) -> tuple[Image.Image, float]:
    """With no side shrunk below four times `size`. Also the mean of its true width and height."""
    with _opened(path) as photo:
        side_px = sum(photo.size) / 2
        if box is None:
            photo.draft("RGB", (4 * size, 4 * size))  # a large JPEG decodes at an eighth
        ImageOps.exif_transpose(photo, in_place=True)
        if box is None and photo.width * photo.height <= STRIP_PIXELS:
            return _rgb(photo), side_px
        left, top, right, bottom = inside = box or (0, 0, *photo.size)
        if right <= left or bottom <= top:
            raise InputError(f"the crop {box} is empty. Give its left, top, right and bottom.")
        if not (0 <= left < right <= photo.width and 0 <= top < bottom <= photo.height):
            name = "the image" if isinstance(path, np.ndarray) else path
            raise InputError(f"the crop {box} is outside {name}, which is {photo.size}.")
        shrink = max(1, min(right - left, bottom - top) // (8 * size))
        reduced = Image.fromarray(_pixels(photo, inside, shrink))
        return reduced, (right - left + bottom - top) / 2 if box else side_px


def load_whole(path: Path | str | np.ndarray) -> np.ndarray:
    with _opened(path) as photo:
        ImageOps.exif_transpose(photo, in_place=True)
        return _pixels(photo, (0, 0, *photo.size), 1)


def upright_size(path: str) -> tuple[int, int]:
    """Width and height, from the header. Pillow has already turned a TIFF's."""
    with _opened(path) as photo:
        # A PNG's own method decodes it, in case EXIF follows the pixels.
        header_only = photo.format == "PNG" and b"eXIf" not in Path(path).read_bytes()
        exif = Image.Image.getexif(photo) if header_only else photo.getexif()
        turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) and photo.format != "TIFF"
        return photo.size[::-1] if turned else photo.size


def squared(photo: Image.Image, size: int) -> np.ndarray:
    return np.asarray(photo.resize((size, size), Image.Resampling.BILINEAR, reducing_gap=3))


def cut(photo: np.ndarray, box: Box, size: int) -> np.ndarray:
    """Where the box reaches beyond the photo, the photo's edge is repeated."""
    left, top, right, bottom = box
    step = max(1, min(right - left, bottom - top) // (16 * size))
    rows = np.arange(top, bottom, step).clip(0, photo.shape[0] - 1)
    columns = np.arange(left, right, step).clip(0, photo.shape[1] - 1)
    band = photo[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return squared(Image.fromarray(band[rows - rows[0]].take(columns - columns[0], 1)), size)


def is_video(path: Path) -> bool:
    """By its content. An animated GIF is one, but not a photo with a preview or a clip inside."""
    name = path.name.lower()
    if name.endswith(ENDINGS) and not name.endswith(".gif"):
        return False
    return path.is_file() and (name.endswith(VIDEO_ENDINGS) or plays(path))


def photos_in(typed: Sequence[Path], videos: bool = False) -> list[Path]:
    """Each file that was named, and those that lie directly in each folder."""
    found: list[Path] = []
    for path in typed:
        if not path.is_dir():
            found.append(path)
            continue
        (_, names), *below = walk(path, depth=1)
        others = []
        for name in names:
            if name.lower().endswith(ENDINGS) or (videos and is_video(path / name)):
                found.append(path / name)
            else:
                others.append(name)
        if others:
            kind = "photo or video" if videos else "photo"
            note(f"warning: what is no {kind} in {path} is left out: {listed(others, 5)}.")
        if deeper := sum(len(more) for _, more in below):
            note(
                f"warning: the folders within {path} are left out, with {counted(deeper, 'file')}."
            )
    if not found:
        raise InputError("name at least one photo, or a folder that holds some.")
    return found


@contextmanager
def _opened(path: Path | str | np.ndarray) -> Iterator[Image.Image]:
    if isinstance(path, np.ndarray):
        yield Image.fromarray(path)
        return
    formats: tuple[str, ...] = FORMATS
    if str(path).lower().endswith(HEIC):
        import pillow_heif  # slow to import, and seldom needed

        pillow_heif.register_heif_opener()
        formats += ("HEIF",)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=formats) as photo:
            yield photo
    except FileNotFoundError:
        raise InputError(f"there is no photo {path}.") from None
    except Image.UnidentifiedImageError as error:
        raise InputError(f"cannot read {path}: it {_what_it_is(path)}") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"cannot read {path}: it has over 178 megapixels. Shrink it.") from error
    except MemoryError as error:
        raise InputError(f"cannot read {path}: there is too little memory. Shrink it.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"cannot read {path} as a photo: {error}. Copy it again.") from error


def _what_it_is(path: Path | str) -> str:
    with open(path, "rb") as file:
        start = file.read(200)
    if start[4:10] == b"ftyphe":
        return "is a HEIC photo. Rename it so that it ends in .heic."
    if mistake := download_mistake(start):
        return mistake
    if is_video(Path(path)):
        return "is a video, which only `copycar signs find` takes."
    if plays(Path(path)):
        return "is a video with a photo's name. Rename it so that it ends in .mp4."
    return "is no photo, and no video that plays. Save it as JPEG, PNG or MP4."


def _pixels(photo: Image.Image, box: Box, shrink: int) -> np.ndarray:
    left, top, right, bottom = box
    out = np.empty((-((top - bottom) // shrink), -((left - right) // shrink), 3), np.uint8)
    rows = max(1, STRIP_PIXELS // (right - left) // shrink)
    for first in range(0, len(out), rows):
        edges = left, top + first * shrink, right, min(top + (first + rows) * shrink, bottom)
        strip = _rgb(photo.crop(edges))
        out[first : first + rows] = np.asarray(strip.reduce(shrink))
    return out


def _rgb(photo: Image.Image) -> Image.Image:
    if photo.mode.startswith("I"):  # 16-bit grey, which a plain conversion clips to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")
