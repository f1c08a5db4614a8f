import numpy as np
import pytest

keras = pytest.importorskip("keras")

from radiocnn_modules.errors import InputError  # noqa: E402
from radiocnn_modules.networks.architectures import paper_classifier, paper_denoiser  # noqa: E402
from radiocnn_modules.networks.keras_models import from_keras, to_keras  # noqa: E402
from radiocnn_modules.networks.overlap_save import OverlapSave, convolve, convolve_upsampled  # noqa: E402


def correlate(traces, kernel):
    """The definition, in double precision."""
    half = len(kernel) // 2
    padded = np.pad(traces.astype(float), [(0, 0), (half, half), (0, 0)])
    return sum(padded[:, tap : tap + traces.shape[1]] @ kernel[tap] for tap in range(len(kernel)))


@pytest.mark.parametrize(("n_samples", "taps"), [(5, 33), (64, 33), (125, 33), (97, 17), (50, 21)])
def test_convolutions_match_their_definition(n_samples, taps):
    rng = np.random.default_rng(n_samples)
    traces, kernel = rng.normal(size=(2, n_samples, 3)), rng.normal(size=(taps, 3, 4))
    tensors = [keras.ops.convert_to_tensor(x, "float32") for x in (traces, kernel)]
    np.testing.assert_allclose(convolve(*tensors), correlate(traces, kernel), atol=1e-4)
    repeated = traces.repeat(2, axis=1)
    np.testing.assert_allclose(convolve_upsampled(*tensors), correlate(repeated, kernel), atol=1e-4)


def mixed_network():
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((1000, 2)),
            layers.Conv1D(3, 6, padding="same"),
            layers.Conv1D(3, 33, strides=2, padding="same"),
            layers.MaxPooling1D(3),
            layers.UpSampling1D(2),
            layers.Conv1D(2, 33),
        ]
    )


@pytest.mark.parametrize("build", [paper_classifier, paper_denoiser, mixed_network])
def test_fast_network_is_the_plain_one(build):
    rng = np.random.default_rng(0)
    network = build()
    network.set_weights([w if w.ndim > 1 else rng.normal(0, 0.1, w.shape) for w in network.get_weights()])
    traces = rng.uniform(-1, 1, (2, 1000, 2)).astype(np.float32)
    fast = OverlapSave(network)
    np.testing.assert_allclose(fast(traces), network(traces), atol=1e-5)
    assert [id(w) for w in fast.trainable_weights] == [id(w) for w in network.trainable_weights]


def test_parameter_counts_are_the_papers():
    assert (paper_classifier().count_params(), paper_denoiser().count_params()) == (7393, 684_674)


def test_denoiser_refuses_a_length_that_it_cannot_return():
    with pytest.raises(InputError, match="multiple of 8"):
        paper_denoiser(1002)


@pytest.mark.parametrize("skip_connection", [False, True])
def test_a_stored_denoiser_takes_crops_when_it_is_trained_further(skip_connection):
    traces, layer = keras.Input((1000, 2)), keras.layers.Conv1D(2, 17, padding="same")
    cleaned = keras.layers.Add()([traces, layer(traces)]) if skip_connection else layer(traces)
    restored = to_keras(from_keras(keras.Model(traces, cleaned)))
    assert isinstance(restored, keras.Sequential) != skip_connection
    crops = np.random.default_rng(0).normal(size=(3, 192, 2)).astype(np.float32)
    expected = np.asarray(layer(crops)) + skip_connection * crops
    np.testing.assert_allclose(OverlapSave(restored)(crops), expected, atol=1e-4)
