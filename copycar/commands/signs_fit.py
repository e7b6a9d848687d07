"""copycar signs fit"""

from pathlib import Path
from typing import Any, Literal

from copycar.api.signs import fit
from copycar.commands.options import OptionalPath, Overwrite, Resume, Seed, flags_for
from copycar.terminal import show, suggest
from training.signs.recipes import SignRecipe

NO_FLAGS = flags_for(SignRecipe)


def main(
    data: Path,
    /,
    out: OptionalPath = None,
    recipe: Literal["zoom", "zoom-long", "lenet-luma", "lenet-clahe", "stn-inception"] = "zoom",
    scenes: OptionalPath = None,
    seed: Seed = 0,
    resume: Resume = False,
    overwrite: Overwrite = False,
    settings: Any = NO_FLAGS,
) -> None:
    """Train a model that names traffic signs. The test images are not touched.

    Args:
        data: GTSRB, a folder per class, photos with a CSV table, Udacity's pickles, or a zip.
        out: The model file to write. Without one, a free name such as signs.keras.
        recipe: zoom is our own, and zoom-long the slower one that is shipped. The others are
            known baselines.
        scenes: Photos with boxes, such as GTSDB. What lies outside the boxes teaches "no sign".
    """
    options = {"seed": seed, "resume": resume, "overwrite": overwrite, **vars(settings)}
    fitted = fit(data, out=out, recipe=recipe, scenes=scenes, **options)
    show(fitted)
    suggest("signs", "score", data, "--model", fitted.path)
