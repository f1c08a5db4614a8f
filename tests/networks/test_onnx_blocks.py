import numpy as np
import pytest

from radiocnn_modules.networks.onnx_blocks import block_graph, stages_of
from radiocnn_modules.networks.onnx_layers import direct_graph
from radiocnn_modules.networks.runtime import Runner
from tests.networks.plain_networks import POOL, chain, convolution, upsampling


def random_convolution(rng, *shape, activation="relu"):
    kernel = rng.normal(size=shape) * np.sqrt(2 / (shape[0] * shape[1]))
    return convolution(kernel, rng.normal(size=shape[2]) / 10, activation)


@pytest.mark.parametrize("seed", range(12))
def test_random_stacks_equal_direct_convolution(seed):
    rng = np.random.default_rng(seed)
    n_samples, widths = int(rng.integers(20, 400)), [2, 32, 32, 5, 7, 3]
    steps = []
    for index, taps in enumerate([rng.integers(1, 40), 33, *rng.integers(1, 40, size=3)]):
        upsampled = rng.random() < 0.4
        steps += [upsampling(int(rng.integers(2, 4)))] * upsampled
        steps += [random_convolution(rng, int(taps), *widths[index : index + 2])]
        steps += [POOL] * (not upsampled and index < 4 and rng.random() < 0.6)
    network = chain(*steps, n_samples=n_samples)
    traces = rng.normal(size=(3, 2, n_samples))

    (fast,) = Runner(block_graph(stages_of(network), n_samples))(traces)

    np.testing.assert_allclose(fast, Runner(direct_graph(network))(traces)[0], atol=5e-5)


def test_other_networks_keep_the_direct_graph():
    rng = np.random.default_rng(0)
    wide = random_convolution(rng, 33, 32, 32)
    assert stages_of(chain(wide))
    for steps in [
        [random_convolution(rng, 33, 8, 8)],
        [wide, random_convolution(rng, 3, 32, 2, activation="tanh")],
        [wide, upsampling(2)],
        [wide, POOL, POOL],
        [POOL, wide],
        [upsampling(2), wide, POOL],
        [wide, upsampling(2), POOL, wide],
    ]:
        assert stages_of(chain(*steps)) is None
