"""The settings for a user's own network, of which nothing is known but what it costs."""

from dataclasses import replace

from training.steering.recipes.direct import Pursuit
from training.steering.recipes.recipe import OWN, Recipe

FOR_OWN_NETWORK = Pursuit(
    network=OWN,
    calibrated=True,
    epochs=5,
    epoch_samples=25_000,
    learning_rate=1.5e-3,
    # Gentler than for ours, which see in logarithms and so need not learn to ignore the light.
    pitch_rows=6.0,
    brightness=(0.35, 1.3),
    shadows=0.3,
    tint=0.03,
)
# Work is counted in the multiplications of one pass forwards.
EPOCH_WORK = 2e11
PIXEL_WORK = 350  # to warp and relight one
FEWEST_SAMPLES = 2500  # an epoch
SMALL_BATCH = 32


def within_budget(recipe: Recipe, multiplications: int) -> Recipe:
    """A costly network gets fewer samples, and smaller batches so as to take many steps."""
    work = multiplications + PIXEL_WORK * recipe.view.height * recipe.view.width
    samples = min(recipe.epoch_samples, max(FEWEST_SAMPLES, int(round(EPOCH_WORK / work, -2))))
    if samples == FOR_OWN_NETWORK.epoch_samples:
        return recipe
    return replace(recipe, epoch_samples=samples, batch_size=SMALL_BATCH)
