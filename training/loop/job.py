"""What every training command is told: where the model goes, how to start, and who watches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from copycar.host.errors import InputError
from copycar.host.files import Output

History = dict[str, list[float]]  # each score's value after each epoch
OnEpoch = Callable[[History, int], object]  # takes the curves so far, and the epochs in all
Describe = Callable[[Any], dict[str, Any]]  # puts how a model did into words, for its card


class Failed(InputError):
    """Training ran, and gave nothing worth saving."""


@dataclass(frozen=True)
class Job:
    out: Output
    seed: int = 0
    resume: bool = False
    on_epoch: OnEpoch | None = None
    describe: Describe = lambda outcome: {"text": ""}
