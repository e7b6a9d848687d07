"""The generator that feeds `model.fit`."""

from collections.abc import Callable

import numpy as np

from model.nets import keras

Batch = tuple[np.ndarray, np.ndarray]
MakeBatch = Callable[[np.ndarray, np.random.Generator], Batch]


class Batches(keras.utils.PyDataset):
    """An endless shuffled walk over `count` samples, cut into epochs of `steps` batches.

    A batch depends only on the seed and its place in the walk. So a run repeats exactly, and a
    resumed run sees what the interrupted one would have seen.
    """

    def __init__(
        self, make: MakeBatch, count: int, batch_size: int, seed: int, steps: int | None = None
    ) -> None:
        super().__init__()
        self.make, self.count, self.batch_size, self.seed = make, count, batch_size, seed
        self.steps = steps or max(1, round(count / batch_size))
        self.epoch = 0  # the trainer sets it
        self._shuffled = (-1, np.empty(0, int))

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> Batch:
        step = self.epoch * self.steps + index
        places = step * self.batch_size + np.arange(self.batch_size)
        laps, within = np.divmod(places, self.count)
        chosen = [self._order(lap)[within[laps == lap]] for lap in range(laps[0], laps[-1] + 1)]
        return self.make(np.concatenate(chosen), np.random.default_rng([self.seed, 1, step]))

    def _order(self, lap: int) -> np.ndarray:
        known, order = self._shuffled
        if known != lap:
            order = np.random.default_rng([self.seed, 0, lap]).permutation(self.count)
            self._shuffled = lap, order
        return order
