"""The errors that reach users as a message instead of a traceback."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

VISUAL_CPP = "https://aka.ms/vs/17/release/vc_redist.x64.exe"
LONGEST_WINDOWS_PATH = 247  # of a folder, unless long paths are enabled. A file has 12 more.


class InputError(Exception):
    """Something the user gave cannot be used. The text names the cause and the remedy."""


class CannotSave(InputError):
    """A file could not be written. Whatever was at its path is still there."""


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def remedy(error: OSError) -> str:
    """Windows calls a file that is held forbidden, and one with too long a path absent."""
    if is_disk_full(error):
        return "Is the disk full?"
    if sys.platform != "win32":
        return ""
    if isinstance(error, PermissionError):
        return "Is it open in another program?"
    if len(os.path.abspath(str(error.filename))) > LONGEST_WINDOWS_PATH:
        return "Its path may be too long for Windows. Use a folder nearer the top of the drive."
    return ""


def in_words(error: Exception) -> str:
    """Its text, but an OSError's as a cause and a remedy."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if isinstance(error, FileNotFoundError) and not remedy(error):
        return f"{error.filename or 'a file'} is not there. Was it moved or deleted?"
    cause = f"cannot use {error.filename} ({error.strerror})" if error.filename else error.strerror
    return f"{cause}. {remedy(error)}".strip()


@contextmanager
def explained() -> Iterator[None]:
    """Raise what is this computer's fault, and no bug of ours, as an `InputError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(in_words(error)) from error
    except MemoryError as error:
        raise InputError("there is not enough memory. Close other programs.") from error
    except ImportError as error:
        if not (lines := [line for line in str(error).splitlines() if "DLL" in line]):
            raise
        raise InputError(
            f"Windows cannot load a library that copycar needs ({lines[0].strip()}). Install "
            f"Microsoft's current Visual C++ runtime from {VISUAL_CPP}, and try again."
        ) from error
