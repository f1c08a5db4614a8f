"""Our reading of Keras's models, against Keras itself."""

import json
import warnings

import h5py
import numpy as np
import pytest

from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.bundle import Manifest, load_keras, write_bundle
from radiocnn_modules.networks.keras_files import read_keras_file
from radiocnn_modules.networks.keras_models import from_keras, to_keras
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.networks.network import ACTIVATIONS, LAYER_SETTINGS, Network
from radiocnn_modules.networks.onnx_blocks import stages_of
from radiocnn_modules.networks.onnx_layers import direct_graph
from radiocnn_modules.networks.runtime import Runner
from tests.networks.plain_networks import waveforms_of

keras = pytest.importorskip("keras")
layers = keras.layers


def randomised(model):
    rng = np.random.default_rng(0)
    for weight in model.weights:
        values = rng.normal(size=weight.shape) / np.sqrt(np.prod(weight.shape[:-1]))
        weight.assign(np.abs(values) + 0.1 if "variance" in weight.name else values)
    return model


def assert_same(network, model, n_samples):
    traces = np.random.default_rng(1).normal(size=(3, n_samples, 2)).astype(np.float32)
    ours = Runner(direct_graph(network))(traces.swapaxes(1, 2))
    for output, expected in zip(ours, keras.tree.flatten(model(traces)), strict=True):
        np.testing.assert_allclose(np.moveaxis(output, 1, -1), expected, atol=2e-5, rtol=1e-4)


@pytest.fixture(scope="module")
def everything():
    """Every layer and activation, on traces of any length, each branch an output."""
    traces = keras.Input((None, 2))
    x = layers.Conv1D(4, 6, padding="same")(traces)
    y = layers.Conv1D(4, 3, padding="same", dilation_rate=4, groups=2, use_bias=False)(x)
    branches = [
        *(layers.Conv1D(3, size, stride, "same") for size, stride in [(8, 4), (5, 2), (1, 4), (3, 3)]),
        layers.Conv1D(3, 4, padding="causal", dilation_rate=2),
        layers.Conv1D(3, 4, 3),
        *(
            layers.Conv1DTranspose(3, size, stride, padding)
            for size, stride in [(8, 4), (5, 2), (2, 3)]
            for padding in ("same", "valid")
        ),
        layers.MaxPooling1D(3, 2, "same"),
        layers.MaxPooling1D(2),
        layers.AveragePooling1D(4, padding="same"),
        layers.AveragePooling1D(4, 1, padding="same"),
        layers.GlobalMaxPooling1D(keepdims=True),
        layers.UpSampling1D(3),
        layers.ZeroPadding1D((1, 4)),
        layers.Cropping1D((2, 0)),
        layers.Dense(3, "tanh"),
        layers.BatchNormalization(),
        layers.BatchNormalization(scale=False),
        layers.ReLU(),
        layers.LeakyReLU(0.1),
        layers.Dropout(0.5),
        layers.SpatialDropout1D(0.5),
        layers.GaussianNoise(1.0),
        *map(layers.Activation, ACTIVATIONS),
    ]
    flat = layers.Flatten()(layers.GlobalAveragePooling1D()(x))
    merged = [merge([x, y]) for merge in (layers.Subtract(), layers.Multiply(), layers.Concatenate())]
    merged += [layers.Add()([x, y, x]), x + y, x - y, layers.Dense(2)(layers.BatchNormalization()(flat))]
    return randomised(keras.Model(traces, [*(branch(x) for branch in branches), *merged]))


@pytest.mark.parametrize("n_samples", [64, 65, 66, 67])
def test_every_layer_computes_what_keras_does(everything, n_samples):
    network = from_keras(everything)
    assert {layer.kind for layer in network.topology.layers} == set(LAYER_SETTINGS)
    assert_same(network, everything, n_samples)


def test_a_stored_network_becomes_the_same_keras_model(everything):
    network = from_keras(everything)
    assert_same(network, to_keras(Network.from_bytes(network.to_bytes())), 50)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_files_are_read_as_keras_wrote_them(everything, tmp_path, suffix):
    stack = [layers.Conv1D(3, 5, activation="relu"), layers.Flatten(), layers.Dense(4), layers.Dense(1)]
    for model in (everything, randomised(keras.Sequential([keras.Input((40, 2)), *stack]))):
        model.save(tmp_path / f"model{suffix}")
        assert_same(read_keras_file(tmp_path / f"model{suffix}"), model, 40)


def test_the_authors_classifier_gives_the_scores_of_keras(reference_data):
    path = reference_data / "ant1_classifier.h5"
    traces = np.random.default_rng(0).normal(size=(20, 3, 2, 1000)) * 2e-5
    traces[..., 480:520] *= np.linspace(1, 6, 20)[:, None, None, None]
    normalised = traces / np.abs(traces).max(axis=(2, 3), keepdims=True)
    expected = keras.saving.load_model(path, compile=False)([normalised.reshape(60, 2, 1000).swapaxes(1, 2)])
    assert np.ptp(np.asarray(expected)) > 0.5
    np.testing.assert_allclose(
        load_model(path).classify(waveforms_of(traces)).reshape(60, 1), expected, atol=1e-5
    )


def test_the_papers_denoiser_takes_the_fast_path_and_returns_to_keras(tmp_path):
    from radiocnn_modules.networks.architectures import paper_denoiser

    original = randomised(paper_denoiser())
    write_bundle(tmp_path, Manifest(name="x", filter_input=False), {"denoiser": {None: original}})
    model = load_model(tmp_path)
    traces = np.random.default_rng(0).uniform(-1, 1, size=(3, 2, 1000))
    traces[:, 0, 0] = 1

    assert stages_of(model.network("denoiser"))
    denoised = model.denoise(waveforms_of(traces[None])).traces[0]
    np.testing.assert_allclose(denoised.swapaxes(1, 2), original(traces.swapaxes(1, 2)), atol=2e-5)
    for ours, theirs in zip(load_keras(model, "denoiser").get_weights(), original.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def twice(x):
    shared = layers.Conv1D(2, 1)
    return shared(shared(x))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda x: layers.Lambda(lambda x: x)(x), "is a Lambda"),
        (lambda x: keras.Sequential([layers.Conv1D(2, 1)])(x), "is a Sequential"),
        (lambda x: layers.Conv1D(2, 1, activation="mish")(x), "activation"),
        (lambda x: layers.ReLU(max_value=6)(x), "max_value"),
        (lambda x: layers.MaxPooling1D(1, data_format="channels_first")(x), "data_format"),
        (lambda x: layers.BatchNormalization(axis=1)(x), "last axis"),
        (lambda x: layers.Dropout(0.5)(x, training=True), "constant True"),
        (lambda x: x * 0, "constant 0"),
        (lambda x: x * np.ones(2), "constant"),
        (twice, "used 2 times"),
        (lambda x: layers.Dense(1)(layers.Flatten()(x)), "one sigmoid"),
        (lambda x: layers.Conv1D(1, 1)(x), r"\(64, 1\)"),
    ],
)
def test_what_cannot_be_run_is_refused(tmp_path, build, cause):
    traces = keras.Input((64, 2))
    with warnings.catch_warnings(action="ignore"):  # Keras's own, about saving a lambda
        keras.Model(traces, build(traces)).save(tmp_path / "model.keras")
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "model.keras")


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_damaged_files_are_refused(tmp_path, suffix):
    model, path = (
        keras.Sequential([keras.Input((64, 2)), layers.Conv1D(2, 3, padding="same")]),
        tmp_path / f"m{suffix}",
    )
    model.save(path)
    whole = path.read_bytes()
    for length in np.linspace(0, len(whole) - 30, 20).astype(int):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="Cannot use"):
            load_model(path)
    model.save_weights(tmp_path / "m.weights.h5")
    with pytest.raises(InputError, match="save_weights"):
        load_model(tmp_path / "m.weights.h5")


def test_a_sequential_model_of_keras_2_is_read(tmp_path):
    """It has no input layer, and names two arguments otherwise."""
    dense = {
        "name": "d",
        "batch_input_shape": [None, 8, 2],
        "units": 1,
        "activation": "linear",
        "use_bias": False,
    }
    entries = [
        {"class_name": "Dense", "config": dense},
        {"class_name": "LeakyReLU", "config": {"name": "l", "alpha": 0.25}},
    ]
    with h5py.File(tmp_path / "old.h5", "w") as file:
        file.attrs["model_config"] = np.bytes_(
            json.dumps({"class_name": "Sequential", "config": {"layers": entries}})
        )
        file["model_weights/d/d/kernel:0"] = [[1.0], [-3.0]]
        file["model_weights/d"].attrs["weight_names"] = [np.bytes_("d/kernel:0")]
    (output,) = Runner(direct_graph(read_keras_file(tmp_path / "old.h5")))(np.ones((1, 2, 8)))
    np.testing.assert_array_equal(output, np.full((1, 1, 8), -0.5))
