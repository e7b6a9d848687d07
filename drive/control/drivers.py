"""Whatever turns a frame into steering: a network, a user's function, or the coach around one."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from drive.car.lowering import lowering, unlowered
from drive.car.state import clamp
from drive.car.units import MPS_PER_MPH, mph
from drive.car.vehicle import curvature_from_steering, steering_from_curvature
from drive.control.pursuit import steer_along
from model import runtime
from model.card import DONKEYCAR
from model.prediction import Prediction, Road
from model.rig import UNITY_AUTONOMOUS, Rig
from model.runtime import Network


@dataclass(frozen=True, slots=True)
class Observation:
    frame: np.ndarray  # RGB, from the rig's camera
    speed_mps: float
    dt_s: float = 0.0  # since the last one
    rig: Rig = UNITY_AUTONOMOUS
    human: float | None = None  # a person's steering, while it overrules the driver's


@dataclass(frozen=True)
class RunLabel:
    """Which run begins, as a user's `reset` is told."""

    world: str
    condition: str = "plain"
    purpose: str = "drive"  # or push, near miss, open loop, timing, sweep or search


Driver = Callable[[Observation], Prediction]


def given_what_it_takes(function: Callable[..., Any], *names: str) -> Callable[..., Any]:
    """A user's function gets the arguments that it has by those names.

    The first may have any name, and so may the others if it requires them all.
    """
    try:
        has = list(inspect.signature(function).parameters.values())
    except ValueError:  # built in, and silent about it
        return lambda *arguments: function(*arguments[: len(names) > 1])
    required = [p for p in has if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty]
    places = [names.index(p.name) if p.name in names else at for at, p in enumerate(required)]
    unnamed = any(one.name not in names for one in required[1:])
    if (unnamed and sorted(places) != [*range(len(names))]) or len(places) > len(names):
        raise InputError(
            f"{getattr(function, '__name__', function)!s:.60} takes "
            f"({', '.join(one.name for one in required)}). Name its arguments from these: "
            f"{', '.join(names)}."
        )
    keywords = {p.name: names.index(p.name) for p in has if p.name in names and p not in required}
    if len(names) > 1 and not places and names[0] not in keywords:
        places = [0]  # with several on offer, the first is not optional
    return lambda *given: function(
        *(given[at] for at in places), **{name: given[at] for name, at in keywords.items()}
    )


def check_takes(function: Any, what: str, *names: str) -> None:
    """That a user's function can be called with as many arguments."""
    if inspect.isclass(function):
        raise InputError(f"{function.__name__} is a class. Give an instance of it as {what}.")
    try:
        inspect.signature(function, follow_wrapped=False).bind(*names)
    except TypeError as error:
        raise InputError(f"{what} takes ({', '.join(names)}), and this one cannot.") from error
    except ValueError:  # built in, and silent about it
        pass


def reset_of(function: object) -> Callable[[RunLabel], object]:
    return given_what_it_takes(getattr(function, "reset", lambda: None), "run")


def of_network(network: Network) -> Driver:
    """On any rig: it is shown what its own camera would have seen, and steers the same curve."""
    own = network.rig
    if network.card.recipe == DONKEYCAR:
        return partial(_as_it_is, network)

    @lru_cache(maxsize=8)
    def as_it_takes(rig: Rig) -> tuple[Callable[[np.ndarray], np.ndarray] | None, Rig, float]:
        """What the frames need, the rig that it believes them to come from, and the lowering."""
        rig = rig.like(own)
        if lower := redrawing(network, rig):
            from drive.car.warp import as_seen_by  # OpenCV would slow the server's start

            return partial(as_seen_by, own.camera, taken_by=rig.camera, lower=lower), rig, lower
        return None, Rig((replace(rig.camera, pitch_rad=own.camera.pitch_rad),), rig.vehicle), 1

    def drive(seen: Observation) -> Prediction:
        redraw, rig, lower = as_it_takes(seen.rig)
        speed_mph = mph(seen.speed_mps * own.scale / rig.scale)
        numbers = network(redraw(seen.frame) if redraw else seen.frame, speed_mph)
        if network.sees_path:
            road = Road.of(unlowered(numbers[1:], lower) if lower > 1 else numbers[1:], rig)
            return Prediction(steer_along(road, seen.speed_mps), road=road)
        steering = numbers.item(0)
        if rig.full_size.vehicle == own.full_size.vehicle or not math.isfinite(steering):
            return Prediction(steering)
        curvature = curvature_from_steering(clamp(steering), own.full_size.vehicle)
        return Prediction(float(steering_from_curvature(curvature, rig.full_size.vehicle)))

    return drive


def redrawing(network: Network, rig: Rig) -> float:
    """0 if it takes that rig's frames as they are, and otherwise their `lowering`."""
    lower = lowering(network.rig, rig) if network.sees_road else 1
    return lower if lower > 1 or not network.suits(rig) else 0


def _as_it_is(network: Network, seen: Observation) -> Prediction:
    """A pilot's camera and car are unknown. Frames are resized, as Donkeycar does to train it."""
    frame, (height, width, _) = seen.frame, network.input_shape
    if frame.shape != network.input_shape:
        from PIL import Image

        frame = np.asarray(Image.fromarray(frame).resize((width, height)))
    return Prediction(network(frame).item(0))


def as_function(network: Network) -> Callable[[np.ndarray, float], Prediction]:
    """As users call a model: with a frame of its own camera, and mph."""
    drive, rig = of_network(network), network.rig.driving
    return lambda frame, speed_mph: drive(Observation(frame, speed_mph * MPS_PER_MPH, rig=rig))


def shipped() -> Driver:
    return of_network(runtime.load(None, "steering"))


def of_function(function: Callable[[np.ndarray, float], Any]) -> Driver:
    """From a frame and mph to steering, or steering and throttle: numbers, arrays or tensors."""

    def drive(seen: Observation) -> Prediction:
        answer = function(seen.frame, mph(seen.speed_mps))
        if isinstance(answer, Prediction):
            return answer
        parts = answer if isinstance(answer, tuple | list) else [answer]
        try:
            listed = [part.tolist() if hasattr(part, "tolist") else part for part in parts]
            numbers = [float(number) for part in listed for number in np.ravel(part)]
        except (TypeError, ValueError):
            numbers = []
        if len(numbers) not in (1, 2):
            raise InputError(
                f"a driver returns steering, or (steering, throttle), and this one gave {answer!r}."
            )
        return Prediction(*numbers[:2])  # type: ignore[arg-type]

    return drive
