"""The work of `copycar score`: each model in each world."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

from drive.log.reader import open_recordings
from drive.replay.offline import offline
from drive.replay.world import Footage, Replay
from drive.sim.scene import Scene
from drive.sim.setting import Setting
from drive.sim.world import Lap
from drive.trial.conditions import Condition
from drive.trial.scores import score
from drive.trial.verdict import Entry
from drive.trial.world import World
from model import runtime
from model.console import note, progress


def score_all(
    models: Sequence[Path],
    replays: Sequence[Path],
    tracks: Sequence[int],
    setting: Setting,
    speed_mph: float,
    conditions: Mapping[str, Condition],
    video: Path | None,
) -> list[Entry]:
    cv2.setNumThreads(1)  # frames are too small to share out
    networks = {str(path): runtime.load(path, "steering") for path in models}
    footages = [Footage(recording) for recording in open_recordings(replays)]
    entries: list[Entry] = []
    with contextlib.ExitStack() as stack:
        watch = None
        if video:
            from drive.trial.film import filming

            watch = stack.enter_context(filming(video))
        show = stack.enter_context(
            progress("Scoring", len(networks) * (len(footages) + len(tracks)))
        )
        for place, new_world, footage in _worlds(footages, tracks, setting, speed_mph):
            for name, network in networks.items():
                entry = Entry(name, place, score(new_world, network.steer, conditions, watch))
                if footage:
                    seen = _seen_share(name, network, footage)
                    entry = replace(entry, offline=offline(network.steer, footage), seen_share=seen)
                entries.append(entry)
                watch = None
                show(len(entries))
    return entries


def _worlds(
    footages: list[Footage], tracks: Sequence[int], setting: Setting, speed_mph: float
) -> Iterator[tuple[str, Callable[[], World], Footage | None]]:
    for footage in footages:
        yield footage.recording.name, partial(Replay, footage), footage
    for seed in tracks:
        yield f"track {seed}", partial(Lap, Scene(seed, setting), speed_mph), None


def _seen_share(name: str, network: runtime.Network, footage: Footage) -> float:
    recording = footage.recording
    share = recording.share_among(mark for source in network.card.data for mark in source.marks)
    if share:
        note(
            f"warning: {name} was trained on about {share:.0%} of {recording.name}, "
            "so this score flatters it. Record a lap that it has not seen."
        )
    return share
