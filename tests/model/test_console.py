"""What libraries print is hidden, in a pipe and in Windows's console."""

import subprocess
import sys

import pytest

from tests.processes import WINDOWS, start

NOISY = """
import os, sys
from copycar.host.console import native_stderr_hidden
with native_stderr_hidden():
    os.write(2, b"C++ ")
    print("Python ", end="", file=sys.stderr, flush=True)
print("ours", end="", file=sys.stderr, flush=True)
"""
INTO_THE_CONSOLE = """
import ctypes, msvcrt, os, sys
os.dup2(os.open("CONOUT$", os.O_RDWR), 2)
sys.stderr = open(2, "w")
exec(sys.argv[1])
screen, handle = ctypes.create_unicode_buffer(40), ctypes.c_void_p(msvcrt.get_osfhandle(2))
count = ctypes.byref(ctypes.c_ulong())
ctypes.windll.kernel32.ReadConsoleOutputCharacterW(handle, screen, 39, 0, count)
print(screen.value.strip(), end="")
"""


def test_in_a_pipe():
    assert subprocess.run([sys.executable, "-c", NOISY], capture_output=True).stderr == b"ours"


@pytest.mark.skipif(not WINDOWS, reason="elsewhere a terminal is written to as a pipe is")
def test_in_a_console():
    assert start(sys.executable, "-c", INTO_THE_CONSOLE, NOISY).communicate()[0] == "ours"
