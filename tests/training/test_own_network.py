"""What `fit` does so that any network of a user's learns to steer."""

import numpy as np
import pytest

import copycar
from model.nets import keras, tf
from model.rig import UNITY_TRAINING
from training.loop.batches import Batches
from training.loop.muon import evened
from training.loop.plan import Plan
from training.loop.trainer import train
from training.steering import calibration, own_network, starts

layers = keras.layers
IMAGES = np.random.default_rng(0).normal(size=(256, 4)).astype("f4")
BATCHES = Batches(lambda chosen, _: (IMAGES[chosen], IMAGES[chosen, :1]), len(IMAGES), 32, 0)


def weighing(*kernel):
    """It is right with a kernel of 1, 0, 0, 0."""
    head = keras.Sequential([layers.Dropout(0.5), layers.Dense(1), layers.Rescaling(1.0)])
    network = keras.Sequential([keras.Input((4,)), head])
    network.set_weights([np.array(kernel)[:, None], np.zeros(1)])
    return network


@pytest.mark.parametrize(("gain", "after"), [(0.5, 1), (1.25, 1), (0.1, 0.25), (-0.5, -0.5)])
def test_a_trained_network_steers_as_much_as_its_labels_within_reason(gain, after):
    calibration.match_gain(network := weighing(gain, 0, 0, 0), BATCHES)
    assert network.get_weights()[0][0, 0] == pytest.approx(after)


def test_only_a_network_that_cannot_steer_yet_starts_quietly():
    assert np.std(calibration.quietened(weighing(0, 1, 1, 1), BATCHES)(IMAGES)) < 0.05
    assert calibration.quietened(weighing(1, 0.5, 0, 0), BATCHES).get_weights()[0][0, 0] == 1
    (frozen := weighing(0, 1, 1, 1)).trainable = False
    assert calibration.quietened(frozen, BATCHES).get_weights()[0][1, 0] == 1


def test_dropout_rests_in_the_last_epochs_and_is_then_as_it_was():
    network = weighing(1, 0, 0, 0)
    _, history = train(
        lambda: network, BATCHES, lambda _: {}, Plan(2, 1e-8, dropout_share=0.5), "mse"
    )
    assert history["loss"][0] > 0.5
    assert history["loss"][1] < 1e-6
    assert network.layers[0].layers[0].rate == 0.5


def test_a_wide_layer_is_evened_in_parts():
    step = evened(tf.constant(np.random.default_rng(0).normal(size=(400, 300)), tf.float32))
    assert np.linalg.norm(step, axis=0) == pytest.approx(np.ones(300), abs=0.35)


def of_width(filters):
    body = [layers.Conv2D(filters, 5), layers.GlobalAveragePooling2D(), layers.Dense(1)]
    return keras.Sequential([keras.Input((44, 84, 3)), *body])


def test_a_costly_network_gets_fewer_samples_unless_its_author_chooses():
    def budget(filters, **settings):
        options = starts.FitOptions(own_network=True, settings=settings)
        recipe = starts.from_network(options, UNITY_TRAINING, of_width(filters)).recipe
        return recipe.epoch_samples, recipe.batch_size

    assert own_network.multiplications(own_network.traced(of_width(10))) == 40 * 80 * 75 * 10 + 10
    assert [budget(10), budget(100), budget(1000)] == [(20_000, 64), (7900, 32), (2500, 32)]
    assert (budget(100, batch_size=8), budget(100, epoch_samples=0)) == ((7900, 8), (0, 32))


def test_an_edit_within_a_lambda_makes_another_network():
    """Or a sweep would answer with the runs from before the edit, and --resume go on from them."""

    def checksum(function):
        def network(image):
            x = layers.BatchNormalization()(layers.Cropping2D(2)(layers.Lambda(function)(image)))
            return layers.Dense(1)(layers.Dropout(0.5)(layers.Flatten()(x)))

        options = starts.FitOptions(own_network=True)
        return starts.from_network(options, UNITY_TRAINING, network).checksum

    edits = lambda x: x / 255, lambda x: x / 127, lambda x: tf.sin(x), lambda x: tf.cos(x)
    assert len(set(map(checksum, edits))) == len(edits)
    assert checksum(lambda x: x / 255) == checksum(edits[0])


def test_a_deep_network_takes_shorter_steps_and_its_summary_is_printed_once(capsys):
    def rate(depth):
        def network():
            body = [layers.Dense(1) for _ in range(depth)]
            model = keras.Sequential([keras.Input((44, 84, 3)), layers.Flatten(), *body])
            print("its summary")
            return model

        start = starts.from_network(starts.FitOptions(own_network=True), UNITY_TRAINING, network)
        start.build()
        return start.recipe.learning_rate

    assert rate(2) == rate(5) == 2 * rate(10)
    assert capsys.readouterr().out.count("its summary") == 3


@pytest.mark.slow
def test_a_loud_network_with_heavy_dropout_learns_to_steer(recording, tmp_path):
    def network(image):
        x = layers.Conv2D(8, 5, 4, activation="relu")(layers.Rescaling(1 / 127.5, -1)(image))
        x = layers.Flatten()(x)
        for width in (32, 16, 10):
            x = layers.Dropout(0.5)(layers.Dense(width, "relu", kernel_initializer="he_normal")(x))
        return layers.Dense(1, kernel_initializer="he_normal")(x)

    out = tmp_path / "loud.keras"
    copycar.fit(recording, network=network, out=out, epochs=1, epoch_samples=120_000, batch_size=32)
    images, labels = copycar.batches(recording, batch_size=512).train[0]
    steering = keras.models.load_model(out).get_layer("inner")(images)
    assert np.polyfit(labels[:, 0], np.ravel(steering), 1)[0] == pytest.approx(1, abs=0.2)
