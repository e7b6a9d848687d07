"""Open a model, bring one in, or write one out for another program."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from copycar.api import network_file
from copycar.api.public import (
    PathLike,
    Printable,
    check_range,
    one_path,
    output_folder,
    path_or_none,
    public,
)
from copycar.host.console import counted
from copycar.host.errors import InputError
from copycar.host.files import output
from model import store
from model.card import DONKEYCAR, Card
from model.rig import USUAL_SPEED_MPH, Camera
from model.steps import parse_steps

if TYPE_CHECKING:
    import numpy as np

    from model.prediction import Prediction

EXPORT_ENDINGS = (".h5", ".tflite", ".onnx")
CHECKED_FRAMES = 16


@dataclass(frozen=True, repr=False)
class Model(Printable):
    """A steering model. It is a driver, and also stands for its file wherever a path is taken."""

    path: Path
    card: Card
    parameters: int
    _drive: Callable[[np.ndarray, float], Prediction] = field(compare=False)

    def __call__(self, frame: np.ndarray, speed_mph: float = USUAL_SPEED_MPH) -> float:
        """The steering, ±1, for a raw RGB frame of its camera's size and values 0-255."""
        return self.predict(frame, speed_mph).steering

    def predict(self, frame: np.ndarray, speed_mph: float = USUAL_SPEED_MPH) -> Prediction:
        """The steering, and the road ahead if the model sees it."""
        wanted = self.card.rig.camera.shape
        if (shape := getattr(frame, "shape", type(frame).__name__)) != wanted:
            raise InputError(f"a frame is an RGB array of shape {wanted}, and this is {shape}.")
        return self._drive(frame, speed_mph)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        size = counted(self.parameters, "parameter")
        return f"{self.path}: {size}, recipe {self.card.recipe}.\n{self.card.origin}"


@dataclass(frozen=True, repr=False)
class Exported(Printable):
    path: Path
    checked_frames: int
    difference: float  # the most by which an output differs from the original's on those frames
    origin: str  # what the model started from and was trained on
    usage: str = ""  # how to run it, if that is not with `copycar drive`

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return (
            f"Saved {self.path}. On {counted(self.checked_frames, 'frame')}, it differs from the "
            f"original by at most {self.difference:.1g}.\n{self.origin}\n{self.usage}"
        ).rstrip()


@public
def load(model: PathLike | None = None) -> Model:
    """Open a steering model without TensorFlow.

    Somebody else's Keras file is converted once, in another process.

    Args:
        model: A .keras, .h5, .tflite or .onnx file. Without one, the shipped model.
    """
    from drive.control import drivers
    from model import runtime, weights

    path = store.resolve(path_or_none(model), "steering")
    network = runtime.load(path, "steering")
    parameters = network.card.parameters or weights.measure(network).parameters
    return Model(path, network.card, parameters, drivers.as_function(network))


@public
def export(
    model: PathLike,
    out: PathLike | None = None,
    *,
    for_: Literal["donkeycar"] | None = None,
    hand_in: PathLike | None = None,
    network: PathLike | None = None,
    check_on: PathLike | None = None,
    overwrite: bool = False,
) -> Exported:
    """Write a model for another program, and check that file against the original.

    Args:
        model: A model file, or `shipped`.
        out: NAME.h5 for the stock drive.py and tf.keras 2.4 or later, NAME.tflite for LiteRT, or
            NAME.onnx. Without one, the model's name with .h5.
        for_: donkeycar, for a linear pilot in NAME.tflite that steers and sets the throttle.
        hand_in: Write the assignment into this folder: model.h5, model.py, a drive.py with its
            requirements, a video and a report.
        network: With --hand-in, the Python file of your own network, to be its model.py.
        check_on: A recording whose frames to compare the two on, as well as on made-up ones. A
            hand-in's video and report are of it, and without it of what the model learnt from.
    """
    path = store.resolve(one_path(model), "steering")
    stored, given = store.read(path), path_or_none(out)
    if folder := output_folder("--hand-in", hand_in):
        if given or for_:
            raise InputError("--hand-in writes model.h5 for Unity, so leave --out and --for out.")
        script = network_file.file_of(network)
        if network is not None and not script:
            raise InputError("a hand-in's network is the name of its Python file.")

        from copycar.api.hand_in import write

        def as_h5(file: Path, recording: Path) -> Exported:
            return export(path, file, check_on=recording)

        return write(path, folder, script, path_or_none(check_on), overwrite, as_h5)
    if network is not None:
        raise InputError("--network names the model.py of a hand-in. Add --hand-in FOLDER.")
    ending = given.suffix if given else ".tflite" if for_ else EXPORT_ENDINGS[0]
    if for_ and (for_, ending) != (DONKEYCAR, ".tflite"):
        raise InputError("--for takes donkeycar, and then --out must end in .tflite.")
    if ending not in EXPORT_ENDINGS:
        raise InputError(f"{given} must end in .h5, .tflite or .onnx.")
    saved = output(given, f"{path.stem}{ending}", overwrite, source=path)
    if saved.path in store.parts(path):
        raise InputError(f"{saved.path} holds the weights of {path}. Choose another --out.")

    import numpy as np

    from model import runtime
    from model.exchange import formats

    loaded = runtime.load(path, stored.card.kind if stored else "steering")
    camera = (loaded.card.driven_rig if for_ else loaded.rig).camera
    samples = [*runtime.made_up_images(camera.shape if for_ else loaded.input_shape)]
    if check_on is not None:
        if loaded.card.kind != "steering":
            raise InputError(f"{path} takes no frames, so it cannot be checked on a recording.")
        samples += _some_frames(one_path(check_on), camera)
    if for_:
        from copycar.wording.pilots import usage
        from drive.control import onboard

        difference = onboard.write(loaded, saved, np.stack(samples))
        said = usage(loaded, saved.path)
        return Exported(saved.path, len(samples), difference, loaded.card.origin, said)
    difference = formats.write(loaded, saved, np.stack(samples))
    return Exported(saved.path, len(samples), difference, loaded.card.origin)


def _some_frames(typed: Path, camera: Camera) -> list[np.ndarray]:
    from drive.car.warp import as_seen_by
    from drive.log.reader import open_recordings
    from model import frames

    recording = open_recordings([typed])[0]
    paths = recording.images[:: math.ceil(len(recording) / CHECKED_FRAMES), 0]
    taken_by = recording.rig.camera
    read = (frames.read_if_whole(path, taken_by) for path in paths)
    if not (found := [one for one in read if one is not None]):
        raise InputError(f"the images of {typed} cannot be read. See `copycar audit`.")
    if taken_by.shape == camera.shape:
        return found
    return [as_seen_by(camera, one, taken_by) for one in found]


@public
def import_model(
    old: PathLike,
    out: PathLike | None = None,
    *,
    preprocess: str = "",
    preprocess_speed: str = "",
    layers: Mapping[str, str] | None = None,
    gain: float = 1.0,
    steering_output: str | int | None = None,
    bins: bool = False,
    overwrite: bool = False,
) -> Model:
    """Bring in somebody else's steering model, without running any code stored in it.

    Args:
        old: An .h5, .keras, .tflite or .onnx file, or a model.json with its weights beside it.
        out: The model file to write. Without one, the old name with .keras. ONNX stays
            ONNX, as NAME-imported.onnx.
        preprocess: What the author's drive.py did to a frame, in order. With OpenCV's meanings,
            crop=TOP:BOTTOM[,LEFT:RIGHT] linear=WxH area=WxH nearest=WxH cubic=WxH blur=N yuv hsv
            saturation grey bgr channel=N divide=N[,N,N] subtract=N[,N,N]. TensorFlow 2's resize is
            linear. TensorFlow 1's is tf1=WxH, or corners=WxH with align_corners.
        preprocess_speed: What it did to the speed in mph, if the model takes that: divide=N
            subtract=N.
        layers: The steps that a Lambda or custom layer computes, by that layer's name.
        gain: What the author's drive.py multiplied the steering by.
        steering_output: Which of several outputs steers: its name, or its place from 0.
        bins: That output scores bins that run evenly from -1 to 1, and the likeliest steers. A
            softmax is known without this.
    """
    path, given = one_path(old), path_or_none(out)
    is_onnx = store.format_of(path) == "onnx"
    if is_onnx and given and given.suffix != ".onnx":
        raise InputError(f"an ONNX model stays ONNX, so {given} must end in .onnx.")
    name = f"{path.stem}-imported.onnx" if is_onnx else f"{path.stem}.keras"
    saved = output(given, name, overwrite, source=path)
    parse_steps(preprocess)
    explained = {name: parse_steps(steps) for name, steps in (layers or {}).items()}
    check_range("--gain", gain, -1000, 1000)
    if not gain:
        raise InputError("with a --gain of 0 the model would never steer.")
    if store.read(path):
        raise InputError(f"{path} is a copycar model already, and needs no importing.")

    from model.engines import Onnx
    from model.importing.archive import read_archive
    from model.importing.ends import Script

    chosen = None if steering_output is None else str(steering_output)
    script = Script(preprocess, preprocess_speed, explained, float(gain), chosen, bins)
    script.speed_line()
    # Bad steps and damaged files are refused before TensorFlow loads.
    source = Onnx(path) if is_onnx else read_archive(path)
    if isinstance(source, Onnx):
        from model.importing.wrap_onnx import wrap

        wrap(source, path, saved, script)
    else:
        from model.importing.convert import convert

        convert(source, path, saved, script)
    return load(saved.path)
