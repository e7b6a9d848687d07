"""Muon (Jordan et al., 2024): momentum, with every direction of a layer's step made equally long.

Keras has one too, but it leaves convolutions to Adam, and those are most of our networks.
"""

from typing import Any

from model.nets import keras, tf
from model.nets.path import HEAD

# Each round takes a singular value s to A s + B s³ + C s⁵, which drives them all towards 1.
A, B, C, ROUNDS = 3.4445, -4.775, 2.0315, 5
STRIDE = 8.0  # how far one unit's weights move in a step, in learning rates
WIDEST = 128  # units that are evened together, as the work grows with their cube


class Muon(keras.optimizers.Adam):
    """Biases, and the layers that give the outputs, are left to Adam."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._hidden = [
            len(one.shape) > 1 and one.shape[-1] > 1 and HEAD not in one.path for one in variables
        ]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if not self._hidden[at := self._get_variable_index(variable)]:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self.beta_1 * self._momentums[at] + gradient
        self.assign(self._momentums[at], momentum)
        step = evened(tf.reshape(self.beta_1 * momentum + gradient, (-1, variable.shape[-1])))
        self.assign_sub(variable, tf.reshape(step, variable.shape) * (STRIDE * learning_rate))


def evened(matrix: tf.Tensor) -> tf.Tensor:
    """With its singular values near 1. The rounds work on a smaller square."""
    if matrix.shape[1] > WIDEST:
        starts = range(0, matrix.shape[1], WIDEST)
        return tf.concat([evened(matrix[:, at : at + WIDEST]) for at in starts], axis=1)
    matrix = tf.math.l2_normalize(matrix, epsilon=1e-24)
    square = tf.matmul(matrix, matrix, transpose_a=True)
    product = eye = tf.eye(square.shape[0])
    for _ in range(ROUNDS):
        factor = A * eye + square @ (B * eye + C * square)
        product, square = product @ factor, factor @ square @ factor
    return matrix @ product
