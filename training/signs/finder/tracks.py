"""Follow each sign through a video, so that it has one name and is never lost for a moment.

The whole video is seen before anything is told. So a distant sign already has the name that it
shows only from close by.
"""

from dataclasses import dataclass, field
from itertools import compress, groupby

import numpy as np

from training.signs.finder.search import Sighting
from training.signs.names import SURE

WORTH_FOLLOWING = 0.1
LONGEST_GAP_S = 0.4
SHORTEST_S = 0.1  # a sign that is seen for less is a glint
RENAMING_COST = 25  # seven frames that are sure of another name: a cut, or a sign that changes


@dataclass(frozen=True)
class Followed:
    sighting: Sighting
    track: int  # from 1, in the order in which the signs appear


@dataclass
class _Track:
    frames: list[int] = field(default_factory=list)
    seen: list[Sighting] = field(default_factory=list)

    def cost(self, frame: int, one: Sighting) -> float:
        """Below 1 if that could be this sign."""
        before = max(0, len(self.seen) - 4)
        first, last = np.array(self.seen[before].box), np.array(self.seen[-1].box)
        pace = (last - first) / max(1, self.frames[-1] - self.frames[before])
        miss = np.abs(last + pace * (frame - self.frames[-1]) - one.box).max()
        sides = sorted(max(box[2] - box[0], box[3] - box[1]) for box in (last, one.box))
        # Signs on one pole lie a whole box apart, so only a like sign may be further than that.
        reach, growth = (2.5, 2.2) if one.class_id == self.seen[-1].class_id else (0.6, 1.6)
        return float(miss / sides[1] / reach) if sides[1] <= growth * sides[0] else np.inf


def follow(
    found: list[list[Sighting]], frame_s: float | list[float], least: float = SURE
) -> list[list[Followed]]:
    """From what was seen in each frame, and how long each lasts, what to tell for each."""
    lasting_s = np.broadcast_to(frame_s, len(found))
    shortest_s = 0.98 * min(SHORTEST_S, lasting_s.sum())  # files round their times
    tracks = _linked(found, lasting_s)
    believed = [
        part
        for track in tracks
        for part in _by_name(track)
        if lasting_s[part.frames] @ [one.probability >= least for one in part.seen] >= shortest_s
    ]
    told: list[list[Followed]] = [[] for _ in found]
    for number, track in enumerate(sorted(believed, key=lambda track: track.frames[0]), 1):
        each = np.array([one.probabilities for one in track.seen])
        sure = each[each.max(axis=1) >= least]  # these frames vote, and the winners speak
        votes = sure.argmax(axis=1)
        probabilities = sure[votes == np.bincount(votes, sure.max(axis=1)).argmax()].mean(axis=0)
        frames = np.arange(track.frames[0], track.frames[-1] + 1)
        edges = np.transpose([one.box for one in track.seen])
        boxes = np.column_stack([np.interp(frames, track.frames, edge) for edge in edges])
        for frame, box in zip(frames, boxes.round().astype(int).tolist(), strict=True):
            told[frame].append(Followed(Sighting(tuple(box), probabilities), number))
    return told


def _linked(found: list[list[Sighting]], lasting_s: np.ndarray) -> list[_Track]:
    tracks: list[_Track] = []
    living: list[_Track] = []
    for frame, seen in enumerate(found):
        gaps_s = [lasting_s[track.frames[-1] + 1 : frame].sum() for track in living]
        living = list(compress(living, np.round(gaps_s, 2) <= LONGEST_GAP_S))
        costs = [
            (track.cost(frame, one), at, which)
            for which, track in enumerate(living)
            for at, one in enumerate(seen)
        ]
        owners: dict[int, int] = {}
        for cost, at, which in sorted(costs):
            if cost < 1 and at not in owners and which not in owners.values():
                owners[at] = which
        for at, one in enumerate(seen):
            if at not in owners:
                tracks.append(_Track())
                living.append(tracks[-1])
            track = living[owners.get(at, -1)]
            track.frames.append(frame)
            track.seen.append(one)
    return tracks


def _by_name(track: _Track) -> list[_Track]:
    """In one piece, unless another name lasts. This is Viterbi's algorithm."""
    costs = -np.log(np.array([one.probabilities for one in track.seen]) + 0.02)
    for at in range(1, len(costs)):
        costs[at] += np.minimum(costs[at - 1], costs[at - 1].min() + RENAMING_COST)
    names = [costs[-1].argmin()]
    for before in costs[-2::-1]:
        stays = before[names[-1]] <= before.min() + RENAMING_COST
        names.append(names[-1] if stays else before.argmin())
    runs = [list(run) for _, run in groupby(range(len(names)), lambda at: names[-1 - at])]
    return [
        _Track([track.frames[at] for at in run], [track.seen[at] for at in run]) for run in runs
    ]
