"""copycar import"""

from pathlib import Path
from typing import Annotated

import tyro

from copycar.api import models
from copycar.commands.options import OptionalPath, Overwrite
from copycar.host.errors import InputError
from copycar.terminal import show, suggest


def main(
    old: Path,
    /,
    out: OptionalPath = None,
    preprocess: tuple[str, ...] = (),
    preprocess_speed: tuple[str, ...] = (),
    layer: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = (),
    gain: float = 1.0,
    steering_output: str | None = None,
    bins: bool = False,
    overwrite: Overwrite = False,
) -> None:
    """Bring in somebody else's steering model, without running any code stored in it.

    Args:
        old: An .h5, .keras, .tflite or .onnx file, or a model.json with its weights beside it.
        out: The model file to write. Without one, the old name with .keras. ONNX stays
            ONNX, as NAME-imported.onnx.
        preprocess: What the author's drive.py did to a frame, in order. With OpenCV's meanings,
            crop=TOP:BOTTOM[,LEFT:RIGHT] linear=WxH area=WxH nearest=WxH cubic=WxH blur=N yuv hsv
            saturation grey bgr channel=N divide=N subtract=N. TensorFlow 1's resize is tf1=WxH,
            or corners=WxH with align_corners.
        preprocess_speed: What it did to the speed in mph, if the model takes that: divide=N
            subtract=N.
        layer: "NAME: STEPS" says what a Lambda or a custom layer computes.
        gain: What the author's drive.py multiplied the steering by.
        steering_output: Which of several outputs steers: its name, or its place from 0.
        bins: That output scores bins from left to right. A softmax is known without this.
    """
    if not all(":" in text for text in layer):
        raise InputError('write --layer as "NAME: STEPS", as in "lambda_1: divide=255".')
    imported = models.import_model(
        old,
        out,
        preprocess=" ".join(preprocess),
        preprocess_speed=" ".join(preprocess_speed),
        layers={name.strip(): steps for name, _, steps in (text.partition(":") for text in layer)},
        gain=gain,
        steering_output=steering_output,
        bins=bins,
        overwrite=overwrite,
    )
    show(f"Saved {imported.path}.")
    suggest("score", imported.path, "--replay", "recordings")
