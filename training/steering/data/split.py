"""Which rows are learnt from, and which are held out.

Neighbouring frames are near copies, so a random split would leak, and rows are held out in blocks.
A card lists the rows that were, since the same blocks cannot be found again in other company.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from copycar.host.console import counted, note
from copycar.host.errors import InputError
from drive.log import sidecars
from drive.log.recording import Recording, row_keys
from drive.log.udacity.schema import SKIP_NAME

BLOCK_ROWS = 120  # about ten seconds: long enough to drive through
MOST_ROWS = 2400  # more would only make validation slow


@dataclass(frozen=True)
class Split:
    recordings: Sequence[Recording]
    # Masks over the rows of all the recordings, one after another:
    validation: np.ndarray
    test: np.ndarray

    @staticmethod
    def afresh(
        recordings: Sequence[Recording], validation_share: float, test_share: float = 0.0
    ) -> "Split":
        """Blocks are spread over all the recordings together, so that short clips stay whole."""
        share = validation_share + test_share
        validation = held_out(sum(map(len, recordings)), share)
        test = np.zeros_like(validation)
        if test_share:
            rows = np.flatnonzero(validation)
            test[rows[round(len(rows) * validation_share / share) :]] = True
        return Split(recordings, validation & ~test, test)

    @staticmethod
    def as_listed(recordings: Sequence[Recording], keys: Collection[int]) -> "Split":
        validation = np.isin(np.concatenate([row_keys(one) for one in recordings]), list(keys))
        return Split(recordings, validation, np.zeros_like(validation))

    @property
    def training(self) -> np.ndarray:
        return ~(self.validation | self.test)

    def each(self, mask: np.ndarray) -> list[Recording]:
        """Those rows of each recording, which may be none."""
        masks = np.split(mask, np.cumsum([len(one) for one in self.recordings])[:-1])
        return [one.take(rows) for one, rows in zip(self.recordings, masks, strict=True)]

    def taken(self, mask: np.ndarray) -> list[Recording]:
        """Those rows, to judge a model on."""
        return [one.as_driven for one in self.each(mask) if len(one)]


def held_out(count: int, share: float) -> np.ndarray:
    """A mask over `count` rows: about `share` of them, in evenly spread blocks."""
    mask = np.zeros(count, bool)
    rows = min(round(count * share), MOST_ROWS)
    blocks = max(1, round(rows / BLOCK_ROWS))
    for block in range(blocks):
        # Off centre, so that two laps in opposite directions do not lose the same corner.
        start = int((block + 0.62) * count / blocks - 0.62 * rows / blocks)
        mask[start : start + rows // blocks] = True
    return mask


def distinct(recordings: Sequence[Recording], beside: Iterable[Recording] = ()) -> list[Recording]:
    """Without the rows that an earlier recording holds too, or that one of `beside` does."""
    seen = {key for one in beside for key in row_keys(one).tolist()}
    kept = []
    for recording in recordings:
        keys = row_keys(recording).tolist()
        kept.append(recording.take(np.array([key not in seen for key in keys], bool)))
        seen.update(keys)
    return [one for one in kept if len(one)]


def to_learn_from(recordings: Sequence[Recording], model_rows: bool) -> list[Recording]:
    """Each frame once, or a held-out one would be trained on through its copy."""
    if not model_rows:
        recordings = _without_model_rows(recordings)
    kept = distinct(recordings) if len(recordings) > 1 else list(recordings)
    if copies := sum(map(len, recordings)) - sum(map(len, kept)):
        note(f"Leaving out {counted(copies, 'row')} that another of the recordings holds too.")
    return kept


def refuse_if_cut(recordings: Sequence[Recording], fault: str) -> None:
    """For rows that are too few: the user's own cuts are the likeliest cause, if there are any."""
    for recording in recordings:
        if sidecars.skipped(recording.path, sidecars.NO_END):
            raise InputError(
                f"after your cuts in {recording.name}, {fault} that are left. "
                f"Put some back, in {SKIP_NAME} or the dashboard's Review, or record more."
            )


def _without_model_rows(recordings: Sequence[Recording]) -> list[Recording]:
    """A model that copies its own steering only learns its own mistakes."""
    kept = [one.take(~one.by_model) for one in recordings if not one.by_model.all()]
    if len(recordings) > 1:  # a copy may lack the file that says who drove
        driven = [row_keys(one.take(one.by_model)) for one in recordings]
        if len(keys := np.concatenate(driven)):
            kept = [one.take(~np.isin(row_keys(one), keys)) for one in kept]
            kept = [one for one in kept if len(one)]
    if not kept:
        refuse_if_cut(recordings, "a model drove all the rows")
        raise InputError(
            f"a model drove every row of {recordings[0].path}, and its own steering would teach "
            "it nothing. Take over in the dashboard while recording, or record in the simulator's "
            "training mode. To copy that model on purpose, add --model-rows."
        )
    if dropped := sum(map(len, recordings)) - sum(map(len, kept)):
        note(f"Leaving out {counted(dropped, 'row')} that a model drove.")
    return kept
