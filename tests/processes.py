"""Start, interrupt and kill programs in the same way on every system."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys

import psutil

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
# Windows sends Ctrl-C to a whole console, and only from a program that is attached to it.
PRESS = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def heed_ctrl_c():
    """A background job is started with it ignored, and passes that on to all that it starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if WINDOWS:
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)


def start(*words, **options):
    """As in a terminal of its own, but with its output in pipes."""
    apart = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {"process_group": 0}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, words)), **apart | pipes | options)


def press_ctrl_c(process):
    """In the terminal of one that was `start`ed, so that its children get it too."""
    if WINDOWS:
        subprocess.run([sys.executable, "-S", "-c", PRESS, str(process.pid)], check=True)
    else:
        os.killpg(process.pid, signal.SIGINT)


def kill(process):
    """Returns once it has gone, and has let go of its files and ports."""
    with contextlib.suppress(psutil.NoSuchProcess):
        if process.poll() is None:
            python_of(process).kill()  # a launcher ends after it
    process.wait()


def python_of(process):
    """In a virtual environment, Windows starts a launcher, and that starts Python."""
    started = psutil.Process(process.pid)
    if WINDOWS and sys.prefix != sys.base_prefix:
        return next(iter(children_of(started)), started)
    return started


def children_of(process=None):
    """Without the conhost.exe that Windows adds for a console."""
    children = []
    for child in (process or psutil.Process()).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if not (WINDOWS and "conhost" in child.cmdline()[0]):
                children.append(child)
    return children
