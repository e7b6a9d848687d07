"""The size of the simulator's frame, and the part of it that a network sees."""

from dataclasses import dataclass

HEIGHT, WIDTH = 160, 320
SHAPE = (HEIGHT, WIDTH, 3)
USUAL_SPEED_MPH = 15.0  # for a frame that comes without its speed


@dataclass(frozen=True)
class View:
    """What a network sees: a crop of the frame, averaged `shrink` pixels to one, then resized."""

    top: int = 0
    bottom: int = HEIGHT
    height: int = HEIGHT
    width: int = WIDTH
    shrink: int = 1
    margin: int = 0  # columns cut from each side

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.bottom - self.top, WIDTH - 2 * self.margin
