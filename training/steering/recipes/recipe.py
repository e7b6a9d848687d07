"""What every recipe has: its settings, and the methods by which the runner learns what to do.

TensorFlow is imported only inside methods, so that frames can be decoded before it has loaded.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from copycar.host.errors import InputError
from drive.log.recording import Recording
from model.rig import Rig
from model.view import View
from training.loop.plan import Plan

if TYPE_CHECKING:
    from model.nets import keras

OWN, IMPORTED = "own", "imported"  # networks that are not ours
REFERENCE_ROWS, GROWTH = 1500, (0.25, 7)  # how `epoch_samples` follows the number of rows
TUNING_ROWS = 6000  # beyond these, fine-tuning takes longer too


@dataclass(frozen=True)
class Draw:
    """For each sample of a batch: how its view differs from its camera's, and what is taught."""

    shift_m: np.ndarray
    yaw_rad: np.ndarray
    horizon_row: np.ndarray
    mirrored: np.ndarray
    targets: np.ndarray  # (samples, numbers), laid out as the network's output is


@dataclass(frozen=True)
class Recipe(ABC):
    """`Settings` says what each setting means. One that is absent here, or None, is refused."""

    outputs: ClassVar[dict[str, int]] = {}  # as the card has them
    inner: ClassVar[str] = "inner"  # the name of the trained network within the model file

    labels: str = ""  # names the class on a card
    network: str = "strided"
    # From well above the horizon, for hills, to above where a pitched camera shows the bonnet.
    view: View = View(top=40, bottom=120, height=35, width=83, shrink=2)
    test_share: float = 0.0
    calibrated: bool | None = None  # see training/steering/calibration.py

    epochs: int = 8
    epoch_samples: int = 28_000
    batch_size: int = 64
    learning_rate: float = 2e-3
    cosine: bool = True
    dropout: float | None = 0.0
    validation_share: float = 0.1
    old_share: float | None = None

    side_cameras: bool = True
    mirror: float = 0.5
    pitch_rows: float = 12.0
    brightness: tuple[float, float] = (0.25, 1.5)
    shadows: float = 0.6
    tint: float = 0.1
    scenery: float = 0.0

    @abstractmethod
    def label(self, recording: Recording, rig: Rig) -> np.ndarray:
        """(rows, numbers) from which `draw` makes targets. A row that starts with NaN has none.

        Here and in `draw`, `rig` is the one that the model is for.
        """

    @abstractmethod
    def draw(
        self, labels: np.ndarray, right_m: np.ndarray, rig: Rig, rng: np.random.Generator
    ) -> Draw:
        """For those rows' labels, each seen by a camera that far right of the centre one."""

    @abstractmethod
    def build(self) -> "keras.Model":
        """With random weights, from an image of `view` to the targets. Its name is `inner`."""

    @abstractmethod
    def with_raw_input(self, trained: "keras.Model", rig: Rig) -> "keras.Model":
        """The model that is saved: from a frame to steering."""

    @property
    def loss(self) -> Any:
        return "mse"

    @property
    def is_ours(self) -> bool:
        return self.network not in (OWN, IMPORTED)

    def steering_of(self, targets: np.ndarray, rig: Rig) -> np.ndarray:
        """For a report to show."""
        return targets[:, 0]

    def sharp(self, labels: np.ndarray) -> np.ndarray:
        """The rows in sharp bends. They keep their own scenery, as their road is in it."""
        return np.zeros(len(labels), bool)

    def repeats(self, labels: np.ndarray) -> np.ndarray:
        """How often each row is drawn in one pass over them all."""
        return np.ones(len(labels), int)

    def steps(self, rows: int) -> int:
        """Batches an epoch. Fine-tuning takes as long for one corner as for a lap."""
        growth = float(np.clip(rows / REFERENCE_ROWS, *GROWTH))
        if self.old_share is not None:
            growth = float(np.clip(rows / TUNING_ROWS, 1, GROWTH[1]))
        return max(1, round((self.epoch_samples * growth or rows) / self.batch_size))

    def plan(self, seed: int) -> Plan:
        return Plan(self.epochs, self.learning_rate, cosine=self.cosine, seed=seed)

    def horizons(self, rig: Rig, count: int, rng: np.random.Generator) -> np.ndarray:
        """Centred on the camera that will drive, whichever camera recorded."""
        return rig.driving.camera.horizon_row - self.pitch_rows * rng.uniform(-1, 1, count)

    def through(self, rig: Rig) -> Self:
        """For that rig's camera: as much of the same scene, pitched by the same angle."""
        zoom = rig.camera.focal_px / self.view.camera.focal_px
        return replace(self, view=self.view.through(rig.camera), pitch_rows=self.pitch_rows * zoom)

    def for_tuning(self) -> Self:
        """Every row is trained on: a section is too short to spare any."""
        recipe = replace(self, epochs=4, validation_share=0.0, test_share=0.0)
        recipe = replace(recipe, old_share=0.5, dropout=None)
        if self.view.is_whole:  # a network of raw frames is ten to fifty times the work of ours
            return replace(recipe, epoch_samples=1500, batch_size=32, learning_rate=3e-4)
        if self.epoch_samples:
            rate = type(self).learning_rate / (1 if self.is_ours else 2)
            return replace(recipe, epoch_samples=16_000, learning_rate=rate)
        return recipe

    @contextmanager
    def view_checked(self) -> Iterator[None]:
        """Around the building of a network."""
        try:
            yield
        except ValueError as error:
            raise InputError(
                f"an image of {self.view.height} by {self.view.width} is too small for this "
                "recipe's network. Choose a larger --size."
            ) from error

    def has(self, setting: str) -> bool:
        return setting != "labels" and getattr(self, setting, None) is not None

    def for_card(self) -> dict[str, Any]:
        settings = {name: value for name, value in asdict(self).items() if value is not None}
        del settings["view"]["camera"]  # the card has the rig
        return settings
