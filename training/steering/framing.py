"""The part of a camera's frame that a user wants a network to see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from copycar.host.errors import InputError
from model.rig import Camera
from model.steps import RESIZES, Step
from model.view import View

FEWEST_PIXELS = 8


@dataclass(frozen=True)
class Framing:
    crop: Sequence[int] | None = None  # the top row, and the row after the bottom one
    size: Sequence[int] | None = None  # height and width
    raw: bool = False
    steps: Sequence[Step] = ()  # done to that part, within a user's network

    def __post_init__(self) -> None:
        if self.raw and (self.crop is not None or self.size is not None):
            raise InputError("--raw is the whole frame as it is, so leave --crop and --size out.")
        if self.chosen and self._reshapes:
            raise InputError(f"--preprocess crops or resizes, so leave --{self.chosen[0]} out.")

    @property
    def chosen(self) -> list[str]:
        given = {"crop": self.crop is not None, "size": self.size is not None, "raw": self.raw}
        return [name for name in given if given[name]]

    def of(self, usual: View, taken: tuple[int, int] | None = None) -> tuple[View, Sequence[Step]]:
        """The view, and the steps left to do. `taken` is the size that a network is built for."""
        camera = usual.camera
        self._check(camera)
        if self._reshapes:
            return self._from_whole_frame(camera)
        wanted = camera.shape[:2] if self.raw else self.size
        if taken and wanted is not None and tuple(wanted) != taken:
            raise InputError(f"your network takes images of {taken}, and not of {tuple(wanted)}.")
        if self.raw or (taken == camera.shape[:2] and self.crop is None):
            return View.whole(camera), self.steps
        if not (self.chosen or taken):
            return usual, self.steps
        rows = (usual.top, usual.bottom) if self.crop is None else self.crop
        return _view(camera, rows, taken or self.size), self.steps

    @property
    def _reshapes(self) -> bool:
        return any(step.name in ("crop", *RESIZES) for step in self.steps)

    def _check(self, camera: Camera) -> None:
        height, width, _ = camera.shape
        if self.crop is not None and not (
            _pair_within(self.crop, 0, height, height)
            and self.crop[1] - self.crop[0] >= FEWEST_PIXELS
        ):
            raise InputError(
                f"--crop takes the top and the bottom row, from 0 to {height} and at least "
                f"{FEWEST_PIXELS} apart, as in {height * 3 // 8} {camera.bonnet_row}."
            )
        if self.size is not None and not _pair_within(self.size, FEWEST_PIXELS, 2 * height, width):
            raise InputError(
                f"--size takes the height and the width, from {FEWEST_PIXELS} to {2 * height} and "
                f"{width}, as in {height // 2} {width // 2}."
            )

    def _from_whole_frame(self, camera: Camera) -> tuple[View, Sequence[Step]]:
        """As in `import`. Samples are warped straight to the view, which takes the first steps."""
        rest, rows = list(self.steps), range(camera.height)
        if rest[0].name == "crop":
            edges = rest[0].values
            cropped = rows[slice(*(None if at is None else int(at) for at in edges[:2]))]
            if len(cropped) >= FEWEST_PIXELS:
                columns = replace(rest[0], values=(None, None, *edges[2:]))
                rows, rest[:1] = cropped, [] if edges[2:] == (None, None) else [columns]
        size = [len(rows), camera.width]
        if rest and rest[0].name == "linear":
            wanted = [int(side or 0) for side in reversed(rest[0].values)]
            if _pair_within(wanted, FEWEST_PIXELS, 2 * camera.height, camera.width):
                size, rest = wanted, rest[1:]
        return _view(camera, (rows.start, rows.stop), size), rest


def _view(camera: Camera, rows: Sequence[int], size: Sequence[int] | None) -> View:
    top, bottom = map(int, rows)
    halved = (bottom - top) // 2, camera.width // 2
    height, width = halved if size is None else map(int, size)
    # Half-size frames are a quarter of the work, where they hold all that is needed.
    even = not any(number % 2 for number in (top, bottom, camera.height, camera.width))
    halves = even and height <= halved[0] and width <= halved[1]
    return View(top, bottom, height, width, 2 if halves else 1, camera)


def _pair_within(pair: Sequence[int], lowest: int, *highest: int) -> bool:
    if not isinstance(pair, Sequence) or len(pair) != 2:
        return False
    bounds = zip(pair, highest, strict=True)
    return all(isinstance(one, Integral) and lowest <= one <= most for one, most in bounds)
