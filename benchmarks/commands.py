"""Each command, and the Python API, as a user calls them."""

import subprocess
import sys
import time
import timeit
from pathlib import Path

import tyro

from benchmarks.running import COPYCAR, copycar, scratch
from copycar.commands.cli import COMMANDS
from copycar.host.console import table
from drive.log.reader import open_recordings

MISTAKES = (
    "fit nowhere",
    "fit --epochs 0",
    "drive nothing.keras",
    "score --replay nowhere",
    "audit nowhere",
    "import nothing.h5",
    "export nothing.keras",
    "sweep nowhere",
    "search nothing.keras",
    "score --scenario nothing.json",
    "signs fit nowhere",
    "signs classify nothing.jpg",
)


def main(
    recording: Path,
    /,
    signs: Path | None = None,
    tub: Path | None = None,
    photo: Path | None = None,
) -> None:
    """Ratios are to a bare Python start, or to the time that the recording took to drive.

    Args:
        recording: A lap or so.
        signs: A sign data set, to time the commands for that too.
        tub: A Donkeycar tub, likewise.
        photo: A street photo, likewise.
    """
    driven_s = sum(
        one.time_s[rows][-1] - one.time_s[rows][0]
        for one in open_recordings([recording])
        for rows in one.stretches()
    )
    python_s = min(timeit.repeat(lambda: subprocess.run([sys.executable, "-c", ""]), number=1))
    rows = _answers(python_s)
    with scratch() as folder:
        jobs = {
            "audit": ["audit", recording],
            "score, plain, cold cache": ["score", "--replay", recording, "--conditions", "plain"],
            "score, plain": ["score", "--replay", recording, "--conditions", "plain"],
            "score, five conditions": ["score", "--replay", recording],
            "score --coach": ["score", "--replay", recording, "--coach"],
            "video": ["video", recording, "--out", folder / "a.mp4"],
            "video --model": ["video", recording, "--model", "shipped", "--out", folder / "b.mp4"],
            "report": ["report", recording, "shipped", "--out", folder / "a.html"],
        }
        for name, words in jobs.items():
            seconds = copycar(*words)[1]
            rows.append([name, f"{seconds:.2f}", f"{driven_s / seconds:.0f}x real time"])
        others = {
            "score --track 5": ["score", "--track", 5],
            "collect --track 5": ["collect", folder / "laps", "--track", 5],
            "demo --fast": ["demo", "--fast"],
        }
        for name in ("m.h5", "m.tflite", "m.onnx"):
            others[f"export --out {name}"] = ["export", "shipped", "--out", folder / name]
        others["import"] = ["import", folder / "m.h5", "--out", folder / "m.keras"]
        own, scenario = folder / "own.keras", folder / "scenario.json"
        scenario.write_text('{"track": 5, "conditions": "fog:2+night"}')
        others |= {
            "fit": ["fit", recording, "--out", own],
            "fit --init": ["fit", recording, "--init", own, "--out", folder / "tuned.keras"],
            "export --hand-in": ["export", own, "--hand-in", folder / "hand-in"],
            "score --scenario": ["score", "--scenario", scenario],
            "collect --scenario": ["collect", folder / "fog", "--scenario", scenario],
            "search --km 2": ["search", own, "--km", 2, "--out", folder / "search"],
        }
        if tub:
            toy, pilot = folder / "toy.keras", folder / "pilot.tflite"
            others |= {
                "audit of a tub, cold cache": ["audit", tub],
                "fit of a tub": ["fit", tub, "--out", toy],
                "export --for donkeycar": ["export", toy, "--for", "donkeycar", "--out", pilot],
            }
        if signs:
            others["signs score, cold cache"] = others["signs score"] = ["signs", "score", signs]
            others["signs report"] = ["signs", "report", signs, "--out", folder / "b.html"]
        if photo:
            others["signs classify"] = ["signs", "classify", photo]
            others["signs find"] = ["signs", "find", photo, "--out", folder / "found"]
        rows += [[name, f"{copycar(*words)[1]:.2f}", ""] for name, words in others.items()]
        rows += _through_the_api(recording, folder, python_s)
    rows.append(["demo, until it drives", f"{_demo_start_s():.2f}", ""])
    print(table(["Command", "Seconds", ""], rows))


def _answers(python_s: float) -> list[list[str]]:
    """The slowest `--help` and the slowest error, each at the best of three tries."""
    rows = []
    for lines in ([f"{name} --help" for name in COMMANDS], MISTAKES):
        seconds, line = max(
            (min(copycar(*line.split(), check=False)[1] for _ in range(3)), line) for line in lines
        )
        rows.append([line, f"{seconds:.2f}", f"{seconds / python_s:.0f}x Python's start"])
    return rows


def _demo_start_s() -> float:
    began, pipes = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COPYCAR, "demo", "--fast"], text=True, **pipes) as demo:
        next(line for line in demo.stderr if "Connected: driving" in line)
        seconds = time.perf_counter() - began
        demo.terminate()
    return seconds


def _through_the_api(recording: Path, folder: Path, python_s: float) -> list[list[str]]:
    """Each in a new Python, with its imports but without Python's own start."""
    lines = [
        "",
        "copycar.load()",
        "copycar.audit(recording)",
        "copycar.score(replay=recording)",
        "copycar.run('shipped', {'track': 5})",
        "copycar.report(recording, 'shipped', out='api.html')",
    ]
    rows = []
    for line in lines:
        script = f"import sys, copycar; recording = sys.argv[1]; {line}"
        began = time.perf_counter()
        words = [sys.executable, "-P", "-c", script, recording.resolve()]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - began - python_s
        rows.append([line or "import copycar", f"{seconds:.2f}", ""])
    return rows


if __name__ == "__main__":
    tyro.cli(main)
