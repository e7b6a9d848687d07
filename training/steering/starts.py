"""Where the weights start: at random, in a user's network, or in a model to fine-tune."""

from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from copycar.host.console import note
from copycar.host.errors import InputError
from model import runtime
from model.card import DONKEYCAR
from model.rig import Rig
from model.steps import Step
from model.view import View
from training.loop.tunables import adjusted, flag
from training.steering import recipes
from training.steering.framing import Framing
from training.steering.recipes import RECIPES, with_settings
from training.steering.recipes.direct import Direct, Pursuit
from training.steering.recipes.own import FOR_OWN_NETWORK, within_budget
from training.steering.recipes.recipe import IMPORTED, OWN, Recipe
from training.steering.settings import Settings
from training.steering.sources import Parent

if TYPE_CHECKING:
    from model.nets import keras

RAW_EPOCH_SAMPLES = 6000  # for whole frames, which are many times the pixels


@dataclass(frozen=True)
class FitOptions:
    """All that a user chose about what is trained. What cannot go together is refused."""

    recipe: str | None = None
    own_network: bool = False
    init: Path | None = None
    framing: Framing = field(default_factory=Framing)
    settings: dict[str, Any] = field(default_factory=dict)
    own_process: bool = False  # TensorFlow's threads may be set to suit our small networks
    script: int = 0  # a checksum of the file that defines a user's network

    def __post_init__(self) -> None:
        adjusted(Settings(), self.settings)  # checks their names and ranges
        if self.recipe in ("line", "retrain"):
            raise InputError(
                f"the recipe {self.recipe} is gone. To start from the shipped road network and "
                f"take your line, write --init shipped in place of --recipe {self.recipe}."
            )
        if self.recipe not in (None, *RECIPES):
            raise InputError(
                f"there is no recipe {self.recipe!r}. There are: {', '.join(RECIPES)}."
            )
        if self.framing.steps and not self.own_network:
            raise InputError("--preprocess is for a network of your own. Add --network.")
        if self.init:
            given = ["recipe"] * bool(self.recipe) + ["network"] * self.own_network
            for name in (*given, *self.framing.chosen):
                raise InputError(
                    f"--init keeps the model's own recipe, network and view, so leave --{name} out."
                )


@dataclass(frozen=True)
class Start:
    name: str  # the card's `recipe`
    recipe: Recipe
    rig: Rig  # that the model is for
    build: Callable[[], "keras.Model"]  # the network, with the weights that it starts from
    parent: Parent | None = None
    checksum: int = 0  # of a user's network, so that --resume notices another
    script: int = 0  # of its file, so that a hand-in notices another


def from_nothing(options: FitOptions, rig: Rig) -> Start:
    name, settings = options.recipe or recipes.DEFAULT, options.settings
    lacking = [one for one in settings if not RECIPES[name].has(one)]
    if not options.recipe and lacking and RECIPES["pursuit"].has(lacking[0]):
        note(f"{flag(lacking[0])} belongs to --recipe pursuit, so that is used.")
        name = "pursuit"
    recipe = RECIPES[name].through(rig)
    recipe = with_settings(replace(recipe, view=options.framing.of(recipe.view)[0]), settings)
    if recipe.view.is_whole:
        raise InputError("only a network of your own takes the whole frame. Add --network.")
    return Start(name, recipe, rig, recipe.build)


def from_network(options: FitOptions, rig: Rig, network: Callable[..., Any]) -> Start:
    """It is built here, so that a fault in it shows before any decoding."""
    from training.steering import own_network as own

    recipe, steps = for_own_network(options, rig, own.size_taken(own.made(network)))

    def build() -> "keras.Model":
        with redirect_stdout(StringIO()):  # its `summary` has been printed once
            return own.inner(own.made(network), recipe.view, steps)

    operations = own.traced(model := build())
    if not options.recipe:
        recipe = within_budget(recipe, own.multiplications(operations), own.depth(model))
        recipe = with_settings(recipe, options.settings)
    checksum = own.checksum(model, operations, steps)
    return Start(OWN, recipe, rig, build, checksum=checksum, script=options.script)


def for_own_network(
    options: FitOptions, rig: Rig, size: tuple[int, int] | None = None
) -> tuple[Recipe, Sequence[Step]]:
    """A user's network takes the place of a recipe's, behind those steps."""
    recipe = RECIPES[options.recipe] if options.recipe else FOR_OWN_NETWORK
    if not isinstance(recipe, Direct):
        raise InputError(f"{options.recipe} has a network of its own, so leave --recipe out.")
    recipe = recipe.through(rig)
    view, steps = options.framing.of(recipe.view, size)
    recipe = replace(recipe, network=OWN, view=view, dropout=None)
    if view.is_whole and recipe.epoch_samples:
        recipe = replace(recipe, epoch_samples=RAW_EPOCH_SAMPLES)
    return with_settings(recipe, options.settings), steps


def from_model(options: FitOptions, path: Path) -> Start:
    """It keeps its own rig, and recordings of any other are redrawn for its camera."""
    network = runtime.load(path, "steering")
    card = network.card
    if trained_by := recipes.of_card(card):
        recipe = trained_by.for_tuning()
    elif network.sees_road:
        from training.steering.recipes.road import ROAD_TUNING

        recipe = ROAD_TUNING
    else:
        if card.recipe == DONKEYCAR:
            raise InputError("a Donkeycar pilot can be scored, but not fine-tuned. Omit --init.")
        whole = View.whole(card.rig.camera)
        recipe = replace(Pursuit().through(card.rig), network=IMPORTED, view=whole).for_tuning()
    recipe = with_settings(recipe, options.settings)
    set_threads(options, recipe)
    build = partial(_loaded, network.path, recipe)
    return Start(card.recipe, recipe, card.rig, build, Parent.of(network, path, build()))


def set_threads(options: FitOptions, recipe: Recipe) -> None:
    """Before TensorFlow has run anything. A network that is not ours may be large."""
    from training.loop.devices import share_out_samples

    if options.own_process and recipe.is_ours:
        share_out_samples()


def _loaded(path: Path, recipe: Recipe) -> "keras.Model":
    from model.nets import export, keras

    model = export.load(path)
    inner = model if recipe.network == IMPORTED else model.get_layer(recipe.inner)
    for layer in inner.layers if recipe.is_ours else ():
        # Their statistics are of all that it has seen, and one section would spoil them.
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False
    return inner
