"""All of one entrant's drives."""

import contextlib
import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from copycar.host.console import note, progress
from copycar.host.parallel import Steps, together
from drive.car.units import SERVER_MPS
from drive.closed_loop.conditions import CONDITIONS, STRENGTHS, name_of_both
from drive.closed_loop.loop import Run, Watch
from drive.closed_loop.world import Moment
from drive.control import drivers
from drive.control.coach import Coach
from drive.control.drivers import RunLabel
from drive.control.pilot import Decision
from drive.replay.open_loop import OpenLoop
from drive.scoring.courses import Course
from drive.scoring.entrants import Entrant
from drive.scoring.manner import Manner
from drive.scoring.perturbations import NearMisses, Pushes
from drive.scoring.results import Departure, ModelScore, RunScore, Shot, Trace, WorldScore
from drive.scoring.rules import Rules
from model import frames, weights
from model.rig import CENTRE, Rig
from model.runtime import Network

SHOTS_BEFORE_S = (2.0, 1.2, 0.6, 0.0)
TIMED_FRAMES = 15
# From the names of the model, the world and the condition, and the run's rig.
Watcher = Callable[[str, str, str, Rig], AbstractContextManager[Watch | None]]


@dataclass(frozen=True)
class Exam:
    """What every entrant is set."""

    courses: Sequence[Course]
    laps: Sequence[Course]  # driven under the first condition alone
    rules: Rules


class ScoredRun:
    """A run, and what is kept of it."""

    def __init__(self, entrant: Entrant, course: Course, rules: Rules, condition: str) -> None:
        combined = course.condition.plus(rules.condition(condition))
        self.run = Run(course.new_world(), entrant.for_a_run(), combined)
        self.label = RunLabel(course.name, name_of_both(course.scenario, condition))
        self.watches: list[Watch] = []
        self._restart, self._pictured = entrant.restart, rules.pictured
        self._course, self._manner = course, Manner()
        self._unhurried_s = 0.0  # how long it would take at the speeds that the pilot asks for
        self._recent: deque[tuple[np.ndarray, Decision, Moment]] = deque()
        self._departures: list[Departure] = []
        self._trace: Trace = []
        self._traced = rules.pictured and condition == rules.conditions[0]
        self.run.watch = self._watch

    def restart(self, purpose: str) -> None:
        self._restart(replace(self.label, purpose=purpose))

    def steps(self, purpose: str = "drive") -> Steps:
        self.restart(purpose)
        for _ in self.run.steps():
            frame, decision, now = self._last
            if len(self.run.interventions) > len(self._departures):
                self._depart(self.run.interventions[-1])
                now = replace(now, departs=True)
            for watch in self.watches:
                watch(frame, decision, now)
            yield
        if self.run.world.stalled:
            self._depart(self.run.now)
        self._recent.clear()

    def score(self) -> RunScore:
        run, km = self.run, max(self.run.now.travelled_m, 1.0) / 1000
        figures = run.mean_offset_m, run.jitter, km, run.now.time_s
        coach = run.driver.tally if isinstance(run.driver, Coach) else None
        paced, manner = self._course.ceiling_mps is not None, self._manner
        speed_mps = 1000 * km / (run.now.time_s if paced else self._unhurried_s)
        usual_mps = self._course.usual_mps
        return RunScore(
            self._departures,
            *figures,
            run.world.stalled,
            coach,
            pace=speed_mps / max(usual_mps, speed_mps),
            sway_m=manner.sway_m(self._course.bends),
            steering_span=manner.steering_span,
            throttle_ignored=manner.own_throttle and not paced,
            trace=self._trace,
        )

    def _watch(self, frame: np.ndarray, decision: Decision, now: Moment) -> None:
        self._last: tuple[np.ndarray, Decision, Moment] = frame, decision, now
        self._manner.notice(decision.control, now)
        wanted_mps = decision.control.wanted_mps or math.inf
        self._unhurried_s += self.run.world.step_s * max(1.0, now.speed_mps / wanted_mps)
        if self._traced:
            self._trace.append((now.stretch, now.place, now.offset_m))
        if len(self._departures) < self._pictured:
            self._recent.append((frame, decision, now))
            while self._recent[0][2].time_s < now.time_s - SHOTS_BEFORE_S[0]:
                self._recent.popleft()

    def _depart(self, at: Moment) -> None:
        shots = []
        for before_s in SHOTS_BEFORE_S if self._recent else ():
            wanted_s = at.time_s - before_s
            frame, decision, now = min(self._recent, key=lambda one: abs(one[2].time_s - wanted_s))
            said = (
                decision.control.steering,
                decision.prediction.road if decision.prediction else None,
            )
            shots.append(
                Shot(frames.encode(frame), *said, now, self.run.rig, at.time_s - now.time_s)
            )
        self._recent.clear()
        self._manner.put_back()
        approach = self._unwarped(shots[0]) if shots else b""
        along_m = at.travelled_m if self._course.replayable else at.place
        self._departures.append(Departure(at.place, along_m, at.offset_m, shots, approach))

    def _unwarped(self, shot: Shot) -> bytes:
        if replayable := self._course.replayable:
            row = int(np.argmax(replayable.recording.rows == shot.now.place))
            if (frame := replayable.image(row, CENTRE)) is not None:
                return frames.encode(frame)
        return shot.jpeg


def score_model(entrant: Entrant, exam: Exam, watchers: Sequence[Watcher] = ()) -> ModelScore:
    rules, network = exam.rules, entrant.network
    entrant = replace(entrant, guide=drivers.shipped() if rules.coach else None)
    worlds = [score_world(entrant, course, rules, watchers) for course in exam.courses]
    (laps,) = score_once([entrant], exam.laps, rules)
    plain_first = rules.condition(rules.conditions[0]) == CONDITIONS["plain"]
    model = ModelScore(entrant.name, worlds, file=entrant.file, laps=laps, plain_first=plain_first)
    if network:
        card = network.card
        known = bool(card.data) and card.start != "unknown"
        model = replace(model, origin=card.origin, data_known=known, experiment=card.experiment)
    if rules.details:
        model = replace(model, frame_ms=_frame_ms(entrant, exam.courses[0]))
    return _with_weights(model, network) if rules.details and network else model


def _with_weights(model: ModelScore, network: Network) -> ModelScore:
    try:
        model = replace(model, weights=weights.measure(network))
    except (ValueError, LookupError, TypeError) as error:  # an odd graph must not cost its score
        note(f"warning: the weights of {model.name} cannot be counted or compared ({error}).")
        return model
    if str(network.path) == model.file and weights.halves_disagree(network):  # a copy is our work
        # Its card may be another network's too.
        return replace(model, halves_disagree=True, origin="", data_known=False)
    return model


def score_world(
    entrant: Entrant, course: Course, rules: Rules, watchers: Sequence[Watcher] = ()
) -> WorldScore:
    runs = {name: ScoredRun(entrant, course, rules, name) for name in rules.conditions}
    first, *others = runs.values()
    pushes = Pushes(first.run, partial(first.restart, "push"))
    near = NearMisses(first.run, partial(first.restart, "near miss"))
    jobs = [_with_twins(entrant, first, pushes, near) if rules.details else first.steps()]
    jobs += [run.steps() for run in others]
    open_loop = None
    if rules.details and course.replayable:
        open_loop = OpenLoop(entrant.driver, course.replayable)
        jobs.insert(
            1, open_loop.steps() if entrant.network else _afresh(entrant, course, open_loop)
        )
    with contextlib.ExitStack() as stack:
        for run in runs.values():
            names = entrant.name, course.name, run.label.condition
            opened = (watcher(*names, run.run.rig) for watcher in watchers)
            run.watches += filter(None, map(stack.enter_context, opened))
        title = f"{entrant.name} on {course.name}"
        show = stack.enter_context(progress(title, course.length_m * len(runs)))
        _drive(entrant, jobs, lambda: show(sum(r.run.now.travelled_m for r in runs.values())))
    scores = {name: run.score() for name, run in runs.items()}
    return replace(
        _world_score(entrant, course, rules, first.run.world.rig, scores),
        interventions_1m=near.count if rules.details else None,
        settle_s=pushes.settle_s,
        overshoot=pushes.overshoot,
        breaks_at=_sweep(entrant, course, rules, scores.get("plain")) if rules.sweep else {},
        open_loop=open_loop.score() if open_loop else None,
    )


def score_once(
    entrants: Sequence[Entrant], courses: Sequence[Course], rules: Rules
) -> list[list[WorldScore]]:
    """For each entrant, each course under the first condition alone, all side by side."""
    condition = rules.conditions[0]
    pairs = [(entrant, course) for course in courses for entrant in entrants]
    runs = [ScoredRun(entrant, course, rules, condition) for entrant, course in pairs]
    if runs:
        with progress("Driving", sum(course.length_m for _, course in pairs)) as show:
            jobs = [run.steps() for run in runs]
            _drive(entrants[0], jobs, lambda: show(sum(r.run.now.travelled_m for r in runs)))
    scores = [
        _world_score(*pair, rules, run.run.world.rig, {condition: run.score()})
        for pair, run in zip(pairs, runs, strict=True)
    ]
    return [scores[at :: len(entrants)] for at in range(len(entrants))]


def _world_score(
    entrant: Entrant, course: Course, rules: Rules, rig: Rig, scores: dict[str, RunScore]
) -> WorldScore:
    replayable, network = course.replayable, entrant.network
    return WorldScore(
        course.name,
        "line" if replayable and not replayable.road else rules.against,
        scores,
        course.needs_steering,
        course.share_seen_by(network.card) if network and rules.details else 0.0,
        recording=replayable.recording if replayable else None,
        unread_rows=replayable.left_out if replayable else 0,
        whole_lap=course.whole_lap,
        scale=rig.scale,
        unity_car=rig.is_unity,
        ceiling_mps=course.ceiling_mps,
        track=course.track,
        scenario=course.scenario,
    )


def _frame_ms(entrant: Entrant, course: Course) -> float:
    """Timed on its own, because the runs share the cores."""
    world, times_s = course.new_world(), []
    seen = drivers.Observation(world.frame(world.rig.camera), SERVER_MPS, rig=world.rig)
    entrant.restart(RunLabel(course.name, purpose="timing"))
    for _ in range(TIMED_FRAMES):
        began_s = time.perf_counter()
        entrant.driver(seen)
        times_s.append(time.perf_counter() - began_s)
    return 1000 * statistics.median(times_s)


def _drive(entrant: Entrant, jobs: Iterable[Steps], show: Callable[[], object]) -> None:
    if entrant.network:
        together(jobs, show)
        return
    for job in jobs:
        for _ in job:
            show()


def _with_twins(entrant: Entrant, first: ScoredRun, *twins: Pushes | NearMisses) -> Steps:
    for _ in first.steps():
        for twin in twins:
            twin.notice()
            if entrant.network:
                deque(twin.catch_up(), maxlen=0)
        yield
    for twin in twins:
        yield from twin.catch_up()


def _afresh(entrant: Entrant, course: Course, open_loop: OpenLoop) -> Steps:
    entrant.restart(RunLabel(course.name, purpose="open loop"))
    yield from open_loop.steps_by_camera()


def _sweep(
    entrant: Entrant, course: Course, rules: Rules, plain: RunScore | None
) -> dict[str, int | None]:
    """For each condition, the first strength with more interventions than `plain` explains."""
    rules = replace(rules, pictured=0)
    if plain is None:
        run = ScoredRun(entrant, course, rules, "plain")
        _drive(entrant, [run.steps("sweep")], lambda: None)
        plain = run.score()
    most = plain.interventions + 2 * math.sqrt(plain.interventions)
    breaks_at: dict[str, int | None] = dict.fromkeys(rules.sweep)

    def until_broken(name: str, strength: int) -> Steps:
        run = ScoredRun(entrant, course, rules, f"{name}:{strength}")
        for _ in run.steps("sweep"):
            if len(run.run.interventions) > most or (run.run.world.stalled and not plain.stalled):
                breaks_at[name] = strength
                return
            yield

    with progress(f"{entrant.name} on {course.name}, sweeping", len(STRENGTHS)) as show:
        for strength in STRENGTHS:
            borne = [name for name, broken in breaks_at.items() if not broken]
            _drive(entrant, [until_broken(name, strength) for name in borne], lambda: None)
            show(strength)
    return breaks_at
