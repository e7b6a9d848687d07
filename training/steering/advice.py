"""Why a user's network failed: the error, their line, and what to do about it."""

import ast
import inspect
import re
import traceback
from pathlib import Path
from traceback import FrameSummary
from typing import Any

from model.nets import keras
from training.steering.outdated import doubtful_strides, outdated

HOME = Path(__file__).parents[2]
OURS = [HOME / name for name in ("copycar", "training", "drive", "model")]
PACKAGES = {  # that students' files use, by the name that they import
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    **{name: name for name in ("pandas", "scipy", "tqdm", "seaborn", "imageio")},
}
TOO_SMALL = re.compile(r"(?i)negative dimension|would be (zero or )?negative|`cropping`")
IMAGE_NAMES = re.compile(r"(?i)x\d?|.*(image|img|frame|tensor|inp|input)s?")
MOST_LINES = 40


def explained(error: BaseException, network: Any = None) -> str:
    """`network` is the function that was handed the image, if one was."""
    # Keras answers any error within a Lambda or a layer's `call` with one about shapes.
    while "automatically infer" in str(error) and error.__context__:
        error = error.__context__
    steps = _their_steps(error)
    if isinstance(error, SyntaxError) and error.filename:
        steps = [FrameSummary(error.filename, error.lineno, "", line=(error.text or "").strip())]
    said = re.sub(r"\x1b\[\d+m", "", getattr(error, "msg", None) or str(error))
    said = " ".join([line.strip() for line in said.splitlines() if line.strip()][:3])[:400]
    lines = [f"{type(error).__name__}: {said}"]
    lines += [f"  {Path(at.filename).name} line {at.lineno}: {at.line}" for at in steps[-1:]]
    return "\n".join([*lines, *_remedies(error, steps, network)])


def stride_warning(file: str | Path) -> str:
    """For a file that builds, perhaps as another network than its author meant."""
    why = "A convolution's third number is its stride. If it is the kernel's width, as in Keras 1"
    return _listed(f"{why}, write in {Path(file).name}:", doubtful_strides(_tree(file)))


def is_network(member: Any, module: str) -> bool:
    """Whether a member of a user's `module` looks like what they would want to train."""
    if isinstance(member, keras.Model):
        return True
    if getattr(member, "__module__", None) != module:
        return False
    if inspect.isfunction(member):
        return bool({"Dense", "Sequential", "Model"} & set(member.__code__.co_names))
    return inspect.isclass(member) and issubclass(member, keras.Model)


def _remedies(error: BaseException, steps: list[FrameSummary], network: Any) -> list[str]:
    if isinstance(error, SyntaxError):
        return []
    files = list(dict.fromkeys(step.filename for step in steps))
    old = {file: outdated(_tree(file)) for file in files}
    modern = [
        _listed(f"{Path(file).name} is written for an older Keras. Change these lines:", lines)
        for file, lines in old.items()
        if lines
    ]
    if steps and _statement_lines(steps[-1]) & old[steps[-1].filename].keys():
        return modern
    return [*filter(None, [_remedy(error, steps, network)]), *modern]


def _remedy(error: BaseException, steps: list[FrameSummary], network: Any) -> str:
    if isinstance(error, ImportError) and error.name:  # without one, a library asks for an extra
        return _for_import(error, (steps[-1].line or "") if steps else "")
    if TOO_SMALL.search(str(error)):
        larger = "Give it a larger input, or fewer strides."
        if network is not None:
            larger = "If it needs a larger image, set the size, as in --size 66 200."
        strides = stride_warning(steps[-1].filename) if steps else ""
        return f"The image is too small for these layers. {larger}\n{strides}".strip()
    if "KerasTensor cannot be used as input to a TensorFlow function" in str(error):
        return "Use keras.ops there, or put the call into a keras.layers.Lambda."
    if wanted := _not_an_image(network):
        name = getattr(network, "__name__", "your function")
        return (
            f"{name} takes `{wanted}`, and a function with arguments is handed the image. If it "
            f"makes a model from settings, add `def network(): return {name}(...)` with your "
            "values, and train that."
        )
    if steps and steps[0].name == "<module>":
        return (
            f"Line {steps[0].lineno} runs when the file is imported. Put whatever is not the "
            'network under `if __name__ == "__main__":`.'
        )
    return ""


def _for_import(error: ImportError, line: str) -> str:
    top, unused = (error.name or "").partition(".")[0], "if the network does not need it"
    if "scipy.misc" in line:
        return f"SciPy's image functions are gone. Use OpenCV's, or delete the import {unused}."
    if not isinstance(error, ModuleNotFoundError) or error.name != top:
        return f"The installed version has no such name. Delete the import {unused}."
    if top in PACKAGES:
        return f"Run `python -m pip install {PACKAGES[top]}`, or delete the import {unused}."
    return (
        f"If {top}.py is yours, put it beside this file. Otherwise install its package, or delete "
        f"the import {unused}."
    )


def _not_an_image(network: Any) -> str:
    """The arguments that a function needs, unless they are one image."""
    if not (inspect.isroutine(network) or inspect.isclass(network)):
        return ""
    needed = [
        one.name
        for one in inspect.signature(network).parameters.values()
        if one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]
    return "" if len(needed) == 1 and IMAGE_NAMES.fullmatch(needed[0]) else ", ".join(needed)


def _their_steps(error: BaseException) -> list[FrameSummary]:
    libraries = ("site-packages", "dist-packages", "<frozen", "contextlib")
    return [
        step
        for step in traceback.extract_tb(error.__traceback__)
        if not any(word in step.filename for word in libraries)
        and not any(map(Path(step.filename).is_relative_to, OURS))
    ]


def _statement_lines(step: FrameSummary) -> set[int]:
    return set(range(step.lineno or 0, (step.end_lineno or step.lineno or 0) + 1))


def _tree(file: str | Path) -> ast.AST:
    try:
        return ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):  # as for a notebook's cell
        return ast.Module([], [])


def _listed(title: str, lines: dict[int, str]) -> str:
    shown = [f"  line {number}: {text}" for number, text in sorted(lines.items())[:MOST_LINES]]
    return "\n".join([title, *shown]) if shown else ""
