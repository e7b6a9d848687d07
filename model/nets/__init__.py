"""Keras networks. Importing this package loads TensorFlow, quietly, which takes seconds.

Take `keras` and `tf` from here, so that the settings below always come first.
"""

import logging
import os

from model.console import native_stderr_hidden

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with native_stderr_hidden():
    import keras
    import tensorflow as tf

    GPUS = tf.config.list_physical_devices("GPU")

tf.get_logger().setLevel(logging.ERROR)
logging.getLogger("absl").setLevel(logging.ERROR)

__all__ = ["GPUS", "keras", "tf"]
