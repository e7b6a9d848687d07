"""The one way through `fit`: choose a start, prepare the samples, and run.

Training from nothing needs TensorFlow only for the last of those.
"""

import gc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from drive.log.recording import Recording
from model.rig import UNITY_TRAINING, Rig
from training.loop.job import Job
from training.steering import starts
from training.steering.data.dataset import prepare
from training.steering.starts import FitOptions

if TYPE_CHECKING:
    from training.loop.task import Saved


def fit(
    recordings: Sequence[Recording],
    options: FitOptions,
    network: Callable[..., Any] | None,
    job: Job,
) -> "Saved":
    if options.init:
        start = starts.from_model(options, options.init)
    elif network is not None:
        start = starts.from_network(options, rig_of(recordings), network)
    else:
        start = starts.from_nothing(options, rig_of(recordings))
    dataset = prepare(recordings, start.recipe, start.rig)

    from training.steering import runner

    starts.set_threads(options, start.recipe)
    if options.own_process:
        gc.freeze()  # or TensorFlow's objects are searched again and again, and at the exit
    return runner.run(start, dataset, job)


def rig_of(recordings: Sequence[Recording]) -> Rig:
    """The rig that a new model is for: the one that recorded most. Unity's two count as one."""
    rigs = [(UNITY_TRAINING if one.rig.is_unity else one.rig, len(one)) for one in recordings]
    return max(rigs, key=lambda one: sum(rows for rig, rows in rigs if rig == one[0]))[0]
