"""Every setting of `fit`, with its help and range. Each recipe has some, and gives their values.

This is apart from the recipes so that `fit --help` need not wait for their libraries.
"""

from dataclasses import dataclass
from typing import Literal

from training.loop.tunables import tunable

PURSUIT = "with --labels pursuit"
PURSUING = "for labels that follow the path, as with --labels pursuit"


@dataclass(frozen=True)
class Settings:
    labels: Literal["pursuit", "logged"] = tunable(
        None,
        "Pursue the recorded path, or copy the logged steering.",
        only="for a network that gives the steering itself, as with --recipe pursuit",
    )
    epochs: int = tunable(None, "How many times to validate and save.", (1, 10_000))
    epoch_samples: int = tunable(
        None,
        "Samples an epoch for 1,500 rows; more rows get more. 0 takes each row once.",
        (0, 1e8),
    )
    batch_size: int = tunable(None, "Samples a step.", (1, 4096))
    learning_rate: float = tunable(None, "The optimiser's, at its peak.", (1e-8, 1))
    cosine: bool = tunable(None, "Let the learning rate decay to zero.")
    dropout: float = tunable(
        None,
        "The share dropped before the dense layers.",
        (0, 0.95),
        only="for a new network of ours. Put a Dropout layer into your own",
    )
    validation_share: float = tunable(None, "The share of rows held out, in blocks.", (0, 0.5))
    old_share: float = tunable(
        None, "The share of each batch that guards against forgetting.", (0, 0.9), "with --init"
    )

    side_cameras: bool = tunable(None, "Use the left and right cameras too.")
    mirror: float = tunable(None, "The share of samples that are mirrored.", (0, 1))
    pitch_rows: float = tunable(None, "How far views move up and down.", (0, 30))
    brightness: tuple[float, float] = tunable(None, "The range of gains.", (0.01, 10))
    shadows: float = tunable(None, "The share of samples that get shadows.", (0, 1))
    tint: float = tunable(None, "How much colours vary.", (0, 1))
    scenery: float = tunable(None, "The share of samples given another's top, or side.", (0, 1))

    lookahead_s: float = tunable(None, "How far ahead to aim.", (0.2, 5), PURSUIT)
    damping: float = tunable(None, "Extra response to the heading.", (0, 2), PURSUIT)
    smoothing_s: float = tunable(None, "How much weaving to iron out.", (0, 5), PURSUING)
    shift_m: float = tunable(None, "How far views move from each camera.", (0, 3), PURSUING)
    yaw_deg: float = tunable(None, "The deviation of views' headings.", (0, 15), PURSUING)
    side_correction: float = tunable(
        None,
        "Steering added for a side camera.",
        (0, 1),
        "with --labels logged and --side-cameras True",
    )
