"""The steering recipes. The defaults are our own; benchmarks/ingredients.py shows their worth."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from model.view import View
from training.loop.plan import Plan
from training.loop.tunables import tunable


@dataclass(frozen=True)
class Recipe:
    network: str = "strided"  # one of model.nets.steering's, or "road", "own" or "imported"
    # From well above the horizon, for hills, to above where a pitched camera shows the bonnet.
    view: View = View(top=40, bottom=120, height=35, width=83, shrink=2)
    test_share: float = 0.0

    epochs: int = tunable(8, "How many times to validate and save.", (1, 10_000))
    epoch_samples: int = tunable(
        28_000,
        "Samples an epoch for 1,500 rows; more rows get more. 0 takes each row once.",
        (0, 1e8),
    )
    batch_size: int = tunable(64, "Samples a step.", (1, 4096))
    learning_rate: float = tunable(2e-3, "Adam's, at its peak.", (1e-8, 1))
    cosine: bool = tunable(True, "Let the learning rate decay to zero.")
    dropout: float = tunable(0.0, "The share dropped before the dense layers.", (0, 0.95))
    validation_share: float = tunable(0.1, "The share of rows held out, in blocks.", (0, 0.5))
    old_share: float = tunable(
        0.5, "With --init, the share of each batch that guards against forgetting.", (0, 0.9)
    )

    labels: Literal["pursuit", "logged"] = tunable(
        "pursuit", "Pursue the recorded path, or copy the logged steering."
    )
    lookahead_s: float = tunable(1.0, "pursuit: how far ahead to aim.", (0.2, 5))
    smoothing_s: float = tunable(0.5, "pursuit: how much weaving to iron out.", (0, 5))
    damping: float = tunable(0.3, "pursuit: extra response to the heading.", (0, 2))
    shift_m: float = tunable(0.8, "pursuit: how far views move from each camera.", (0, 3))
    yaw_deg: float = tunable(3.5, "pursuit: the deviation of views' headings.", (0, 15))
    side_correction: float = tunable(0.23, "logged: steering added for a side camera.", (0, 1))

    side_cameras: bool = tunable(True, "Use the left and right cameras too.")
    mirror: float = tunable(0.5, "The share of samples that are mirrored.", (0, 1))
    pitch_rows: float = tunable(12.0, "How far views move up and down.", (0, 30))
    brightness: tuple[float, float] = tunable((0.25, 1.5), "The range of gains.", (0.01, 10))
    shadows: float = tunable(0.6, "The share of samples that get shadows.", (0, 1))
    tint: float = tunable(0.1, "How much colours vary.", (0, 1))

    @property
    def imported(self) -> bool:
        """The whole file is then the network. Any other has an inner one, behind its view."""
        return self.network == "imported"

    def steps(self, rows: int, growth: float = 1.0) -> int:
        """Batches an epoch."""
        return max(1, round((self.epoch_samples * growth or rows) / self.batch_size))

    def plan(self, seed: int) -> Plan:
        return Plan(self.epochs, self.learning_rate, cosine=self.cosine, seed=seed)

    @staticmethod
    def from_card(settings: dict[str, Any]) -> "Recipe | None":
        """None for a model that was imported, and for a road network."""
        if "view" not in settings or settings.get("network") in (None, "imported", "road"):
            return None
        known = {name: settings[name] for name in vars(Recipe()) if name in settings}
        rows = {
            name: known["view"][name] for name in ("top", "bottom", "height", "width", "shrink")
        }
        known |= {"view": View(**rows), "brightness": tuple(known["brightness"])}
        recipe = Recipe(**known)
        # Format 1 gave a fine-tuned import the default network's name, and the whole frame.
        if recipe.view.is_whole and recipe.network != OWN.network:
            return None
        return recipe


def for_fine_tuning(settings: dict[str, Any]) -> Recipe:
    """From a model's card. Every row is trained on: a section is too short to spare any."""
    recipe = Recipe.from_card(settings) or Recipe("imported", View.whole())
    if recipe.view.is_whole:  # a network of raw frames is ten to fifty times the work of ours
        recipe = replace(recipe, epoch_samples=1500, batch_size=32, learning_rate=3e-4)
    elif recipe.epoch_samples:
        rate = OWN.learning_rate if recipe.network == OWN.network else Recipe.learning_rate
        recipe = replace(recipe, epoch_samples=16_000, learning_rate=rate)
    shares = {"validation_share": 0.0, "test_share": 0.0, "old_share": Recipe.old_share}
    return replace(recipe, epochs=4, **shares)  # type: ignore[arg-type]


_PLAIN = Recipe(
    epoch_samples=0,
    cosine=False,
    dropout=0.0,
    labels="logged",
    side_cameras=False,
    mirror=0.0,
    pitch_rows=0.0,
    brightness=(1.0, 1.0),
    shadows=0.0,
    tint=0.0,
)
_NVIDIA = replace(
    _PLAIN,
    view=View(top=60, bottom=134, height=66, width=200, shrink=2),
    batch_size=128,
    learning_rate=1e-4,
)

# Nothing is known of a user's network, and a deep or a badly scaled one dies at our own rate.
OWN = Recipe("own", learning_rate=1e-3)

# These two start from a road network. Without --recipe, the recording decides between them.
LINE = Recipe("road", epochs=5, epoch_samples=65_536, batch_size=256, learning_rate=0.05)
RETRAIN = Recipe(
    "road", epochs=4, epoch_samples=6000, learning_rate=1e-3, brightness=(0.3, 1.5), shadows=0.3
)
FROM_ROAD = {"line": LINE, "retrain": RETRAIN}

PURSUIT = "pursuit"
RECIPES = {  # from nothing
    PURSUIT: Recipe(),
    "compact": replace(
        _PLAIN,
        network="compact",
        view=View(top=30, bottom=130, height=64, width=64, shrink=2),
        epochs=3,
        batch_size=32,
        learning_rate=1e-3,
        side_cameras=True,
        mirror=0.5,
        brightness=(0.4, 1.25),
    ),
    "pilotnet": replace(
        _NVIDIA, network="pilotnet", epochs=2, dropout=0.4, validation_share=0.075, test_share=0.025
    ),
    "dave2": replace(_NVIDIA, network="dave2", epochs=5, side_cameras=True),
}
