"""One setting of a baseline at a time, judged on physical signs that were held out."""

from dataclasses import replace
from functools import partial

import numpy as np

from copycar.host.errors import InputError
from training.loop.sweep import Outcome, Variant
from training.signs.data import SignSet
from training.signs.recipes import RECIPES, STUDIED, STUDY, SignRecipe


class SignSweep:
    def __init__(self, data: SignSet, epochs: int, seed: int) -> None:
        self._recipe = replace(RECIPES[STUDIED], epochs=epochs)
        self.split = data.split(self._recipe.size, self._recipe.validation_share, seed)
        if not len(self.split.validation):
            raise InputError(f"{data.root} has too few physical signs to hold any out.")
        # The frames of one sign are right or wrong together, so they count as one piece.
        _, self._piece, self.sizes = np.unique(
            self.split.validation.signs, return_inverse=True, return_counts=True
        )

    @property
    def data(self) -> bytes:
        parts = self.split.training, self.split.validation
        some = (array for one in parts for array in (one.images[::97], one.labels, one.signs))
        return b"".join(array.tobytes() for array in some)

    def variants(self, axis: str) -> list[Variant]:
        name, found = axis.replace("-", "_"), []
        for value in STUDY[axis]:
            recipe = replace(self._recipe, **{name: value})
            recipe = self._recipe if recipe == self._recipe else recipe  # as 1 is written 1.0 there
            train = partial(self._train, recipe)
            found.append(
                Variant(str(value), repr(recipe), train, recipe is self._recipe, {name: value})
            )
        return found

    def _train(self, recipe: SignRecipe, seed: int) -> Outcome:
        from training.loop.trainer import predict, train
        from training.signs.train import prepare

        task, front = prepare(self.split, recipe, seed)
        network, history = train(**vars(task))  # with the weights of its best epoch
        held = self.split.validation
        right = predict(network, predict(front, held.images)).argmax(axis=1) == held.labels
        last = {"last": history["val_accuracy"][-1], "training": history["accuracy"][-1]}
        return Outcome((np.bincount(self._piece, right) / self.sizes).tolist(), last, history)
