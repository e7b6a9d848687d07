"""The settings for a user's own network, of which nothing is known but its cost and its depth."""

from dataclasses import replace

from training.steering.recipes.direct import Pursuit
from training.steering.recipes.recipe import OWN, Recipe

FOR_OWN_NETWORK = Pursuit(
    network=OWN,
    calibrated=True,
    epochs=8,
    epoch_samples=20_000,
    learning_rate=4e-3,
    # More weight on the heading keeps it nearer the line, and aiming further keeps that steady.
    lookahead_s=1.15,
    damping=0.8,
    smoothing_s=0.25,
    shift_m=1.2,
)
# Work is counted in the multiplications of one pass forwards.
EPOCH_WORK = 2e11
PIXEL_WORK = 350  # to warp and relight one
FEWEST_SAMPLES = 2500  # an epoch
# Every layer takes a step, and too long a step in all kills a network's units.
RATE_IN_ALL, COSTLY_RATE = 0.02, 1.5e-3


def within_budget(recipe: Recipe, multiplications: int, depth: int) -> Recipe:
    """A costly network gets fewer samples. So they are easier, and come in smaller batches."""
    recipe = replace(recipe, learning_rate=min(recipe.learning_rate, RATE_IN_ALL / depth))
    work = multiplications + PIXEL_WORK * recipe.view.height * recipe.view.width
    samples = max(FEWEST_SAMPLES, int(round(EPOCH_WORK / work, -2)))
    if samples >= FOR_OWN_NETWORK.epoch_samples:
        return recipe
    recipe = replace(recipe, epoch_samples=min(samples, recipe.epoch_samples), batch_size=32)
    recipe = replace(recipe, learning_rate=min(recipe.learning_rate, COSTLY_RATE))
    return replace(
        recipe, pitch_rows=recipe.pitch_rows / 2, brightness=(0.35, 1.3), shadows=0.3, tint=0.03
    )
