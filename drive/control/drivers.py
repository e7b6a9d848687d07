"""Whatever turns a frame into steering: a network, or a user's function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from drive.control.pursuit import steer_along
from model.host.errors import InputError
from model.prediction import Prediction
from model.runtime import Network

Driver = Callable[[np.ndarray, float], Prediction]  # from an RGB frame and the speed in mph


def of_network(network: Network) -> Driver:
    def drive(frame: np.ndarray, speed_mph: float) -> Prediction:
        seen = network.predict(frame, speed_mph)
        return Prediction(steer_along(seen.road, speed_mph), road=seen.road) if seen.road else seen

    return drive


def of_function(function: Callable[[np.ndarray, float], Any]) -> Driver:
    """It returns steering, or steering and throttle, as numbers, arrays or tensors."""

    def drive(frame: np.ndarray, speed_mph: float) -> Prediction:
        answer = function(frame, speed_mph)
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
