"""The logs of the simulator's forks. A unit is used only where the layout settles it."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from copycar.host.console import note
from copycar.host.errors import InputError
from drive.car.units import MPS_PER_MPH, TOP_SPEED_MPS
from drive.log.images import NONE, ImageFinder, Images
from drive.log.layout import Log, pedals
from drive.log.udacity import cells
from drive.log.udacity.schema import GYM_IMAGES

GYM, SELF_ORACLE, RECORDER = "udacity-gym", "SelfOracle", "fork"
SHORTEST_STEP_MS = 2
MOST_MPS = 1.2 * TOP_SPEED_MPS  # higher numbers can only be mph


@dataclass(frozen=True)
class Table:
    """A log that a fork's Python side wrote while something drove. Its columns have names."""

    layout: str
    marks: frozenset[str]  # with the image and the steering, any one of these gives it away
    image: str
    throttle: str
    mph_per_unit: float
    clock_ms: str = ""
    folder: str = ""  # of images that are named without one
    by_model: bool = False  # otherwise an agent, which is mostly a controller that knows the road

    @property
    def numbers(self) -> tuple[str, ...]:
        return "steering_angle", self.throttle, "speed", "cte", self.clock_ms


TABLES = (
    Table(
        GYM,
        frozenset({"next_cte", "segmentation_filename", "predicted_throttle"}),
        image="image_filename",
        throttle="predicted_throttle",
        mph_per_unit=1 / 3.6 / MPS_PER_MPH,
        clock_ms="time",
        folder=f"{GYM_IMAGES}/",
    ),
    Table(
        SELF_ORACLE,
        frozenset({"anomaly_detector", "tot_obes"}),
        image="center",
        throttle="throttle",
        mph_per_unit=1,
        by_model=True,
    ),
)


def table_of(header: str) -> Table | None:
    names = {*cells.headings(header)}
    fitting = (one for one in TABLES if {one.image, "steering_angle"} <= names)
    return next((one for one in fitting if one.marks & names), None)


def read_table(path: Path, lines: Iterable[cells.Line], table: Table) -> Log:
    """`lines` begin with the header."""
    finder, images, numbers, header = ImageFinder(path.parent), array("i"), array("d"), list[str]()
    for line in lines:
        if not cells.names_image(line.text):
            header = cells.headings(line.text) if table_of(line.text) else header
            continue
        try:
            image, values = _row(cells.split(line.text), header, table)
        except ValueError as fault:
            if line.ended:
                raise InputError(f"{path} line {line.number}: {fault}") from None
            note(f"warning: the last row of {path} is half written, and is left out.")
            continue
        folder = table.folder if image == cells.file_name(image) else ""
        images.extend([finder.find(folder + image), NONE, NONE])
        numbers.extend(values)
    steering, throttle, speed, cte_m, clock_ms = np.frombuffer(numbers).reshape(-1, 5).T
    # These are commands as the driver gave them, and the simulator clips those.
    commands = steering.clip(-1, 1), *pedals(np.nan_to_num(throttle))
    centres = Images(finder.table, np.frombuffer(images, np.intc).reshape(-1, 3))
    return Log(
        table.layout,
        centres,
        np.column_stack([*commands, speed * table.mph_per_unit]),
        _clock_s(clock_ms, centres) if table.clock_ms else None,
        by_model=np.full(len(steering), table.by_model),
        served=True,
        cte_m=_measured(cte_m, len(centres), path) if "cte" in header else None,
    )


def of_recorder(log: Log, path: Path) -> Log:
    """The forks' Training Mode adds a lap, a sector and cte. Only one of them saves PNG."""
    if log.extras is None:
        return log
    counts, cte_m = log.extras[:, :2], log.extras[:, 2]
    is_png = log.images.table.name(int(log.images.numbers[0, 0])).lower().endswith(".png")
    counting = np.mean((counts >= 0) & (counts % 1 == 0)) > 0.9
    if not (counting and (is_png or np.isfinite(cte_m).any())):
        return log
    numbers = log.numbers.copy()
    if numbers[:, 3].max() <= MOST_MPS:
        if is_png:
            numbers[:, 3] /= MPS_PER_MPH
        else:
            numbers[:, 3] = math.nan
            note(
                f"warning: the speed in {path} is not used, as forks that write such logs differ "
                "in its unit. If it is in mph, delete the last three columns."
            )
    return replace(
        log, layout=RECORDER, numbers=numbers, cte_m=_measured(cte_m, len(numbers), path)
    )


def _row(row: list[str], header: list[str], table: Table) -> tuple[str, list[float]]:
    if len(row) < len(header) or any(map(str.strip, row[len(header) :])):
        raise ValueError(f"it has {len(row)} cells, and the header {len(header)}. Mend it.")
    said = dict(zip(header, map(str.strip, row), strict=False))
    values = []
    for name in table.numbers:
        text = said.get(name, "") if name else ""
        values.append(cells.number(text))
        if math.isnan(values[-1]) and (text or name == "steering_angle"):
            raise ValueError(f"the {name} {text!r} is not a number. Mend or delete it.")
    return said[table.image], values


def _clock_s(logged_ms: np.ndarray, images: Images) -> np.ndarray | None:
    """A spreadsheet saves so long a number as 1.7E+12, but the images' names hold it too."""
    named = (Path(name).stem.rpartition("_")[2] for name in images.names(0))
    for clock_ms in (logged_ms, np.fromiter(map(cells.number, named), float)):
        steps_ms = np.diff(np.unique(clock_ms))
        ticks = len(steps_ms) and 2 * len(steps_ms) >= len(np.unique(images.centre_keys())) - 1
        if ticks and np.isfinite(clock_ms).all() and np.median(steps_ms) >= SHORTEST_STEP_MS:
            return clock_ms / 1000
    return None


def _measured(cte_m: np.ndarray, rows: int, path: Path) -> np.ndarray | None:
    if np.isfinite(cte_m).sum() < rows:
        note(f"warning: the cte in {path} is not used, as it is not a number in every row.")
        return None
    return cte_m if cte_m.any() else None  # a track without waypoints gives zeros
