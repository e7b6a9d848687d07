"""How the built-in simulator's car is doing, and whose doing it is. Only `demo` can know."""

import time
from typing import TYPE_CHECKING

from copycar.wording.server import Blame
from drive.server.models import ServedModel
from drive.server.state import ServerState

if TYPE_CHECKING:  # `drive` loads no renderer
    from drive.sim.player import Player

HANDOVER_S = 2.0  # a model that is handed a car at the edge is not to blame for so long


class LapWatch:
    def __init__(self, state: ServerState, player: "Player") -> None:
        self._state, self.player = state, player
        self._departures: list[tuple[int, ServedModel | None]] = []  # laps done; None is a person

    def note_departure(self, along_m: int) -> None:
        state = self._state
        by_person = time.perf_counter() - state.steered_s < HANDOVER_S
        self._departures.append((self.laps_done, None if by_person else state.models.current))
        state.say(f"Left the road at {along_m:,} m{', after your steering' * by_person}.")

    @property
    def laps_done(self) -> int:
        return len(self.player.result.lap_times_s)

    def blame(self, from_lap: int = 0) -> Blame:
        who = [one for laps_done, one in self._departures if laps_done >= from_lap]
        model = sum(one is self._state.models.current for one in who)
        person = sum(one is None for one in who)
        return Blame(model, person, len(who) - model - person)
