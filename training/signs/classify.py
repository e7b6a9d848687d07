"""copycar signs classify"""

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

from drive.commands.options import Json
from model.console import note
from model.errors import InputError

if TYPE_CHECKING:
    from numpy import ndarray

SURE = 0.8


def main(
    photos: tuple[Path, ...],
    /,
    model: Path | None = None,
    crop: tuple[int, int, int, int] | None = None,
    json: Json = False,
) -> int:
    """Name the traffic sign in each photo. The sign should fill most of it.

    Args:
        photos: JPEG, PNG or PPM files, or folders of them.
        model: Without one, the shipped model.
        crop: The left, top, right and bottom of the sign, in pixels.
    """
    from model import runtime
    from training.signs.photos import load_photo, photos_in

    paths = photos_in(photos)
    network = runtime.load(model, "signs")
    answers = []
    for path in paths:
        try:
            image = load_photo(path, network.input_shape[0], crop)
        except InputError as error:
            note(f"error: {error}")
            continue
        top = top_five(network(image), network.card.settings["classes"])
        answers.append({"photo": str(path), "sure": top[0]["probability"] >= SURE, "top": top})
        if not json:
            doubt = "" if answers[-1]["sure"] else "  (unsure: crop closer, or it is another sign)"
            print(f"{path}{doubt}\n{in_words(top, '  ')}")
    if json:
        print(dumps(answers, indent=1))
    return 0 if len(answers) == len(paths) else 2


def top_five(probabilities: "ndarray", classes: list[str]) -> list[dict]:
    return [
        {"class_id": at, "name": classes[at], "probability": float(probabilities[at])}
        for at in (-probabilities).argsort()[:5].tolist()
    ]


def in_words(top: list[dict], indent: str = "") -> str:
    return "\n".join(f"{indent}{one['probability']:6.1%}  {one['name']}" for one in top)
