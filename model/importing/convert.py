"""Somebody else's steering model as one of ours."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from copycar.host.errors import InputError
from copycar.host.files import Output
from model import donkeycar, keras_config
from model.card import DONKEYCAR, Card
from model.engines import image_and_speed
from model.importing import rebuild
from model.importing.archive import Archive
from model.importing.ends import Pick, Script, choose, misfit
from model.nets import export, keras
from model.nets.preprocessing import Tensor, apply_steps, exportable, fixed_dense, layers, ops
from model.runtime import card_in, check_same, made_up_images
from model.steps import parse_steps

_MISDESCRIBED = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError


def convert(archive: Archive, old: Path, out: Output, script: Script) -> None:
    known = card_in(archive.card_json, old)
    if script == Script() and (pilot := _donkeycars(archive)):
        known, script = pilot
    shape = known.rig.camera.shape
    inputs, samples = [keras.Input(shape, name="frame")], made_up_images(shape)
    image = apply_steps(inputs[0], parse_steps(script.preprocess), eight_bit=True)
    try:
        own_code = script.explained or any(keras_config.with_own_code(archive.config))
        model = _plain_keras(old) if archive.zipped and not own_code else None
        shapes = [one.shape for one in model.inputs] if model else rebuild.inputs(archive.config)
        image_at, speed_at = image_and_speed(shapes, old)
        script.check_speed(speed_at is not None, old)
        given = [_fitted(image, tuple(shapes[image_at][1:]), old, script)]
        if speed_at is not None:
            inputs.append(keras.Input((1,), name="speed_mph"))
            speed = layers.Rescaling(*script.speed_line())(inputs[1])
            given.insert(speed_at, layers.Reshape(shapes[speed_at][1:])(speed))
        if model:
            results = keras.tree.flatten(model(export.one_or_all(given)))
            outputs = dict(zip(model.output_names, results, strict=True))
        else:
            outputs = rebuild.Rebuilder(archive, script.explained)(export.one_or_all(given))
        rows = [layers.Flatten()(one) for one in outputs.values()]
        answers = [export.in_keras(_model(inputs, row), samples) for row in rows]
    except rebuild.CannotRebuild as error:
        raise InputError(f"cannot rebuild {old}: {error}") from error
    except _MISDESCRIBED as error:
        cause = f"{type(error).__name__}: {str(error).strip()[:300]}"
        raise InputError(f"cannot rebuild {old} from stock Keras layers ({cause}).") from error
    if original := archive.original:
        images = keras.Model(inputs[0], layers.Identity()(image))(samples.astype("f4")).numpy()
        scale, offset = script.speed_line()
        check_same(lambda one, mph: original(one, mph * scale + offset), answers[-1], images)
    choice = choose([archive.names_of(name) for name in outputs], answers, script, old)
    steering = _steering(rows[choice.output], choice)
    steering = steering if script.gain == 1 else layers.Rescaling(script.gain)(steering)
    card = card_of(old, script, choice, known)
    export.save(_model(inputs, steering), card, out, samples)


def card_of(old: Path, script: Script, choice: Pick, known: Card) -> Card:
    """An export of ours says what it learnt from, and which rig it is for."""
    settings = script.settings(choice)
    settings |= {key: value for key, value in known.settings.items() if key == "tracks"}
    card = Card("steering", "imported", known.data, settings, parent=old.name, start=known.start)
    recipe = DONKEYCAR if known.recipe == DONKEYCAR else card.recipe
    card = replace(card, recipe=recipe, driving=known.driving)
    return replace(card, parameters=known.parameters, rig=known.rig)


def _donkeycars(archive: Archive) -> tuple[Card, Script] | None:
    """A linear or a categorical pilot is known by its layers' names, and needs no flags."""
    try:
        configs = [layer["config"] for layer in archive.config["config"]["layers"]]
        units = {config["name"]: config.get("units") for config in configs}
        (shape,) = rebuild.inputs(archive.config)
    except (rebuild.CannotRebuild, *_MISDESCRIBED):
        return None
    bins = donkeycar.STEERING_BINS, donkeycar.THROTTLE_BINS
    for names, sizes in ((donkeycar.LINEAR, (1, 1)), (donkeycar.CATEGORICAL, bins)):
        if tuple(map(units.get, names)) == sizes and (card := donkeycar.card_for(shape)):
            return card, Script("divide=255", steering_output=names[0])
    return None


def _model(inputs: Sequence[Tensor], output: Tensor) -> keras.Model:
    if inputs[1:]:  # Keras refuses an input that the output does not depend on
        output = layers.Add()([output, layers.Rescaling(0.0)(inputs[1])])
    return keras.Model(export.one_or_all(inputs), output, name="steering")


def _plain_keras(old: Path) -> keras.Model:
    model = export.opened(old)
    if not getattr(model, "inputs", None):
        raise InputError(f"{old} must be a Sequential or Functional model.")
    graph = keras.Model(export.one_or_all(model.inputs), model.outputs)
    if any(isinstance(layer, layers.Resizing) for layer in graph.layers):
        graph = keras.models.clone_model(
            graph, clone_function=lambda layer: layer, call_function=exportable
        )
    return graph


def _steering(row: Tensor, choice: Pick) -> Tensor:
    if choice.place is not None:
        return row if choice.size == 1 else fixed_dense(row, np.eye(choice.size, 1, -choice.place))
    # This is an argmax, in operations that every export has. Of equal bins, it takes the first.
    likeliest = ops.cast(row >= ops.max(row, axis=-1, keepdims=True), "float32")
    from_right = fixed_dense(likeliest, np.diag(np.linspace(2, 0, choice.size)))
    return layers.Rescaling(-1.0, 1.0, name=export.BINS)(ops.max(from_right, -1, keepdims=True))


def _fitted(image: Tensor, wanted: tuple[int | None, ...], old: Path, script: Script) -> Tensor:
    """The image, if it is what the model takes."""
    given = tuple(image.shape[1:])
    if wanted == given[:2] and given[2] == 1:
        return layers.Reshape(wanted)(image)
    if len(wanted) == 3 and all(w in (None, g) for w, g in zip(wanted, given, strict=True)):
        return image
    raise misfit(wanted, given, old, script)
