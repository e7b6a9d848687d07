"""Layers, feature maps and saliency from the LiteRT export agree with the Keras model."""

import numpy as np
import pytest

from model import frames
from model.card import Card
from model.introspection import Introspection
from model.nets import export, keras
from model.rig import UNITY_TRAINING

layers = keras.layers


def inside_of(*stack):
    model = keras.Sequential([keras.Input(UNITY_TRAINING.camera.shape), *stack])
    return model, Introspection.of(export.runnable(model, Card("steering", "test")))


@pytest.fixture(scope="module")
def cropped_twice():
    keras.utils.set_random_seed(0)
    ones = {"kernel_initializer": "ones", "bias_initializer": "ones"}
    return inside_of(
        layers.Cropping2D(((40, 20), (0, 0))),
        layers.AveragePooling2D(2),
        layers.Cropping2D(((5, 0), (10, 30))),
        layers.Rescaling(1 / 255),
        layers.Conv2D(4, 5, 2, activation="elu", **ones),
        layers.MaxPooling2D(),
        layers.Conv2D(6, 3, padding="same", activation="relu", **ones),
        layers.Flatten(),
        layers.Dropout(0.5),
        layers.Dense(1, bias_initializer="ones"),
    )


def test_the_layers_are_those_of_the_keras_model(cropped_twice):
    model, inside = cropped_twice
    assert [(one.name, one.shape, one.activation) for one in inside.layers()] == [
        ("Preprocessing", (45, 120, 3), ""),
        ("Convolution 5 x 5, stride 2", (21, 58, 4), "ELU"),
        ("Max pooling 2 x 2, stride 2", (10, 29, 4), ""),
        ("Convolution 3 x 3, stride 1", (10, 29, 6), "ReLU"),
        ("Dense", (1,), ""),
    ]
    assert sum(one.parameters for one in inside.layers()) == model.count_params()


def test_the_feature_maps_are_those_of_the_keras_model(cropped_twice, jpeg):
    (model, inside), frame = cropped_twice, frames.decode(jpeg)
    expected = keras.Model(model.inputs[0], model.layers[6].output)(frame[None])[0]
    assert inside.feature_maps(frame)[1] == pytest.approx(np.asarray(expected), rel=1e-4)


def test_saliency_lies_on_what_excites_the_network_and_inside_its_crops(cropped_twice):
    inside, frame = cropped_twice[1], np.zeros(UNITY_TRAINING.camera.shape, np.uint8)
    assert inside.seen_part == (slice(50, 140), slice(20, 260))
    frame[80:100, 60:80] = frame[10:30, 280:300] = (0, 255, 0)
    rows, columns = np.nonzero(inside.highlighted(frame)[..., 0] > 128)
    assert (rows.mean(), columns.mean()) == pytest.approx((90, 70), abs=4)
    assert columns.max() < 90


def test_a_network_without_convolutions_has_layers_and_no_saliency(jpeg):
    _, inside = inside_of(layers.Flatten(), layers.Dense(1, kernel_initializer="ones"))
    frame = frames.decode(jpeg)
    assert [one.name for one in inside.layers()] == ["Preprocessing", "Dense"]
    assert np.array_equal(inside.highlighted(frame), frame)
