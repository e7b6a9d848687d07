"""What to do next, in a form that a terminal, a report and the dashboard can each put their way."""

from dataclasses import dataclass, replace
from typing import Literal

from copycar.host.console import counted
from drive.scoring.grading import ENOUGH_KM
from drive.scoring.results import ModelScore
from drive.sim.track_options import track_flags, track_named

Step = Literal["", "drive", "coach", "fit", "audit", "report", "collect"]
EXPORTS = (".onnx", ".tflite")  # which cannot learn
MISLEARNT = ("constant", "often", "swerves", "strays", "weaves")  # what false labels could cause
UNTRIED = ("lost", "short", "straight")  # what more road would settle


@dataclass(frozen=True)
class Advice:
    """A `Next:` line comes from `step` alone, so it cannot differ from the words."""

    action: str
    step: Step = ""  # the command that does it, or begins it. Recording a lap has none.
    in_terminal: str = ""  # one more sentence, which names commands or flags
    in_dashboard: str = ""  # in place of `action`, where the page has its own way

    def __str__(self) -> str:
        return f"{self.action} {self.in_terminal}".strip()

    @property
    def on_page(self) -> str:
        return self.in_dashboard or self.action


def where_to_try(model: ModelScore) -> str:
    """A model that has only shown itself on generated roads may be lost in Unity."""
    if not model.worlds[0].unity_car:
        return "on that car"
    return "in Unity" if how_to_try(model) == ["drive"] else "in the built-in simulator"


def how_to_try(model: ModelScore) -> list[str]:
    """The command that drives it there, and the flags that follow the model's name."""
    recordings = [one.recording for one in model.worlds if one.recording]
    unity_car = model.worlds and model.worlds[0].unity_car
    if not unity_car or not all(one.track_starts for one in recordings):
        return ["drive"]
    tracks = [one.track_starts[0][1] for one in recordings] + [one.track for one in model.worlds]
    if not (named := track_named(tracks[0])):
        return ["demo"]
    number, options = named
    # Rescues are to be had where it needed them. Otherwise any track of that kind will do.
    track = ["--track", number] if model.rescues else []
    return ["demo", *map(str, [*track, *track_flags(options)])]


_FASTER = Advice(
    "If it sets its own throttle, give it more. If not, it is slowed for steering sharply or "
    "being unsure of the road, so train it on more laps.",
    in_terminal="If it is meant to be slow, give `copycar score` that --speed.",
)
_STEADIER = Advice("Record smoother laps, with a mouse or more slowly, and train it on those.")
_PICTURED: tuple[Step, str] = "report", "`copycar report` pictures where."
EXPERIMENT = Advice(
    "It comes from an experiment, whose labels may be false. For a model that drives, train "
    "anew on the log as it was recorded.",
    in_terminal="Leave out --experiment.",
)
# Replay of another car rests on its calibration, and its metres may be only assumed.
_CALIBRATED = {
    "often": "Check the calibration, on which replay depends. If it is right, record slower, "
    "smoother laps, and train a new model on those.",
    "strays": "Record each such place two or three times, with a run-up, and fine-tune on that.",
}
MORE_TRACKS = Advice("Collect laps of more tracks of this kind, and train on them too.", "collect")
REMEDIES = {
    "unreadable": Advice("Mend what is wrong with its file, and try again."),
    "stalls": Advice("Check that its steering is a finite number, and its throttle moves the car."),
    "constant": Advice(
        "More laps will not mend that. Check the recording, and train for longer.",
        "audit",
        "A network of your own must scale its input, and may need a lower --learning-rate.",
    ),
    "often": Advice(
        "Record two more laps that pass those places, and train a new model on them all.",
        *_PICTURED,
    ),
    "crawls": _FASTER,
    "swerves": _STEADIER,
    "strays": Advice(
        "Record each such place two or three times, from 50 m before, and fine-tune on that.",
        *_PICTURED,
    ),
    "slow": _FASTER,
    "weaves": _STEADIER,
    "lost": Advice(
        "To have it judged, record a lap that stays on the road and has all its images.",
        "audit",
        "`copycar audit` says what is lost.",
    ),
    "short": Advice(f"To have it judged, record at least {ENOUGH_KM:g} km of road."),
    "straight": Advice("To have it judged, record a road with corners."),
    "throttle": Advice("Judge it against the road.", in_terminal="Leave out --against line."),
    "rescued": Advice("Drive it with the coach on, and fine-tune it on the rescues.", "coach"),
}


def remedy(model: ModelScore, own_tracks: bool = False) -> Advice:
    """With `own_tracks`, the generated ones that it drove are those that it is meant to learn."""
    if model.reason in ("clean", "conditions"):
        watch = "So it is worth trying: let it drive, and watch it."
        return Advice(f"So it is worth trying {where_to_try(model)}.", "drive", in_dashboard=watch)
    reason, advice = model.reason, REMEDIES[model.reason]
    failed = [world for world in model.everywhere if world.first.interventions]
    tracks = (
        [] if own_tracks else [world for world in model.worlds if world.track or world.scenario]
    )
    on_tracks = all(world in tracks for world in failed or model.worlds)
    if model.experiment and reason in MISLEARNT:
        return EXPERIMENT
    if reason == "often" and model.rescues > model.interventions:
        return REMEDIES["rescued"]
    if reason in ("often", "strays", "short") and failed and all(one.scenario for one in failed):
        given = counted(sum(bool(one.scenario) for one in model.worlds), "scenario")
        mend = "Record the expert there, and fine-tune on that."
        return Advice(f"It fails {len(failed):,} of {given}. {mend}", "collect")
    if reason in ("often", "strays") and on_tracks:
        return MORE_TRACKS
    if reason in _CALIBRATED and any(w.recording and w.recording.calibration for w in failed):
        advice = replace(advice, action=_CALIBRATED[reason])
    if reason == "strays" and model.file.lower().endswith(EXPORTS):
        again = "Record each such place two or three times, and train it again with those too."
        advice = replace(advice, action=again)
    if advice.step == "report" and not model.plain_first:
        return Advice(advice.action, in_terminal="--video films where.")  # as no report would
    if reason == "throttle" and not model.worlds[0].unity_car:  # its road may be unknown
        return Advice("Try it with care, and be ready to stop it.", "drive")
    if reason in ("short", "straight"):
        if on_tracks:
            advice = Advice(f"To have it judged, give it {ENOUGH_KM:g} km of road, with corners.")
        if not model.first_interventions:
            return Advice(f"Try it with care. {advice.action}", "drive")
    return advice
