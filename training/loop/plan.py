"""How a network is optimised."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Plan:
    epochs: int
    learning_rate: float
    optimizer: Literal["adam", "sgd", "adagrad", "muon"] = "adam"
    cosine: bool = False  # warm up briefly, then decay to zero
    weight_decay: float = 0.0
    # The validation score whose lowest value picks the weights to keep. None keeps the last.
    keep_lowest: str | None = "val_loss"
    seed: int = 0
    dropout_share: float = 1.0  # of the epochs: the rest train the network as it will be run

    def last_is_best(self, history: dict[str, list[float]]) -> bool:
        # Before the rate has decayed, a good validation score is luck.
        first = self.epochs * 3 // 4 if self.cosine else 0
        judged = history.get(self.keep_lowest or "", [])[first:]
        return not judged or judged[-1] <= min(judged)
