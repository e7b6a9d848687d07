"""A user's network, as a function or as FILE[:NAME], which is run as Python would import it."""

import ast
import contextlib
import functools
import importlib.util
import io
import os
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from copycar.host.console import note
from copycar.host.errors import InputError
from copycar.import_isolation import vacated

USUAL_NAME = "network"
MODULE = "copycar_network"  # not its own name, which may be `model`, or `keras`
_loading: list[Path] = []


class _ReachedFit(BaseException):
    """Not an Exception, which the file might catch."""


def stop_if_loading() -> None:
    """A script that ends in `copycar.fit` is a network file too, and must not train twice."""
    if _loading:
        raise _ReachedFit


def resolved(network: Any, seed: int = 0) -> Callable[..., Any]:
    """A Keras model, or a function that can import the files beside its own."""
    folder = None
    if isinstance(network, str | os.PathLike):
        path, name = _parts(os.fspath(network))
        network, folder = _member(path, name, seed), path.resolve().parent
    if not callable(network):
        raise InputError(f"the network must be a function or a Keras model, not {network!r}.")
    if hasattr(network, "weights") and not isinstance(network, type):  # a Keras model already
        return network

    counts: dict[str, dict[str, int]] = {}

    @functools.wraps(network, updated=())
    def call(*arguments: Any) -> Any:
        again = bool(counts)  # what it prints, such as its summary, has been seen
        with _as_their_script(folder, again), _named_as_at_first(counts):
            return network(*arguments)

    return call


def for_each_seed(network: Any) -> Callable[[int], Callable[..., Any]]:
    """As `resolved`. A file is run again only if it builds its model as it runs."""
    first = resolved(network)
    if not hasattr(first, "weights"):
        return lambda seed: first
    return functools.cache(lambda seed: resolved(network, seed) if seed else first)


def file_of(network: Any) -> Path | None:
    return _parts(os.fspath(network))[0] if isinstance(network, str | os.PathLike) else None


def with_imports(script: Path) -> list[Path]:
    """The script, and then the files in its folder that it needs. None of them is run."""
    found = [script]
    for file in found:  # it grows
        for place in _imported(file, script.parent):
            for one in (place.with_name(f"{place.name}.py"), place / "__init__.py"):
                if one.is_file() and one not in found:
                    found.append(one)
    return found


def checksum(script: Path | None) -> int:
    """Of the code in those files. Comments, docstrings and layout do not count."""
    files = with_imports(script) if script else []
    return zlib.crc32(ascii([ast.unparse(_code(file)) for file in files]).encode()) if files else 0


def _imported(file: Path, top: Path) -> Iterator[Path]:
    """Where each module that it names would lie, and each package above that."""
    for node in ast.walk(_code(file)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            dots, above = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for one in node.names:
                place = file.parents[dots - 1] if 0 < dots <= len(file.parents) else top
                for name in filter(str.isidentifier, f"{above}.{one.name}".split(".")):
                    if (place := place / name).is_relative_to(top):
                        yield place


def _code(file: Path) -> ast.AST:
    try:
        return _WithoutDocstrings().visit(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError):  # it is not Python 3, so nothing has run it
        return ast.Constant(file.read_bytes())


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def _parts(typed: str) -> tuple[Path, str]:
    file, colon, name = typed.rpartition(":")
    if not (colon and name.isidentifier()):  # as in C:\nets\mine.py
        file, name = typed, USUAL_NAME
    path = Path(file).expanduser()
    if path.suffix.lower() != ".py":
        raise InputError(
            f"--network takes a Python file, as in model.py or model.py:NAME, and not {path}. "
            "To go on training a saved model, use --init."
        )
    if not path.is_file():
        raise InputError(f"there is no file {path}.")
    return path, name


def _member(path: Path, name: str, seed: int) -> Any:
    # Before the file imports Keras, so that TensorFlow is quiet.
    from model.nets import keras
    from training.steering.advice import is_network, stride_warning

    keras.utils.set_random_seed(seed)  # the file may build its model as it runs
    members = _run(path)
    if name in members:
        if doubt := stride_warning(path):
            note(f"warning: {doubt}")
        return members[name]
    others = [f"{path}:{other}" for other, one in members.items() if is_network(one, MODULE)]
    if others:
        raise InputError(f"{path} defines no `{name}`. Name yours, as in {' or '.join(others)}.")
    raise InputError(
        f"{path} defines no `{name}`. Put the layers into `def {name}():`, outside any "
        "`if __name__` block, and return the Keras model."
    )


def _run(path: Path) -> dict[str, Any]:
    from training.steering.advice import explained

    spec = importlib.util.spec_from_file_location(MODULE, path)
    assert spec is not None  # it ends in .py
    module = sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    _loading.append(path)
    try:
        # From the source, as Python's cache would miss an edit made within the same second.
        with _as_their_script(path.resolve().parent), contextlib.suppress(_ReachedFit):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be imported: {explained(error)}") from error
    finally:
        _loading.pop()
    return vars(module)


@contextlib.contextmanager
def _named_as_at_first(counts: dict[str, dict[str, int]]) -> Iterator[None]:
    """Training builds a network several times, and `conv2d` would end up as `conv2d_15`."""
    from keras.src.backend.common.global_state import get_global_attribute

    now = get_global_attribute("object_name_uids", defaultdict(int), set_to_default=True)
    latest, first = dict(now), counts.setdefault("first", dict(now))
    now.clear()
    now.update(first)
    try:
        yield
    finally:
        now.update({name: max(count, now.get(name, 0)) for name, count in latest.items()})


@contextlib.contextmanager
def _as_their_script(folder: Path | None, silent: bool = False) -> Iterator[None]:
    """It finds its neighbours, and what it prints is not mistaken for our result."""
    before = sys.path[:]
    with vacated(), contextlib.ExitStack() as stack:
        if folder:
            sys.path.insert(0, str(folder))
            stack.callback(sys.path.__setitem__, slice(None), before)
            stack.enter_context(contextlib.redirect_stdout(io.StringIO() if silent else sys.stderr))
        yield
