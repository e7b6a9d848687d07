"""The generator that feeds `model.fit`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from copycar.host.errors import InputError
from model.nets import keras, tf

Batch = tuple[np.ndarray, np.ndarray]
MakeBatch = Callable[[np.ndarray, np.random.Generator], Batch]
AHEAD = 4  # batches made while the network trains on earlier ones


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
        self._epoch, self._shuffled = 0, (-1, np.empty(0, int))
        self._fault: InputError | None = None
        self._parts = tuple(tf.TensorSpec(part.shape, part.dtype) for part in self[0])

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> Batch:
        if not 0 <= index < self.steps:
            raise IndexError(f"an epoch has {self.steps} batches")
        step = self._epoch * self.steps + index
        places = step * self.batch_size + np.arange(self.batch_size)
        laps, within = np.divmod(places, self.count)
        chosen = [self._order(lap)[within[laps == lap]] for lap in range(laps[0], laps[-1] + 1)]
        return self.make(np.concatenate(chosen), np.random.default_rng([self.seed, 1, step]))

    def on_epoch_end(self) -> None:
        """Keras calls this in a plain `model.fit`, which then gets fresh samples each epoch."""
        self._epoch += 1

    def feed(
        self, network: keras.Model, epoch: int, advanced: Callable[[int], object] = lambda _: None
    ) -> dict[str, float]:
        """Train on one epoch. `advanced` is told the step reached. Returns the training scores."""
        self._epoch = epoch
        stream = tf.data.Dataset.from_generator(
            lambda: self._batches(advanced), output_signature=self._parts
        ).apply(tf.data.experimental.assert_cardinality(self.steps))
        # Keras would make this stream too, but with an autotuner that sleeps ever longer and can
        # hold up the end of an epoch until it wakes: 5.2 s of work then takes 10.2 s.
        options = tf.data.Options()
        options.autotune.enabled = False
        try:
            done = network.fit(
                stream.prefetch(AHEAD).with_options(options), shuffle=False, verbose=0
            )
        except tf.errors.OpError as error:
            raise self._fault or error from None
        return {name: values[0] for name, values in done.history.items()}

    def _batches(self, advanced: Callable[[int], object]) -> Iterator[Batch]:
        try:
            for index in range(self.steps):
                yield self[index]
                advanced(self._epoch * self.steps + index)
        except InputError as fault:  # TensorFlow would bury it in a page of its own text
            self._fault = fault

    def _order(self, lap: int) -> np.ndarray:
        known, order = self._shuffled
        if known != lap:
            order = np.random.default_rng([self.seed, 0, lap]).permutation(self.count)
            self._shuffled = lap, order
        return order


class Ready(keras.utils.PyDataset):
    """The same batches in every epoch."""

    def __init__(self, images: np.ndarray, labels: np.ndarray, batch_size: int) -> None:
        super().__init__()
        cuts = range(batch_size, len(images), batch_size)
        self._batches = list(zip(np.split(images, cuts), np.split(labels, cuts), strict=True))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> Batch:
        return self._batches[index]


def mixed(new: MakeBatch, memories: Sequence[MakeBatch], old_share: float) -> MakeBatch:
    """Batches in which `old_share` of the samples, on average, come from the memories in turn."""

    def make(chosen: np.ndarray, rng: np.random.Generator) -> Batch:
        old = int(len(chosen) * old_share + rng.random())  # or a small share would be none
        shares = np.array_split(chosen[:old], len(memories))
        first = int(rng.integers(len(memories)))
        drawn = zip(
            [new, *memories[first:], *memories[:first]], [chosen[old:], *shares], strict=True
        )
        images, labels = zip(*(one(some, rng) for one, some in drawn if len(some)), strict=True)
        return np.concatenate(images), np.concatenate(labels)

    return make


def evening_out(groups: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From numbers in 0..1 to samples. Small groups are favoured, by the root of their rarity."""
    weights = (1 / np.sqrt(np.bincount(groups)[groups])).cumsum()
    return lambda shares: weights.searchsorted(shares * weights[-1])
