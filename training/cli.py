"""The `copycar` script. It imports only the command that was asked for."""

import _thread
import errno
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence

from model.errors import CannotSave, InputError

COMMANDS = {
    "demo": ("drive.commands.demo", "watch a model drive the built-in simulator"),
    "fit": ("training.fit", "train or fine-tune a steering model"),
    "drive": ("drive.commands.serve", "steer the Udacity simulator"),
    "score": ("drive.commands.score", "find out whether a model drives"),
    "simulate": ("drive.commands.simulate", "connect the built-in simulator to a drive server"),
    "collect": ("drive.commands.collect", "record the built-in simulator's expert"),
    "audit": ("training.audit", "say what a recording holds"),
    "report": ("training.report", "write an HTML report on a recording and models"),
    "video": ("training.video", "make a video of a recording"),
    "import": ("training.importing", "bring in an old Keras model"),
    "cache": ("training.cache", "show or clear the cache"),
    "signs fit": ("training.signs.fit", "train a traffic sign model"),
    "signs score": ("training.signs.score", "measure a sign model's accuracy"),
    "signs classify": ("training.signs.classify", "name the sign in a photo"),
    "signs sweep": ("training.signs.sweep", "compare training settings"),
    "signs report": ("training.signs.report", "write an HTML report on a sign model"),
}
RESUME = "Repeat the command with --resume to go on."


def main() -> None:
    words = sys.argv[1:]
    group = "signs" if words[:1] == ["signs"] else ""
    depth = 2 if group else 1
    name = " ".join(words[:depth])
    if name in COMMANDS:
        run(importlib.import_module(COMMANDS[name][0]).main, name, words[depth:])
    elif name == "--version":
        from importlib.metadata import version

        print("copycar", version("copycar"))
    elif name == group or name.split()[-1] in ("-h", "--help"):
        print(_usage(group))
    else:
        print(f"error: there is no command {name!r}.\n\n{_usage(group)}", file=sys.stderr)
        sys.exit(2)


def run(command: Callable[..., int | None], name: str, words: Sequence[str]) -> None:
    """Call a command with its flags and exit with its result: 2 for bad input."""
    import tyro

    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.unraisablehook = _keep_ctrl_c
    style = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)
    try:
        sys.exit(tyro.cli(command, prog=f"copycar {name}", args=words, config=style))
    except BrokenPipeError:  # as after `| head`
        os._exit(1)
    except (InputError, OSError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG)
        print(f"error: {error}{'. Is the disk full?' * full}", file=sys.stderr)
        if isinstance(error, CannotSave) and name.endswith("fit"):
            print(RESUME, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("\nStopped.", *[RESUME] * name.endswith("fit"), file=sys.stderr)
        sys.exit(130)


def _keep_ctrl_c(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser, as one in a hundred do in training."""
    if dropped.exc_type is KeyboardInterrupt:
        _thread.start_new_thread(_thread.interrupt_main, ())  # from here it would be dropped again
    else:
        sys.__unraisablehook__(dropped)


def _usage(group: str) -> str:
    lines = [f"  {name:<16}{job}" for name, (_, job) in COMMANDS.items() if name.startswith(group)]
    return "\n".join(["usage: copycar COMMAND [--help]", "", *lines])
