"""Run a model file without TensorFlow."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from copycar.host.console import note
from copycar.host.errors import InputError
from model import store
from model.card import DONKEYCAR, Card, Kind
from model.engines import LiteRt, Onnx
from model.prediction import PATH_OUTPUTS, ROAD_OUTPUTS
from model.rig import USUAL_SPEED_MPH, Rig

FOREIGN = "foreign"  # the recipe of a .tflite or .onnx file that has no card
TOLERANCE = 1e-3  # of full lock, or of a probability
BORNE_PITCH_RAD = 0.05  # Unity's two cameras differ by 0.03, and training pitches views by more
WILD_STEERING = 4.0  # full locks
# For each kind: what a user calls it, what runs it, and what makes one.
KINDS = {
    "steering": ("steering model", "`copycar drive` or `copycar score`", "`copycar fit`"),
    "signs": ("sign model", "`copycar signs` with --model", "`copycar signs fit`"),
    "finder": ("sign finder", "`copycar signs find --finder`", "`copycar signs fit-finder`"),
}

Inference = Callable[[np.ndarray, float], np.ndarray]  # from an image and the speed in mph

MEND = "The fault is in its network: mend that, and save it again."


class NetworkFails(InputError):
    """Its engine could not answer for an image."""


class Network:
    """One image in, one row of numbers out. Threads may share it."""

    def __init__(
        self, stored: store.Stored, path: Path, engine: LiteRt | Onnx | None = None
    ) -> None:
        self.card, self.export = stored.card, stored.export
        self.path = path  # for somebody else's Keras file, its converted copy
        self.engine = engine or LiteRt(stored.export, path)
        self.input_shape, self.takes_speed = self.engine.input_shape, self.engine.takes_speed
        self.rig, self.sees_road = self.card.rig, self.card.outputs == ROAD_OUTPUTS
        self.sees_path = self.sees_road or self.card.outputs == PATH_OUTPUTS
        # The first call is the slow one. Not on black, which a sound model may divide by.
        ramp = np.resize(np.arange(40, 211, dtype=np.uint8), self.input_shape)
        try:
            numbers = self.engine(ramp)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise InputError(f"{path} fails on its first image ({error}). {MEND}") from error
        if not np.isfinite(numbers).all():
            raise InputError(f"the output of {path} is not a finite number. Train it again.")

    def __call__(self, image: np.ndarray, speed_mph: float = USUAL_SPEED_MPH) -> np.ndarray:
        try:
            return self.engine(image, speed_mph)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0][:300]
            raise NetworkFails(f"{self.path} fails on some images ({cause}). {MEND}") from error

    def suits(self, rig: Rig) -> bool:
        """Whether that rig's frames are near enough to those that it learnt from."""
        own, other = self.rig.camera, rig.like(self.rig).camera
        if self.card.recipe == DONKEYCAR:
            return own.shape == other.shape
        same_lens = own.shape == other.shape and abs(other.focal_px / own.focal_px - 1) < 0.02
        return same_lens and abs(other.pitch_rad - own.pitch_rad) < BORNE_PITCH_RAD


def load(path: Path | None, kind: Kind) -> Network:
    """Somebody else's Keras steering model is converted once."""
    return _load(store.resolve(path, kind), kind, _converted)


def needs_converting(path: Path) -> bool:
    return store.format_of(store.resolve(path, "steering")) in ("keras", "hdf5", "json")


def load_converted(path: Path, copy: Path) -> Network:
    """A steering model of which, if it `needs_converting`, a `Converter` has made that copy."""
    return _load(store.resolve(path, "steering"), "steering", lambda _: copy)


def made_up_images(shape: tuple[int, ...], count: int = 8) -> np.ndarray:
    """Patches of colour to compare an export on: noise drives a network far out of its range."""
    height, width, channels = shape
    rng = np.random.default_rng(0)
    patches = rng.integers(60, 190, (count, 6, 10, channels))
    images = patches[:, np.arange(height) * 6 // height][:, :, np.arange(width) * 10 // width]
    return (images + rng.integers(-8, 9, images.shape)).astype(np.uint8)


def made_up_speeds(samples: np.ndarray) -> np.ndarray:
    """In mph, one for each image."""
    return np.linspace(30, 1, len(samples), dtype=np.float32)


def answers(run: Inference, samples: np.ndarray) -> np.ndarray:
    return np.array(list(map(run, samples, made_up_speeds(samples).tolist())))


def check_same(copy: Inference, expected: np.ndarray, samples: np.ndarray) -> float:
    """The most by which an export differs from the original's rows. Too much is an error."""
    if not np.isfinite(expected).all():
        raise InputError("the model's output is not a finite number, so it was not saved.")
    gap = float(np.abs(answers(copy, samples) - expected).max())
    if not gap <= TOLERANCE * max(1.0, np.abs(expected).max()):
        raise InputError(f"the export differs from the original by {gap:.2g}, so it was not saved.")
    return gap


def _load(path: Path, kind: Kind, convert: Callable[[Path], Path]) -> Network:
    name, _, maker = KINDS[kind]
    if kind != "steering" and not path.exists():
        raise InputError(f"there is no model file {path}. Make one with {maker}.")
    if stored := store.read(path):
        network = Network(stored, path)
    elif (found := store.format_of(path)) in ("litert", "onnx"):
        network = _litert(path) if found == "litert" else _onnx(path)
    elif kind == "steering":
        network = _load(convert(path), kind, convert)
        _say_if_given_speed(network, path)
        return network
    else:
        raise InputError(f"{path} is not a {name}. Make one with {maker}.")
    if network.card.kind != kind:
        other, user, _ = KINDS[network.card.kind]
        if network.card.recipe == FOREIGN:
            raise InputError(f"{path} is not a {name}. Make one with {maker}.")
        raise InputError(f"{path} is a {other}, not a {name}. Use {user}.")
    if kind == "steering":
        _check_steers(network)
    return network


def _converted(path: Path) -> Path:
    from model.conversion import Converter  # the cache is slow to import

    with contextlib.closing(Converter()) as convert:
        return convert(path)


def _litert(path: Path) -> Network:
    from model import donkeycar
    from model.litert import Graph

    if path.stat().st_size > store.MAX_NETWORK_BYTES:
        raise InputError(f"{path} is over 1 GiB, which is the limit.")
    content = path.read_bytes()
    LiteRt(content, path)  # it verifies the file, which `Graph` takes on trust
    card = card_in(text := Graph(content).card_json(), path)
    pilot = donkeycar.as_ours(content, card if text else None)
    return Network(store.Stored(*pilot or (card, content)), path)


def _onnx(path: Path) -> Network:
    engine = Onnx(path)
    return Network(store.Stored(card_in(engine.card_json, path), b""), path, engine)


def card_in(text: str | bytes | None, path: Path) -> Card:
    return Card.from_json(text, str(path)) if text else Card("steering", FOREIGN)


def _check_steers(network: Network) -> None:
    path, card, shape = network.path, network.card, network.rig.camera.shape
    remedy = f"Say what it needs with `copycar import`, which takes {path.suffix} files too."
    if network.input_shape != shape:
        raise InputError(f"{path} takes {network.input_shape}, but a frame is {shape}. {remedy}")
    numbers = network(np.broadcast_to(np.linspace(90, 150, shape[1])[:, None], shape))
    several = network.engine.outputs > 1 and not card.outputs
    if several or len(numbers) != 1 + sum(card.outputs.values()):
        raise InputError(f"{path} gives several numbers, and only one can steer. {remedy}")
    if card.recipe == FOREIGN:
        _say_if_given_speed(network, path)
    if card.recipe == FOREIGN and abs(numbers[0]) > WILD_STEERING:
        note(
            f"warning: {path} steers {numbers[0]:.3g} on a grey frame, where 1 is full lock. It is "
            f"given RGB of 0-255. Does it expect a scaled image? {remedy}"
        )


def _say_if_given_speed(network: Network, path: Path) -> None:
    if network.takes_speed:
        note(
            f"{path} takes a number beside the image, and is given the speed in mph. If its author "
            "scaled that, say how with `copycar import --preprocess-speed`."
        )
