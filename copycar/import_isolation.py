"""Leave the names `model`, `drive` and `training` to the user's own files.

Students call their scripts model.py and drive.py, and those train or delete on import. So we never
put our packages of those names into `sys.modules`. While a call is at work, the import statements
in our own files are answered from here, and everyone else's, in any thread, by Python as usual.
Submodules such as `model.frames` are in `sys.modules`, unless the user has one of the same name.
"""

import builtins
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

NAMES = ("model", "drive", "training")
HOME = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

_ours: dict[str, ModuleType] = {}
_loading: dict[str, threading.RLock] = {}  # one for each module
_hook: "functools.partial[ModuleType]"
_depth = 0  # calls in progress, in all threads
_lock = threading.Lock()


@contextmanager
def ours() -> Iterator[None]:
    """Around everything that may import one of our modules."""
    global _depth, _hook
    with _lock:
        if not _depth:
            _hook = functools.partial(_import, builtins.__import__)
            builtins.__import__ = _hook
        _depth += 1
    try:
        yield
    finally:
        with _lock:
            _depth -= 1
            if not _depth and _hook is builtins.__import__:  # or another hook now calls ours
                builtins.__import__ = _hook.args[0]


@contextmanager
def vacated() -> Iterator[None]:
    """Free a name that Python itself gave to our package, as `python -m training.fit` does."""
    taken = {name: sys.modules.pop(name) for name in NAMES if _is_ours(sys.modules.get(name))}
    try:
        yield
    finally:
        sys.modules.update(taken)


def _import(
    usual: Callable[..., ModuleType],
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    top = name.partition(".")[0]
    if level or top not in NAMES or not (globals and _is_our_spec(globals.get("__spec__"))):
        return usual(name, globals, locals, fromlist, level)
    module = _module(name)
    for member in fromlist or ():
        if hasattr(module, "__path__") and not hasattr(module, member):
            _module(f"{name}.{member}")
    return module if fromlist else _module(top)


def _module(name: str) -> ModuleType:
    package, _, last = name.rpartition(".")
    parent = _module(package) if package else None
    with _loading.setdefault(name, threading.RLock()):
        if _is_ours(loaded := sys.modules.get(name)):
            _ours[name] = loaded  # type: ignore[assignment]
        elif name not in _ours:
            _load(name, parent)
    if parent:
        setattr(parent, last, _ours[name])
    return _ours[name]


def _load(name: str, parent: ModuleType | None) -> None:
    spec = PathFinder.find_spec(name, parent.__path__ if parent else [HOME])
    if not (spec and spec.loader):
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    module = _ours[name] = module_from_spec(spec)
    if not parent:
        return  # its __init__ holds no code
    sys.modules.setdefault(name, module)  # dataclasses and Numba look for it there
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del _ours[name]
        raise
    finally:
        if sys.modules.get(name) is module and (name not in _ours or _user_has(name)):
            del sys.modules[name]


def _user_has(name: str) -> bool:
    """Whether a package of theirs has a module where this one, or its package, would be."""
    top, child = name.split(".")[:2]
    spec = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
    folders = spec and not _is_our_spec(spec) and spec.submodule_search_locations
    return bool(folders and PathFinder.find_spec(child, list(folders)))


def _is_ours(module: ModuleType | None) -> bool:
    return _is_our_spec(getattr(module, "__spec__", None))


def _is_our_spec(spec: ModuleSpec | None) -> bool:
    return bool(spec and spec.origin and _is_in_our_package(spec.origin, spec.name))


@functools.cache
def _is_in_our_package(file: str, module: str) -> bool:
    top = module.partition(".")[0]
    within = os.path.realpath(file).startswith(os.path.join(HOME, top, ""))
    return within and top in (*NAMES, "copycar")
