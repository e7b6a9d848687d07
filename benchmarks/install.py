"""Install from a wheel and from a git URL into fresh environments, and time a user's first steps.

It needs the network, and it installs what is committed. It stops at the first thing that is wrong.
"""

import os
import re
import shutil
import subprocess
import sys
import time
import venv
import zipfile
from pathlib import Path

import tyro

from benchmarks.running import SPEED_MPS, ask, connect, scratch, server
from copycar.host.console import table
from drive.car.state import Telemetry
from drive.wire.client import fragments

CHECKOUT = Path(__file__).parents[1]
# What libraries print by themselves, and a user should never see.
NOISE = re.compile(r"Traceback|Warning|WARNING|INFO:|^[IWEF]\d{4} |^\d{4}-\d\d-\d\d ", re.MULTILINE)


def timed(*words: object, cwd: Path, quiet: bool = True) -> float:
    began = time.perf_counter()
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    if done.returncode or (quiet and NOISE.search(done.stderr)):
        sys.exit(f"{words} printed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began


def first_steps(source: object, home: Path) -> dict[str, float]:
    """In a folder that holds scripts of the user's own, which must never run."""
    venv.create(home / "env", with_pip=True)
    scripts = home / "env" / ("Scripts" if os.name == "nt" else "bin")
    python, copycar = scripts / "python", scripts / "copycar"
    for name in ("model.py", "drive.py"):
        (home / name).write_text("raise SystemExit('a script of the user ran')")
    install = ["-m", "pip", "install", source]
    seconds = {"pip install": timed(python, *install, cwd=home, quiet=False)}
    fit = ["--epochs", 2, "--epoch-samples", 5000]
    steps = {
        "demo --fast": [copycar, "demo", "--fast"],
        "collect": [copycar, "collect", "--track", 1],
        "a short copycar fit": [copycar, "fit", *fit],
        "a short python -m training.fit": [python, "-m", "training.fit", *fit],
        "export": [copycar, "export", "model.keras"],
        "import copycar": [python, "-c", "import copycar; print(copycar.load('model.h5'))"],
        "report": [copycar, "report", "recordings", "model.keras"],
    }
    seconds |= {name: timed(*words, cwd=home) for name, words in steps.items()}
    frame, began = next(home.glob("recordings/*/IMG/center*")), time.perf_counter()
    with server(copycar, "drive", "model.keras", cwd=home) as (_, port):
        client = connect(port)
        ask(client, fragments(client.message(Telemetry(frame.read_bytes(), SPEED_MPS))))
        seconds["drive, to the first command"] = time.perf_counter() - began
    seconds["signs classify"] = timed(copycar, "signs", "classify", frame, cwd=home)
    seconds["signs find"] = timed(copycar, "signs", "find", frame, cwd=home)
    shutil.rmtree(home)
    return seconds


def check_complete(wheel: Path) -> None:
    """Every committed file of the four packages is in it: pages, models and py.typed too."""
    listing = ["git", "ls-files", "copycar", "training", "drive", "model"]
    committed = subprocess.check_output(listing, cwd=CHECKOUT, text=True).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        if missing := set(committed) - set(archive.namelist()):
            sys.exit(f"the wheel lacks {sorted(missing)}")


def main() -> None:
    os.environ.pop("PYTHONPATH", None)
    with scratch() as folder:
        url = f"git+{CHECKOUT.as_uri()}"
        timed(sys.executable, "-m", "pip", "wheel", "--no-deps", url, cwd=folder, quiet=False)
        home = folder / "Zoë Müller" / "mes données"
        check_complete(next(folder.glob("*.whl")))
        wheel, git = (first_steps(source, home) for source in (next(folder.glob("*.whl")), url))
    rows = [[step, f"{wheel[step]:.1f}", f"{git[step]:.1f}"] for step in wheel]
    print(table(["Seconds", "From a wheel", "From a git URL"], rows))


if __name__ == "__main__":
    tyro.cli(main)
