"""The coach of each car, and what they have all seen."""

from dataclasses import astuple

from drive.control import drivers
from drive.control.coach import Coach
from drive.control.tally import Tally
from drive.server.models import ServedModel


class Coaching:
    def __init__(self) -> None:
        self.on = False
        self._guide: drivers.Driver | None = None  # which all the coaches share
        self._coaches: dict[int, Coach] = {}  # by car
        self._dismissed = Tally()
        self._model: ServedModel | None = None  # the last that was coached
        self._before_model = Tally()

    def switch(self, on: bool) -> None:
        """Slow the first time, as it loads the road network."""
        if on and not self._guide:
            self._guide = drivers.shipped()
        self.on = on

    def of_car(self, car: int, model: ServedModel, driver: drivers.Driver) -> Coach | None:
        """A new one after each break, since a coach follows its car from frame to frame."""
        if model is not self._model:
            self._model, self._before_model = model, self.tally or Tally()
        if not (self.on and self._guide):
            self.dismiss(car)
        elif car not in self._coaches:
            self._coaches[car] = Coach(driver, self._guide)
        return self._coaches.get(car)

    def dismiss(self, car: int) -> None:
        if coach := self._coaches.pop(car, None):
            self._dismissed += coach.tally

    @property
    def tally(self) -> Tally | None:
        """Over the whole run. None if the coach has never been on."""
        tallies = [self._dismissed, *(coach.tally for coach in list(self._coaches.values()))]
        return sum(tallies, Tally()) if self._guide else None

    @property
    def with_this_model(self) -> Tally | None:
        """So that a newly trained model is not blamed for the rescues of the one before."""
        if (tally := self.tally) is None:
            return None
        pairs = zip(astuple(tally), astuple(self._before_model), strict=True)
        return Tally(*(now - before for now, before in pairs))
