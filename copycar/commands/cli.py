"""The `copycar` script. It imports only the command that was asked for."""

import _thread
import contextlib
import functools
import importlib
import io
import os
import re
import sys
from collections.abc import Callable, Sequence

from copycar.host.console import listening, plain
from copycar.host.errors import CannotSave, InputError, explained
from copycar.terminal import Terminal

COMMANDS = {  # each one's module and function, and its job
    "demo": ("serving.demo", "watch a model drive the built-in simulator"),
    "fit": ("fit.main", "train or fine-tune a steering model"),
    "drive": ("serving.drive", "steer the Udacity simulator"),
    "score": ("score.main", "find out whether a model drives"),
    "search": ("search.main", "hunt for the roads and weather that break a model"),
    "simulate": ("simulating.simulate", "connect the built-in simulator to a drive server"),
    "collect": ("simulating.collect", "record the built-in simulator's expert"),
    "audit": ("recordings.audit", "say what a recording holds"),
    "report": ("reporting.report", "write an HTML report on a recording and models"),
    "sweep": ("sweep.main", "measure what each ingredient of training is worth"),
    "video": ("reporting.video", "make a video of a recording"),
    "import": ("models.import_model", "bring in an old Keras model"),
    "export": ("models.export", "write a model as .h5, .tflite or .onnx, or a hand-in"),
    "fit-road": ("fit_road.main", "train the road network that ships with copycar"),
    "cache": ("cache.main", "show or clear the cache"),
    "signs fit": ("signs.fit", "train a traffic sign model"),
    "signs fit-finder": ("signs.fit_finder", "train the network that finds signs"),
    "signs score": ("signs.score", "measure a sign model's accuracy"),
    "signs classify": ("signs.classify", "name the sign in a photo"),
    "signs find": ("signs.find", "find and name the signs in photos and video"),
    "signs sweep": ("signs.sweep", "compare training settings"),
    "signs report": ("signs.report", "write an HTML report on a sign model"),
}
RESUME = "Repeat the command with --resume to go on."

Command = Callable[..., int | None]


def main(*first_words: str) -> None:
    words = [*first_words, *sys.argv[1:]]
    group = "signs" if words[:1] == ["signs"] else ""
    depth = 2 if group else 1
    name = " ".join(words[:depth])
    if name in COMMANDS:
        run(named(name), name, words[depth:])
    elif name == "--version":
        from importlib.metadata import version

        print("copycar", version("copycar"))
    elif name == group or name.split()[-1] in ("-h", "--help"):
        print(_usage(group))
    else:
        print(f"error: there is no command {name!r}.\n\n{_usage(group)}", file=sys.stderr)
        sys.exit(2)


def named(name: str) -> Command:
    module, function = COMMANDS[name][0].split(".")
    return getattr(importlib.import_module(f"copycar.commands.{module}"), function)


def run(command: Command, name: str, words: Sequence[str]) -> None:
    """Call a command with its flags and exit with its result: 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.unraisablehook = _keep_ctrl_c
    terminal, resumes = Terminal(), "fit" in name or name == "search"
    try:
        with listening(terminal), explained():
            sys.exit(_with_flags(command, name, words)())
    except BrokenPipeError:  # as after `| head`
        os._exit(1)
    except InputError as error:
        terminal.note(f"error: {error}")
        if isinstance(error, CannotSave) and resumes:
            terminal.note(RESUME)
        sys.exit(2)
    except KeyboardInterrupt:
        terminal.note(f"\nStopped. {RESUME}" if resumes else "\nStopped.")
        sys.exit(130)


def _with_flags(command: Command, name: str, words: Sequence[str]) -> Command:
    """The command, ready to call. tyro repeats a bad word as it came, so its errors are held."""
    import tyro

    @functools.wraps(command)
    def bind(*arguments: object, **options: object) -> Command:
        return functools.partial(command, *arguments, **options)

    style = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)
    errors = io.StringIO()
    try:
        with contextlib.redirect_stderr(errors):
            return tyro.cli(bind, prog=f"copycar {name}", args=words, config=style)
    finally:
        print(plain(re.sub(r"\x1b\[[\d;]*m", "", errors.getvalue())), end="", file=sys.stderr)


def _keep_ctrl_c(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser, as one in a hundred do in training."""
    if dropped.exc_type is KeyboardInterrupt:
        _thread.start_new_thread(_thread.interrupt_main, ())  # from here it would be dropped again
    else:
        sys.__unraisablehook__(dropped)


def _usage(group: str) -> str:
    lines = [f"  {name:<18}{job}" for name, (_, job) in COMMANDS.items() if name.startswith(group)]
    return "\n".join(["usage: copycar COMMAND [--help]", "", *lines])
