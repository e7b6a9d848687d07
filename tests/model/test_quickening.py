import numpy as np
import pytest

from drive.server.models import Models
from model import runtime, store
from model.card import Card
from model.nets import export, keras
from model.splicing import Splice
from tests.commands import until

layers = keras.layers
FRAMES = runtime.made_up_images((160, 320, 3), 3)


def test_the_server_quickens_the_shipped_model_and_its_numbers_stay():
    models = Models(store.shipped("steering"), print)
    network = models.current.network
    before = runtime.answers(network, FRAMES)
    models.watch()
    until(lambda: network._run is not network.engine)
    models.close()
    assert runtime.answers(network, FRAMES) == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize(
    ("crop", "pool", "reused", "rows"),
    [
        (((40, 32), 0), 2, False, slice(40, 128)),
        (((40, 32), (10, 10)), 2, False, None),
        (((40, 33), 0), 2, False, None),
        (((40, 32), 0), 4, False, None),
        (((40, 32), 0), 2, True, None),
    ],
)
def test_only_a_plain_crop_of_rows_and_a_halving_are_replaced(crop, pool, reused, rows):
    frame = keras.Input((160, 320, 3))
    x = layers.Flatten()(layers.AveragePooling2D(pool)(layers.Cropping2D(crop)(frame)))
    if reused:
        x = layers.Concatenate()([x, layers.GlobalMaxPooling2D()(frame)])
    network = export.runnable(keras.Model(frame, x), Card("steering", "own"))
    before = runtime.answers(network, FRAMES)
    assert Splice(network.export).take_cropped_rows() == rows
    network.quicken()
    assert np.array_equal(runtime.answers(network, FRAMES), before)
