"""Somebody else's ONNX model, with its author's steps joined on before and after it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from copycar.host.errors import InputError
from copycar.host.files import Output
from model import runtime, weights
from model.engines import CARD_KEY, Onnx, onnx_library
from model.exchange.formats import ONNX_OPSET, to_onnx
from model.importing.convert import card_of
from model.importing.ends import Pick, Script, choose, misfit
from model.litert import Graph
from model.nets import export, keras
from model.nets.preprocessing import apply_steps, layers
from model.steps import parse_steps

THEIRS = "imported/"  # starts each of the old file's names, so that none is one of ours


def wrap(engine: Onnx, old: Path, out: Output, script: Script) -> None:
    """Write it, if it gives what the original does when the same steps are taken around it."""
    if script.explained:
        raise InputError(f"{old} holds no code, so leave out --layer.")
    script.check_speed(engine.takes_speed, old)
    theirs = runtime.card_in(engine.card_json, old)
    shape = theirs.rig.camera.shape
    frame, samples = keras.Input(shape), runtime.made_up_images(shape)
    image = layers.Identity()(apply_steps(frame, parse_steps(script.preprocess), eight_bit=True))
    given = tuple(image.shape[1:])
    if any(size not in (None, g) for size, g in zip(engine.declared_shape, given, strict=True)):
        raise misfit(engine.input_shape, given, old, script)
    front = keras.Model(frame, image)
    scale, offset = script.speed_line()
    pairs = zip(front(samples.astype("f4")).numpy(), runtime.made_up_speeds(samples), strict=True)
    try:
        each = [engine.every_output(one, mph * scale + offset) for one, mph in pairs]
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise InputError(f"{old} fails on an image of {given}: {error}") from error
    answers = [np.array(rows) for rows in zip(*each, strict=True)]
    choice = choose([[name] for name in engine.output_names], answers, script, old)
    rows = answers[choice.output]
    if choice.place is None:
        expected = np.linspace(-1, 1, choice.size)[rows.argmax(axis=1)]
    else:
        expected = rows[:, choice.place]
    count = theirs.parameters or weights.count_in_onnx(old)
    card = card_of(old, script, choice, replace(theirs, parameters=count))
    with out.saving() as draft:
        steps = to_onnx(Graph(export.to_litert(front)).for_others(card, "prepared"), draft)
        whole = _joined(steps, old, engine, script, choice)
        onnx_library("onnx").helper.set_model_props(whole, {CARD_KEY: card.to_json()})
        draft.write_bytes(whole.SerializeToString())
        runtime.check_same(Onnx(draft), script.gain * expected[:, None], samples)


def _joined(steps: Any, old: Path, engine: Onnx, script: Script, choice: Pick) -> Any:
    onnx = onnx_library("onnx")
    theirs = onnx.compose.add_prefix(onnx.load(old), THEIRS, rename_functions=False)
    types = {one.name: one.type.tensor_type.elem_type for one in theirs.graph.input}
    before, after = _glue(steps.graph.output[0].name, types, engine, script, choice)
    opset = max(ONNX_OPSET, _opset(theirs))
    try:
        steps, theirs = (
            one if _opset(one) == opset else onnx.version_converter.convert_version(one, opset)
            for one in (steps, theirs)
        )
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise InputError(
            f"{old} has an opset that cannot be joined to. Export it again with opset_version="
            f"{ONNX_OPSET}."
        ) from error
    graph = theirs.graph
    nodes = [*steps.graph.node, *before.node, *graph.node, *after.node]
    for part in (graph.node, graph.input, graph.output, graph.value_info):
        del part[:]
    graph.node.extend(nodes)
    graph.initializer.extend(steps.graph.initializer)
    graph.input.extend([*steps.graph.input, *before.input])
    graph.output.extend(after.output)
    theirs.ir_version = max(theirs.ir_version, steps.ir_version)
    return theirs


def _opset(model: Any) -> int:
    return max((one.version for one in model.opset_import if not one.domain), default=ONNX_OPSET)


def _glue(
    image: str, types: dict[str, int], engine: Onnx, script: Script, choice: Pick
) -> tuple[Any, Any]:
    """The graphs that feed the old inputs, and that turn an old output into the steering."""
    order = "0, 3, 1, 2" if engine.channels_first else "0, 1, 2, 3"
    names = {"image": image, "to_image": THEIRS + engine.image_input.name}
    names["answer"] = THEIRS + engine.output_names[choice.output]
    speed = ""
    before = f"""laid_out = Transpose <perm = [{order}]> (image)
        to_image = Cast <to = {types[names["to_image"]]}> (laid_out)"""
    if engine.speed_input:
        names["to_speed"], speed = THEIRS + engine.speed_input.name, "float[1, 1] speed_mph"
        rank = len(engine.speed_input.shape)
        before += f"""{_line("speed_mph", *script.speed_line(), "speed")}
            ones = Constant <value = int64[{rank}] {{{", ".join("1" * rank)}}}> ()
            shaped = Reshape (speed, ones)
            to_speed = Cast <to = {types[names["to_speed"]]}> (shaped)"""
    scale, offset = script.gain, 0.0
    pick = f"""place = Constant <value = int64[1] {{{choice.place}}}> ()
        picked = Gather <axis = 1> (row, place)"""
    if choice.place is None:
        scale, offset = 2 * scale / (choice.size - 1), -scale
        pick = "bin = ArgMax <axis = 1> (row) picked = Cast <to = 1> (bin)"
    after = f"""numbers = Cast <to = 1> (answer) row = Flatten <axis = 0> (numbers) {pick}
        {_line("picked", scale, offset, "steering")}"""
    texts = f"g ({speed}) => () {{{before}}}", f"g () => (float[1, 1] steering) {{{after}}}"
    first, last = map(onnx_library("onnx").parser.parse_graph, texts)
    for node in (*first.node, *last.node):  # a stranger's names are never parsed
        for ends in (node.input, node.output):
            ends[:] = [names.get(name, name) for name in ends]
    return first, last


def _line(x: str, scale: float, offset: float, y: str) -> str:
    return f""" {y}_scale = Constant <value_float = {scale:e}> ()
        {y}_offset = Constant <value_float = {offset:e}> ()
        {y}_scaled = Mul ({x}, {y}_scale)
        {y} = Add ({y}_scaled, {y}_offset) """
