"""Keras networks. Importing this package loads TensorFlow, quietly, which takes seconds.

Take `keras` and `tf` from here, so that the settings below always come first.
"""

import logging
import os
import platform
import random

from copycar.host.console import native_stderr_hidden

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if platform.machine().lower() in ("x86_64", "amd64"):
    # TensorFlow leaves oneDNN off on many x86 processors, where it trains 1.7 times as fast.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

_users_state = random.getstate()  # importing these draws from it
with native_stderr_hidden():
    import keras
    import tensorflow as tf

    GPUS = tf.config.list_physical_devices("GPU")
random.setstate(_users_state)

tf.get_logger().setLevel(logging.ERROR)
logging.getLogger("absl").setLevel(logging.ERROR)

__all__ = ["GPUS", "keras", "tf"]
