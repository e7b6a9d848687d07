"""A model as one of Donkeycar's linear pilots, with the pursuit and a throttle inside its file.

Donkeycar gives a pilot no speed, so it aims as for the usual speed of its recordings.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from copycar.host.errors import InputError
from copycar.host.files import Output
from drive.car.lowering import unlowered
from drive.car.state import clamp
from drive.car.units import MPS_PER_MPH
from drive.car.warp import taps
from drive.control import drivers, pursuit
from model import donkeycar, runtime
from model.card import DONKEYCAR, Card, Driving
from model.engines import Onnx
from model.prediction import PATH, ROAD, STATIONS_M
from model.rig import USUAL_SPEED_MPH
from model.runtime import Inference, Network
from model.splicing import Splice, Value
from model.view import View

GENTLE = 0.25  # of the recording's sharp corners: a bend up to this costs no throttle
SPAN = 3  # chords over which a bend is measured, as the points of a path waver
ALIKE = 0.05  # of full lock


def write(network: Network, out: Output, samples: np.ndarray) -> float:
    """Returns the most that its steering differs by from the model's own, on `samples`."""
    driving = _driving(network)
    content = _pilot(network, driving)
    drive, speed_mps = drivers.of_network(network), driving.speed_mph * MPS_PER_MPH
    pilot = Interpreter(model_content=content).get_signature_runner()

    def own(frame: np.ndarray, _: float) -> np.ndarray:
        seen = drivers.Observation(frame, speed_mps, rig=driving.rig)
        return np.array(clamp(drive(seen).steering))

    def steering(frame: np.ndarray, _: float) -> np.ndarray:
        return pilot(**{donkeycar.IMAGE: frame[None] / np.float32(255)})[donkeycar.LINEAR[0]][0, 0]

    if drivers.redrawing(network, driving.rig):
        difference = _check_alike(steering, own, samples)
    else:
        difference = runtime.check_same(steering, runtime.answers(own, samples), samples)
    with out.saving() as draft:
        draft.write_bytes(content)
    return difference


def _check_alike(pilot: Inference, own: Inference, samples: np.ndarray) -> float:
    """A pilot redraws in one step, as training does, and a driver in two. Sharp detail differs."""
    blurred = np.array([cv2.GaussianBlur(one, (0, 0), one.shape[1] / 80) for one in samples])
    sharp_gaps, gaps = (
        np.abs(runtime.answers(pilot, one) - runtime.answers(own, one))
        for one in (samples, blurred)
    )
    if not (usual := np.median(gaps)) <= ALIKE:
        raise InputError(
            f"the pilot usually differs from the model by {usual:.2g}, as it redraws the frames. "
            "It was not saved. Train on the tub without --init."
        )
    return float(sharp_gaps.max())


def _driving(network: Network) -> Driving:
    if network.card.recipe == DONKEYCAR:
        raise InputError(f"{network.card.parent or network.path} is a Donkeycar pilot already.")
    if network.card.kind != "steering" or isinstance(network.engine, Onnx):
        raise InputError(f"{network.path} cannot be a pilot. Name a model from `copycar fit`.")
    return network.card.driving or Driving(network.rig, USUAL_SPEED_MPH * network.rig.scale)


def _pilot(network: Network, driving: Driving) -> bytes:
    graph, rig = Splice(network.export), driving.rig.full_size
    if not graph.takes_floats() or graph.shape(graph.inputs[0])[1:] != network.rig.camera.shape:
        raise InputError(f"{network.path} must first go through `copycar import`.")
    if lower := drivers.redrawing(network, driving.rig):
        _redraw(graph, network.card, lower)
    else:
        graph.scale_image(donkeycar.IMAGE, 255)
    graph.fix_speed(driving.speed_mph * network.rig.scale / driving.rig.scale)
    numbers, own, car = Value(graph, graph.outputs[-1]), network.rig.full_size.vehicle, rig.vehicle
    if lower > 1:
        matrix = np.eye(len(numbers), dtype="f4")
        matrix[1:, 1:] = [unlowered(row, lower) for row in matrix[1:, 1:]]
        numbers = graph.product(numbers, matrix)
    if network.sees_path:
        curvature, bend = _along(numbers, network.sees_road, driving)
    else:
        curvature = ((numbers.clip(-1, 1) - own.trim) * own.lock_rad).tan() / own.wheelbase_m
        bend = abs(curvature)
    steering = (curvature * car.wheelbase_m).atan2(1) / car.lock_rad + car.trim
    easing = ((bend / driving.corner_per_m - GENTLE) / (1 - GENTLE)).clip(0, 1)
    throttle = easing * (driving.corner_throttle - driving.throttle) + driving.throttle
    outputs = dict(zip(donkeycar.LINEAR, (steering.clip(-1, 1), throttle), strict=True))
    return graph.finished(replace(network.card, outputs={}, rig=driving.rig), outputs)


def _redraw(graph: Splice, card: Card, lower: float) -> None:
    """For a model that was fine-tuned from another camera's. To be quick, only what it looks at."""
    view, camera = card.view, card.driven_rig.camera
    if not view or (target := graph.image_of_size(view.height, view.width)) is None:
        view, target = View.whole(card.rig.camera), graph.inputs[0]
    shrink, places, weights = taps(view, camera, lower)
    graph.resample_image(donkeycar.IMAGE, camera.shape, target, shrink, places, 255 * weights)


def _along(numbers: Value, has_edges: bool, driving: Driving) -> tuple[Value, Value]:
    """The curvature of `pursuit.steer_along`, and the sharpest that is needed now or ahead."""
    kind, graph = ROAD if has_edges else PATH, numbers.graph
    places: Any = np.arange(1, len(numbers), dtype="f4").view(kind)[0]
    right, ahead = (numbers[places["centre_m"][:, axis].astype(int)] for axis in (0, 2))
    if has_edges:
        slopes = np.asarray(np.gradient(np.eye(len(STATIONS_M)), axis=1))
        rightwards, forwards = graph.product(right, slopes), graph.product(ahead, slopes)
        line = numbers[places["line_m"].astype(int)] / rightwards.hypot(forwards).at_least(1e-6)
        right, ahead = right + line * forwards, ahead - line * rightwards
    axle_m = driving.rig.full_size.camera.ahead_m
    speed_mps = driving.speed_mph * MPS_PER_MPH / driving.rig.scale
    furthest_m = float(np.interp(speed_mps, pursuit.SPEEDS_MPS, pursuit.REACHES_M))
    turned_rad = _turns_rad(right, ahead, 1).cumsum()
    bend_m = _between(graph, pursuit.MOST_TURN_RAD, turned_rad, pursuit.MIDDLES_M[1:]) + axle_m
    reach_m = bend_m.clip(pursuit.LEAST_SHARE * furthest_m, furthest_m)
    if not has_edges:
        error_m = numbers[int(places["error_m"][-1])].at_least(pursuit.SURE_M)
        share = (graph.value(pursuit.SURE_M) / error_m).at_least(pursuit.UNSURE_SHARE)
        reach_m = reach_m.at_most(share * furthest_m)
    along_m = reach_m.at_least(pursuit.REACHES_M[0]) - axle_m
    to_right, to_ahead = (_between(graph, along_m, STATIONS_M, one) for one in (right, ahead))
    to_ahead += axle_m
    curvature = to_right * 2 / (to_right * to_right + to_ahead * to_ahead)
    spans_m = np.subtract(pursuit.MIDDLES_M[SPAN:], pursuit.MIDDLES_M[:-SPAN])
    return curvature, (_turns_rad(right, ahead, SPAN) / spans_m).max().at_least(abs(curvature))


def _turns_rad(right: Value, ahead: Value, span: int) -> Value:
    """How far the line turns, either way, from each chord to the one that many further on."""
    rights, aheads = right.diff(), ahead.diff()
    near, far = (rights[:-span], aheads[:-span]), (rights[span:], aheads[span:])
    return abs(near[0] * far[1] - near[1] * far[0]).atan2(near[0] * far[0] + near[1] * far[1])


def _between(graph: Splice, *given: Any) -> Value:
    """As `np.interp`."""
    at, places, values = map(graph.value, given)
    shares = ((at - places[:-1]) / places.diff().at_least(1e-9)).clip(0, 1)
    return values[0] + (shares * values.diff()).sum()
