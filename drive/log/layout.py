"""What the adapter for each layout of log gives to the reader."""

from dataclasses import dataclass

import numpy as np

from drive.log.images import Images


@dataclass(frozen=True)
class Log:
    """Its rows as logged. A column is None where the layout has no such thing."""

    layout: str
    images: Images
    numbers: np.ndarray  # (rows, 4): steering, throttle, brake, and mph or else NaN
    time_s: np.ndarray | None = None  # otherwise, the images' names may tell
    timed: bool = True  # false where `time_s` is the adapter's estimate
    by_model: np.ndarray | None = None
    unsteered: np.ndarray | None = None
    deleted: np.ndarray | None = None
    forward_sign: int = 1
    served: bool = False  # the simulator was in Autonomous Mode
    cte_m: np.ndarray | None = None
    extras: np.ndarray | None = (
        None  # three more numbers or NaN, for each row with them, if most are
    )


def pedals(throttle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Throttle and brake, from one axis for both."""
    return throttle.clip(0, 1) + 0.0, (-throttle).clip(0, 1) + 0.0  # the sum loses a zero's sign
