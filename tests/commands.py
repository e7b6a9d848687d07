"""Run copycar as a user does."""

import subprocess
import sys

COPYCAR = [sys.executable, "-P", "-c", "from training.cli import main; main()"]


def copycar(*words, cwd=None, timeout=240):
    return subprocess.run(
        [*COPYCAR, *map(str, words)], capture_output=True, text=True, cwd=cwd, timeout=timeout
    )
