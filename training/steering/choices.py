"""What a user may choose together. A choice that would have no effect is refused, not ignored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from copycar.host.errors import InputError
from model.card import Card
from model.rig import UNITY_TRAINING
from model.steps import RESIZES, Step
from model.view import View
from training.loop.tunables import adjusted, flag
from training.steering.recipes import (
    FROM_ROAD,
    LINE,
    OWN,
    PURSUIT,
    RECIPES,
    RETRAIN,
    Recipe,
    for_fine_tuning,
)

PURSUIT_SETTINGS = ("lookahead_s", "smoothing_s", "damping", "shift_m", "yaw_deg")
OPTIMISER_SETTINGS = ("epochs", "learning_rate", "cosine")
LINE_SETTINGS = (
    *OPTIMISER_SETTINGS,
    *("epoch_samples", "batch_size", "validation_share", "smoothing_s"),
)
RETRAIN_SETTINGS = (*LINE_SETTINGS, "old_share", "mirror", "brightness", "shadows", "tint")
FIXED_BY_INIT = dict.fromkeys(
    ("dropout", "crop", "size", "raw"), "--init keeps the model's own network, and what it sees"
)
HEIGHT, WIDTH, _ = UNITY_TRAINING.camera.shape
FEWEST_PIXELS = 8
RAW_EPOCH_SAMPLES = 6000


@dataclass(frozen=True)
class Framing:
    """The part of the frame that a user wants a network to see."""

    crop: Sequence[int] | None = None  # the top row, and the row after the bottom one
    size: Sequence[int] | None = None  # height and width
    raw: bool = False
    steps: Sequence[Step] = ()  # done to that part, within a user's network

    def __post_init__(self) -> None:
        if self.raw and (self.crop is not None or self.size is not None):
            raise InputError("--raw is the whole frame as it is, so leave --crop and --size out.")
        if self.crop is not None and not (
            _pair_within(self.crop, 0, HEIGHT, HEIGHT)
            and self.crop[1] - self.crop[0] >= FEWEST_PIXELS
        ):
            raise InputError(
                f"--crop takes the top and the bottom row, from 0 to {HEIGHT} and at least "
                f"{FEWEST_PIXELS} apart, as in 60 135."
            )
        if self.size is not None and not _pair_within(self.size, FEWEST_PIXELS, 2 * HEIGHT, WIDTH):
            raise InputError(
                f"--size takes the height and the width, from {FEWEST_PIXELS} to {WIDTH}, "
                "as in 66 200."
            )

    @property
    def chosen(self) -> list[str]:
        return [
            name
            for name, value in vars(self).items()
            if name != "steps" and value is not None and value is not False
        ]

    def preprocessed(self, steps: Sequence[Step]) -> "Framing":
        """Steps that crop or resize start from the whole frame, as they do in `import`."""
        if not _reshapes(steps):
            return replace(self, steps=steps)
        if self.chosen:
            raise InputError(f"--preprocess crops or resizes, so leave {flag(self.chosen[0])} out.")
        # Samples are warped straight to the view, so it takes over the first steps where it can.
        rest, top, bottom = list(steps), 0, HEIGHT
        if rest[0].name == "crop":
            edges = rest[0].values
            rows = range(HEIGHT)[slice(*(None if at is None else int(at) for at in edges[:2]))]
            if len(rows) >= FEWEST_PIXELS:
                top, bottom = rows.start, rows.stop
                rest[:1] = (
                    [] if edges[2:] == (None, None) else [Step("crop", (None, None, *edges[2:]))]
                )
        size = [bottom - top, WIDTH]
        if rest and rest[0].name == "linear":
            wanted = [int(side or 0) for side in reversed(rest[0].values)]
            if _pair_within(wanted, FEWEST_PIXELS, 2 * HEIGHT, WIDTH):
                size, rest = wanted, rest[1:]
        if size == [HEIGHT, WIDTH] and bottom - top == HEIGHT:
            return Framing(raw=True, steps=rest)
        return Framing((top, bottom), size, steps=rest)

    def for_model(self, size: tuple[int, int] | None) -> "Framing":
        """For a network that is already built to take `size`."""
        if size is None or _reshapes(self.steps):
            return self
        wanted = (HEIGHT, WIDTH) if self.raw else self.size
        if wanted is not None and tuple(wanted) != size:
            raise InputError(f"your network takes images of {size}, and not of {tuple(wanted)}.")
        if size == (HEIGHT, WIDTH) and self.crop is None:
            return Framing(raw=True, steps=self.steps)
        return replace(self, size=size)

    def of(self, usual: View) -> View:
        if self.raw:
            return View.whole()
        if not self.chosen:
            return usual
        top, bottom = (usual.top, usual.bottom) if self.crop is None else map(int, self.crop)
        halved = (bottom - top) // 2, WIDTH // 2
        height, width = halved if self.size is None else map(int, self.size)
        # Half-size frames are a quarter of the work, where they hold all that is needed.
        halves = top % 2 == bottom % 2 == 0 and height <= halved[0] and width <= halved[1]
        return View(top, bottom, height, width, shrink=2 if halves else 1)


@dataclass(frozen=True)
class FitOptions:
    """All that a user chose about what is trained."""

    recipe: str | None
    own_network: bool
    init: Path | None
    framing: Framing
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        names = [*FROM_ROAD, *RECIPES]
        if self.recipe not in (None, *names):
            raise InputError(f"there is no recipe {self.recipe!r}. There are: {', '.join(names)}.")
        if self.own_network and self.recipe in FROM_ROAD:
            raise InputError(f"{self.recipe} starts from our road network, so leave --network out.")
        if self.init and self.recipe:
            raise InputError("--init keeps the model's own recipe, so leave --recipe out.")
        if self.init and self.own_network:
            raise InputError("--init keeps the model's own network, so leave --network out.")
        # What can be refused before anything is read.
        if self.init:
            _refuse(self._chosen, FIXED_BY_INIT)
        elif self.own_network:
            for_own(self.framing, self.settings, self.recipe)
        elif self.starts_from_road:
            self.from_road(misread=False)
        else:
            self.from_nothing()

    @property
    def starts_from_road(self) -> bool:
        return self.recipe in FROM_ROAD or not (self.recipe or self.for_pursuit)

    @property
    def for_pursuit(self) -> list[str]:
        """The choices that the default recipe has no use for, and that so ask for `pursuit`."""
        if "old_share" in self.settings:  # that one asks for `retrain`
            return []
        return [name for name in self._chosen if name not in LINE_SETTINGS]

    @property
    def _chosen(self) -> list[str]:
        return [*self.framing.chosen, *self.settings]

    def from_road(self, misread: bool) -> tuple[str, Recipe]:
        """`misread`: the road network does not make out all of the user's track."""
        name = self.recipe or ("retrain" if misread or "old_share" in self.settings else "line")
        return name, self._on_road(FROM_ROAD[name])

    def _on_road(self, recipe: Recipe) -> Recipe:
        used = LINE_SETTINGS if recipe == LINE else RETRAIN_SETTINGS
        why = "it is for training from nothing, and this starts from a road network"
        if recipe == LINE:
            why = "the recipe `line` trains on no images. Choose --recipe retrain or pursuit"
        _refuse(self._chosen, {name: why for name in self._chosen if name not in used})
        return adjusted(recipe, self.settings)

    def from_nothing(self) -> tuple[str, Recipe]:
        name = self.recipe or PURSUIT
        recipe = _with(RECIPES[name], self.settings, view=self.framing.of(RECIPES[name].view))
        if recipe.view.is_whole:
            raise InputError("only a network of your own takes the whole frame. Add --network.")
        return name, recipe

    def for_fine_tuning(self, parent: Card) -> Recipe:
        if parent.outputs:
            return self._on_road(replace(RETRAIN, validation_share=0.0))
        return _with(for_fine_tuning(parent.settings), self.settings, tuning=True)


def for_own(framing: Framing, settings: dict[str, Any], name: str | None = None) -> Recipe:
    """A user's network takes the place of a recipe's."""
    recipe = replace(RECIPES[name], network=OWN.network, dropout=0.0) if name else OWN
    if framing.raw and recipe.epoch_samples:  # each is eighteen times the pixels
        recipe = replace(recipe, epoch_samples=RAW_EPOCH_SAMPLES)
    return _with(recipe, settings, view=framing.of(recipe.view))


def _with(
    recipe: Recipe, settings: dict[str, Any], view: View | None = None, tuning: bool = False
) -> Recipe:
    recipe = adjusted(replace(recipe, view=view or recipe.view), settings)
    _refuse(settings, _idle(recipe, tuning))
    return recipe


def _refuse(chosen: Iterable[str], reasons: dict[str, str]) -> None:
    for name in chosen:
        if name in reasons:
            raise InputError(f"{flag(name)} would have no effect, as {reasons[name]}.")


def _idle(recipe: Recipe, tuning: bool) -> dict[str, str]:
    """The choices that do nothing to this recipe, and why."""
    reasons: dict[str, str] = {}
    if recipe.labels == "logged":
        why = "the labels are the logged steering. Add --labels pursuit"
        reasons |= dict.fromkeys(PURSUIT_SETTINGS, why)
        if not recipe.side_cameras:
            reasons["side_correction"] = "the side cameras are not used. Add --side-cameras True"
    else:
        reasons["side_correction"] = "the labels pursue the path. Add --labels logged"
    if recipe.network == "own":
        reasons["dropout"] = "the network is your own. Put a Dropout layer into it"
    if not tuning:
        reasons["old_share"] = "there is nothing to forget without --init"
    return reasons


def _reshapes(steps: Sequence[Step]) -> bool:
    return any(step.name in ("crop", *RESIZES) for step in steps)


def _pair_within(pair: Sequence[int], lowest: int, *highest: int) -> bool:
    if not isinstance(pair, Sequence) or len(pair) != 2:
        return False
    bounds = zip(pair, highest, strict=True)
    return all(isinstance(one, Integral) and lowest <= one <= most for one, most in bounds)
