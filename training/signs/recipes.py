"""The recipes for sign models and the finder, and the study's variations on `lenet-clahe`."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from training.loop.plan import Plan
from training.loop.tunables import tunable


@dataclass(frozen=True)
class SignRecipe:
    network: str = "lenet"
    size: int = 32  # of the model's input
    augment: bool = False
    cosine: bool = False
    weight_decay: float = 0.0
    others_share: float = 0.3  # of each batch, in place of the data set's own images

    epochs: int = tunable(50, "Passes over the training images.", (1, 10_000))
    batch_size: int = tunable(128, "Images a step.", (1, 4096))
    learning_rate: float = tunable(1e-3, "At its peak.", (1e-8, 10))
    optimizer: Literal["adam", "sgd", "adagrad"] = tunable("adam", "The optimiser.")
    validation_share: float = tunable(0.1, "The share of physical signs held out.", (0, 0.5))
    keep: float = tunable(0.5, "The share that dropout keeps.", (0.05, 1))
    width: float = tunable(1.0, "Multiplies the number of filters.", (0.1, 16))
    input: Literal["raw", "unit", "standardised", "clahe", "clahe-standardised", "luma"] = tunable(
        "clahe-standardised", "LeNet: how the grey image is prepared."
    )
    initializer: Literal["normal", "truncated-normal", "he", "xavier"] = tunable(
        "truncated-normal", "LeNet: the starting weights."
    )
    third: Literal["none", "5x5", "3x3", "5x5+conv", "3x3+conv", "5x5+pool", "3x3+pool"] = tunable(
        "none", "LeNet: a third convolution, alone or joined to the second's or its pool's output."
    )

    def plan(self, seed: int) -> Plan:
        # A decayed run ends at its best, and its few held-out signs could not pick a better one.
        keep = None if self.cosine else "val_error"
        schedule = self.cosine, self.weight_decay, keep
        return Plan(self.epochs, self.learning_rate, self.optimizer, *schedule, seed)


_OURS = SignRecipe(
    network="zoom",
    size=48,
    augment=True,
    cosine=True,
    weight_decay=0.05,
    epochs=26,
    batch_size=64,
    learning_rate=3e-3,
    validation_share=0.04,
    keep=0.75,
)

DEFAULT, TUNE = "zoom", "tune"
RECIPES = {
    DEFAULT: _OURS,
    "zoom-long": replace(
        _OURS, network="residual", epochs=120, batch_size=256, learning_rate=5e-3, weight_decay=0.1
    ),
    TUNE: replace(_OURS, network="residual", learning_rate=1e-3, others_share=0.55),
    "lenet-luma": SignRecipe(input="luma", initializer="xavier", batch_size=64),
    "lenet-clahe": SignRecipe(),
    "stn-inception": SignRecipe(network="stn-inception", learning_rate=1e-4),
}


@dataclass(frozen=True)
class FinderRecipe:
    epochs: int = tunable(60, "Passes over the photos.", (1, 10_000))
    patches: int = tunable(32, "The pieces that are cut from each photo in a pass.", (1, 10_000))
    batch_size: int = tunable(64, "Pieces a step.", (1, 4096))
    learning_rate: float = tunable(4e-3, "At its peak.", (1e-8, 10))
    validation_share: float = tunable(0.15, "The share of photos held out.", (0, 0.5))

    def plan(self, seed: int) -> Plan:
        return Plan(self.epochs, self.learning_rate, "adam", True, 0.05, None, seed)


def tuning(images: int, gtsrb: bool) -> SignRecipe:
    """About as long for a data set of any size. Only GTSRB's classes have drawings to learn."""
    recipe = replace(RECIPES[TUNE], epochs=min(max(3, round(50_000 / images)), 100))
    return recipe if gtsrb else replace(recipe, others_share=0.2)


def finder_tuning(photos: int) -> FinderRecipe:
    patches = min(max(1, round(2000 / photos)), FinderRecipe.patches)
    return FinderRecipe(epochs=20, patches=patches, batch_size=16, learning_rate=1e-3)


STUDIED = "lenet-clahe"
STUDY: dict[str, tuple[Any, ...]] = {
    "optimizer": ("sgd", "adam", "adagrad"),
    "learning-rate": (0.1, 0.01, 0.001, 0.0001),
    "batch-size": (32, 64, 128, 256),
    "input": ("raw", "unit", "standardised", "clahe", "clahe-standardised"),
    "initializer": ("normal", "truncated-normal", "he", "xavier"),
    "keep": (1.0, 0.75, 0.5, 0.25),
    "width": (1, 3, 6, 9),
    "third": ("none", "5x5", "3x3", "5x5+conv", "3x3+conv", "5x5+pool", "3x3+pool"),
}
