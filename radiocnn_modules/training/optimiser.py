"""Adam, with orthogonalised steps for the kernels of wide convolutions."""

from typing import Any

import keras
from keras import ops

Tensor = Any

# The quintic Newton-Schulz iteration of the Muon optimiser: it draws singular values to about one.
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
FEWEST_CHANNELS = 8


def orthogonalised(matrix: Tensor) -> Tensor:
    """A tall matrix with the same singular vectors, and singular values near one.

    The iteration runs on the small Gram matrix, so that the tall one is multiplied only twice.
    """
    matrix = matrix / (ops.norm(matrix) + 1e-20)
    gram = ops.matmul(ops.transpose(matrix), matrix)
    identity = product = ops.eye(matrix.shape[1])
    a, b, c = NEWTON_SCHULZ
    for _ in range(NEWTON_SCHULZ_STEPS):
        factor = a * identity + b * gram + c * ops.matmul(gram, gram)
        product = ops.matmul(product, factor)
        gram = ops.matmul(factor, ops.matmul(gram, factor))
    return ops.matmul(matrix, product)


class ConvolutionMuon(keras.optimizers.Adam):
    """Muon for convolution kernels, Adam for the rest. Keras's own Muon leaves convolutions to Adam."""

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        if len(variable.shape) != 3 or min(variable.shape[1:]) < FEWEST_CHANNELS:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        average = self.beta_1 * momentum + gradient
        self.assign(momentum, average)
        step = ops.reshape(self.beta_1 * average + gradient, (-1, variable.shape[-1]))
        # As large as a typical step of Adam, so that one learning rate serves both.
        scale = 0.2 * max(step.shape) ** 0.5 * learning_rate
        self.assign_sub(variable, scale * ops.reshape(orthogonalised(step), variable.shape))
