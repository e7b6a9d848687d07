"""The one-at-a-time study, kept in an Optuna database so that it resumes and can be shared."""

import hashlib
import random
import time
import warnings
from dataclasses import replace
from functools import partial

import optuna
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from copycar.host.console import note
from copycar.host.errors import InputError
from training.signs.data import SignSet
from training.signs.recipes import RECIPES, STUDIED, STUDY

Curves = dict[str, dict[str, list[float]]]  # each value's history, empty if it diverged
HEARTBEAT_S = 5


class Sweep:
    def __init__(self, data: SignSet, url: str, epochs: int, seed: int) -> None:
        self._recipe = replace(RECIPES[STUDIED], epochs=epochs)
        self._seed = seed
        self.split = data.split(self._recipe.size, self._recipe.validation_share, seed)
        if not len(self.split.validation):
            raise InputError(f"{data.root} has too few physical signs to hold any out.")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        try:
            self._storage = optuna.storages.RDBStorage(
                url, heartbeat_interval=HEARTBEAT_S, grace_period=4 * HEARTBEAT_S
            )
        except (SQLAlchemyError, ImportError, ValueError) as error:
            raise InputError(f"cannot open --storage: {str(error).splitlines()[0]}") from error
        # Results count only for the same data and settings, on whichever machine.
        images = self.split.training.images
        same = repr((self._recipe, seed, len(images))).encode() + images[::97].tobytes()
        self._name = hashlib.sha256(same).hexdigest()[:10]

    def run(self, axis: str) -> Curves:
        values = [str(value) for value in STUDY[axis]]
        study = optuna.create_study(
            storage=self._storage,
            study_name=f"{axis}-{self._name}",
            direction="maximize",
            load_if_exists=True,
        )
        while True:
            optuna.storages.fail_stale_trials(study)  # those of a worker that was killed
            done = {
                trial.params[axis]: trial.user_attrs["history"]
                for trial in study.get_trials(states=[TrialState.COMPLETE])
            }
            if len(done) == len(values):
                return {value: done[value] for value in values}
            busy = {
                trial.params.get(axis) for trial in study.get_trials(states=[TrialState.RUNNING])
            }
            if free := [value for value in values if value not in done and value not in busy]:
                # Chosen at random, so that workers that start together seldom take the same.
                choice = {axis: random.SystemRandom().choice(free)}
                study.sampler = optuna.samplers.PartialFixedSampler(
                    choice, optuna.samplers.RandomSampler()
                )
                study.optimize(partial(self._train, axis, values), n_trials=1)
            else:
                time.sleep(1)

    def _train(self, axis: str, values: list[str], trial: optuna.Trial) -> float:
        value = STUDY[axis][values.index(str(trial.suggest_categorical(axis, values)))]
        note(f"{axis} = {value}")

        from training.loop.trainer import Diverged, train
        from training.signs.train import prepare

        recipe = replace(self._recipe, **{axis.replace("-", "_"): value})
        task, _ = prepare(self.split, recipe, self._seed)
        try:
            _, history = train(**vars(task))
        except Diverged:
            history = {}
        trial.set_user_attr("history", history)
        return max(history.get("val_accuracy", [0.0]))
