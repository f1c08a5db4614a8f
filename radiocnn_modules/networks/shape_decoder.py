"""`PulseShapes` as the network that it is: one linear layer from the modes' weights to the log spectrum."""

import numpy as np

from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.network import Layer, Network, Topology
from radiocnn_modules.reconstruction.pulse_shapes import N_FAMILIES, PulseShapes


def decoder_of(shapes: PulseShapes) -> Network:
    """Its outputs run over families, terms, and real and imaginary part."""
    kernel, bias = (
        np.ascontiguousarray(array, np.complex64).view(np.float32)
        for array in (shapes.modes.swapaxes(0, 1).reshape(shapes.modes.shape[1], -1), shapes.means.ravel())
    )
    settings = {"units": len(bias), "activation": "linear", "use_bias": True}
    layer = Layer(name="log_spectrum", kind="Dense", inputs=("weights",), settings=settings)
    topology = Topology(
        n_samples=1, n_channels=len(kernel), input="weights", layers=(layer,), outputs=(layer.name,)
    )
    return Network(topology, ((kernel, bias),))


def shapes_in(decoder: Network, band: tuple[float, float]) -> PulseShapes:
    if [layer.kind for layer in decoder.topology.layers] != ["Dense"]:
        raise InputError(
            "A whitened model's denoiser is a table of pulse shapes, and this is another network. Rebuild "
            "the model with `radiocnn train --architecture whitened`."
        )
    kernel, bias = (np.ascontiguousarray(array, float).view(complex) for array in decoder.weights[0])
    modes = kernel.reshape(len(kernel), N_FAMILIES, -1).swapaxes(0, 1)
    return PulseShapes(band, bias.reshape(N_FAMILIES, -1), modes)
