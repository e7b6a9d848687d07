"""The lines of a user's file that were written for an older Keras, each with its modern form."""

import ast
import copy
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from model.nets import keras

HOMES = (
    *("layers", "models", "optimizers", "utils", "callbacks"),
    *("regularizers", "initializers", "constraints", "activations", "losses", "applications"),
)
RENAMED = {"plot": "plot_model", "adam": "Adam", "sgd": "SGD", "rmsprop": "RMSprop"}
CONVOLUTIONS = ("Conv2D", "Convolution2D")
KEYWORDS = {  # None where the argument is gone
    "subsample": "strides",
    "border_mode": "padding",
    "init": "kernel_initializer",
    "nb_filter": "filters",
    "output_dim": "units",
    "p": "rate",
    "bias": "use_bias",
    "W_regularizer": "kernel_regularizer",
    "b_regularizer": "bias_regularizer",
    "W_constraint": "kernel_constraint",
    "b_constraint": "bias_constraint",
    "input": "inputs",
    "output": "outputs",
    "lr": "learning_rate",
    "dim_ordering": None,
    "mode": None,
}
FUNCTIONS = {"resize_images": "resize"}  # of tf.image


def outdated(tree: ast.AST) -> dict[int, str]:
    """What to write instead, by line. Empty if Keras 3 would accept every line."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    # Conv2D(64, 3, 3) is valid today too, so only its company shows that it is Keras 1's.
    keras_1 = any(word.arg in ("subsample", "border_mode") for c in calls for word in c.keywords)
    found = _rewritten(tree, lambda call: _modernise(call, keras_1))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (new := _modern_import(node)):
            found[node.lineno] = new
    return dict(sorted(found.items()))


def doubtful_strides(tree: ast.AST) -> dict[int, str]:
    """Calls such as Conv2D(64, 3, 3), whose third number was the kernel's width and is a stride."""

    def as_meant(call: ast.Call) -> None:
        if _name(call) in CONVOLUTIONS and len(call.args) == 3:
            rows, columns = map(ast.unparse, call.args[1:])
            if rows == columns != "1":
                _modernise(call, keras_1=True)

    return _rewritten(tree, as_meant)


def _rewritten(tree: ast.AST, change: Callable[[ast.Call], None]) -> dict[int, str]:
    """Each line that `change` alters, whole: pasting a call alone would drop what is around it."""
    found: dict[int, list[str]] = {}

    def visit(node: Any) -> None:
        is_code = isinstance(node, ast.expr | ast.stmt)
        on_one_line = is_code and node.lineno == node.end_lineno
        if on_one_line or isinstance(node, ast.Call):
            new = copy.deepcopy(node)
            for call in [one for one in ast.walk(new) if isinstance(one, ast.Call)]:
                change(call)
                if not on_one_line and call is new and ast.dump(new) == ast.dump(node):
                    break  # only its arguments can need it, and they have lines of their own
            if ast.dump(new) != ast.dump(node):
                found.setdefault(node.lineno, []).append(" ".join(ast.unparse(new).split()))
                return
        if not on_one_line:
            for child in ast.iter_child_nodes(node):
                visit(child)

    visit(tree)
    return {line: ", ".join(parts) for line, parts in found.items()}


def _modernise(call: ast.Call, keras_1: bool) -> None:
    name = _name(call)
    if name in FUNCTIONS and ast.unparse(call.func).endswith(f"image.{name}"):
        call.func.attr = FUNCTIONS[name]  # type: ignore[attr-defined]
    elif name == "Embedding" or not any(hasattr(getattr(keras, at), name) for at in HOMES[:3]):
        return
    given = {word.arg: word for word in call.keywords}
    if name in CONVOLUTIONS:
        if {"nb_row", "nb_col"} <= given.keys():
            rows, columns = given["nb_row"], given["nb_col"]
            rows.arg, rows.value = "kernel_size", ast.Tuple([rows.value, columns.value])
            call.keywords.remove(columns)
        sides = call.args[1:3]
        if keras_1 and len(sides) == 2 and not any(isinstance(one, ast.Tuple) for one in sides):
            call.args[1:3] = [ast.Tuple(sides)]
    for word in call.keywords[:]:
        if word.arg in KEYWORDS and (word.arg != "mode" or name == "BatchNormalization"):
            word.arg = KEYWORDS[word.arg]
            if word.arg is None:
                call.keywords.remove(word)


def _modern_import(node: ast.ImportFrom) -> str:
    module = node.module or ""
    if node.level or "keras" not in module.split(".")[:3]:
        return ""
    if all(_importable(module, alias.name) for alias in node.names):
        return ""
    return "; ".join(_imports(module, node.names))


def _imports(module: str, names: list[ast.alias]) -> Iterator[str]:
    homes = sorted(HOMES, key=lambda home: home not in module.split("."))
    moved, gone = dict[str, list[str]](), []
    for alias in names:
        name, called = RENAMED.get(alias.name, alias.name), alias.asname or alias.name
        if name == "np_utils":
            moved.setdefault("keras", []).append(f"utils as {called}")
        elif home := next((at for at in homes if _importable(f"keras.{at}", name)), None):
            spelt = name if name == called else f"{name} as {called}"
            moved.setdefault(f"keras.{home}", []).append(spelt)
        else:
            gone.append(name)
    lines = [f"from {home} import {', '.join(members)}" for home, members in moved.items()]
    if gone:
        lines[-1:] = [f"{''.join(lines[-1:])}  # Keras 3 has no {', '.join(gone)}".strip()]
    yield from lines


@functools.cache
def _importable(module: str, name: str) -> bool:
    try:
        found = importlib.import_module(module)
    except ImportError:
        return False
    return name == "*" or hasattr(found, name)


def _name(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")
