"""The lines of a user's file that were written for an older Keras, each with its modern form."""

import ast
import copy
import functools
import importlib
from collections.abc import Iterator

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
    found = {call.lineno: new for call in calls if (new := _modern_call(call, keras_1))}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (new := _modern_import(node)):
            found[node.lineno] = new
    return dict(sorted(found.items()))


def doubtful_strides(tree: ast.AST) -> dict[int, str]:
    """Calls such as Conv2D(64, 3, 3), whose third number was the kernel's width and is a stride."""
    return {
        node.lineno: _modern_call(node, keras_1=True)
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and _name(node) in CONVOLUTIONS and len(node.args) == 3
        if ast.dump(node.args[1]) == ast.dump(node.args[2]) and ast.unparse(node.args[2]) != "1"
        if not isinstance(node.args[1], ast.Tuple)
    }


def _modern_call(old: ast.Call, keras_1: bool) -> str:
    call, name = copy.deepcopy(old), _name(old)
    if name in FUNCTIONS and ast.unparse(call.func).endswith(f"image.{name}"):
        call.func.attr = FUNCTIONS[name]  # type: ignore[attr-defined]
    elif name == "Embedding" or not any(hasattr(getattr(keras, at), name) for at in HOMES[:3]):
        return ""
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
    return "" if ast.dump(call) == ast.dump(old) else ast.unparse(call)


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
