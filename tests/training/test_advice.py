"""What `fit --network` says about a file that fails, and that following it works."""

import re

import pytest

import copycar
from copycar.api.network_file import resolved

KERAS_1 = """\
from keras.models import Sequential
from keras.layers.core import Dense, Flatten, Lambda
from keras.layers.convolutional import Convolution2D
from keras.utils.vis_utils import plot_model
from keras.optimizers import Adam, adam

def network():
    net = Sequential()
    net.add(Lambda(lambda x: x / 255, input_shape=(20, 40, 3)))
    net.add(Convolution2D(6, 5, 3, subsample=(2, 2), init="he_normal"))
    net.add(Convolution2D(7, 3, 3))
    net.add(Flatten())
    net.add(Dense(output_dim=1))
    net.compile(Adam(lr=0.01), "mse")
    return net
"""
HEAD = "import keras, tensorflow as tf\nfrom keras.layers import *\n"
GUARD, SIZE = "if __name__", "--size"


@pytest.fixture
def said(tmp_path, recording):
    def fit(source):
        (tmp_path / "mine.py").write_text(source)
        with pytest.raises(copycar.Error) as caught:
            copycar.fit(recording, network=tmp_path / "mine.py", out=tmp_path / "m.keras")
        return str(caught.value)

    return fit


def test_a_keras_1_file_builds_as_its_author_meant_after_one_round_of_advice(said, tmp_path):
    advice, lines = said(KERAS_1), KERAS_1.splitlines()
    assert "mine.py line 2: from keras.layers.core" in advice
    assert GUARD not in advice
    for number, new in re.findall(r"^  line (\d+): (.*)", advice, re.MULTILINE):
        lines[int(number) - 1] = re.match(" *", lines[int(number) - 1])[0] + new
    (tmp_path / "mine.py").write_text("\n".join(lines))
    _, first, second, *_ = resolved(tmp_path / "mine.py")().layers
    assert (first.kernel_size, first.strides) == ((5, 3), (2, 2))
    assert (second.kernel_size, second.strides) == ((3, 3), (1, 1))


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("import my_helpers", "line 3: import my_helpers\nIf my_helpers.py is yours"),
        ("from os import imresize", "has no such name"),
        ("from keras.layers import Merge", "Keras 3 has no Merge"),
        ("from scipy.misc import imresize", "SciPy's image functions are gone"),
        ("raise ImportError('install pydot')", GUARD),
        ("def network(:", "SyntaxError"),
        ("open('no/driving_log.csv')", GUARD),
        ("raise SystemExit(2)", GUARD),
        ("def load(): pass\ndef make(): return Dense(1)", "mine.py:make."),
        ("def network(x): return Conv2D(2, 3, subsample=2)(x)", "Conv2D(2, 3, strides=2)"),
        (
            "def network(x): return Dense(1, init='normal')(Dropout(p=0.5)(x))",
            "return Dense(1, kernel_initializer='normal')(Dropout(rate=0.5)(x))",
        ),
        ("def network(parameters): return parameters.rate", "takes `parameters`"),
        ("def network(image, rate): pass", "takes `image, rate`"),
        ("def network(image): return Dence(1)(image)", "line 3: def network"),
        ("def network(image): return Conv2D(2, 50)(image)", SIZE),
        ("def network(image): return tf.abs(image)", "keras.layers.Lambda"),
        (
            "def network(image): return Lambda(lambda x: tf.image.resize_images(x, 9))(image)",
            "return Lambda(lambda x: tf.image.resize(x, 9))(image)",
        ),
    ],
)
def test_the_advice_fits_the_cause(said, source, wanted):
    advice = said(HEAD + source)
    assert wanted in advice
    assert [hint for hint in (GUARD, SIZE) if hint in advice and hint != wanted] == []


def test_a_width_that_has_become_a_stride_is_pointed_out(said, capsys):
    said(HEAD + "def network(image): return Conv2D(2, 3, 3)(image)")
    assert "return Conv2D(2, (3, 3))(image)" in capsys.readouterr().err
