import numpy as np
import pytest

keras = pytest.importorskip("keras")

from radiocnn_modules.training import fitting  # noqa: E402
from radiocnn_modules.training.fitting import Schedule, best_epoch, ending, fit  # noqa: E402
from radiocnn_modules.training.optimiser import orthogonalised  # noqa: E402

MIXING = np.random.default_rng(0).normal(0, 0.3, (8, 8)).astype(np.float32)


def batch(rng, done):
    inputs = rng.normal(size=(4, 16, 8)).astype(np.float32)
    return inputs, inputs @ MIXING


def fitted(checkpoint, schedule, draw=batch, target_sign=1):
    network = keras.Sequential([keras.Input((16, 8)), keras.layers.Conv1D(8, 1, kernel_initializer="zeros")])
    inputs, targets = batch(np.random.default_rng(1), 1)
    validation = [(inputs, target_sign * targets)]
    curve = fit(network, "mse", draw, lambda: validation, schedule, 0, checkpoint, progress=False)
    return network.get_weights()[0][0], curve


def test_learns_a_known_map_and_resumes_exactly_on_more_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "available_cores", lambda: 1)
    schedule = Schedule(0.05, steps_per_epoch=40, epochs=4)
    kernel, curve = fitted(tmp_path / "whole.npz", schedule)
    np.testing.assert_allclose(kernel, MIXING, atol=0.01)
    assert ending(curve, schedule) == "epoch limit"
    assert [epoch.examples for epoch in curve] == [0, 160, 320, 480, 640]

    def interrupted(rng, done):
        if done > 0.6:
            raise KeyboardInterrupt
        return batch(rng, done)

    def only_the_rest(rng, done):
        assert done >= 0.5
        return batch(rng, done)

    monkeypatch.setattr(fitting, "available_cores", lambda: 2)
    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path / "parts.npz", schedule, interrupted)
    np.testing.assert_array_equal(fitted(tmp_path / "parts.npz", schedule, only_the_rest)[0], kernel)


def test_patience_ends_the_fit_and_the_best_weights_are_kept(tmp_path):
    schedule = Schedule(0.05, steps_per_epoch=5, epochs=100, patience=3)
    kernel, curve = fitted(tmp_path / "fit.npz", schedule, target_sign=-1)
    assert (ending(curve, schedule), len(curve), best_epoch(curve)) == ("patience", 4, 0)
    assert not kernel.any()


def test_time_limit_ends_the_fit(tmp_path):
    schedule = Schedule(0.05, steps_per_epoch=1000, epochs=100, seconds=1e-9)
    curve = fitted(tmp_path / "fit.npz", schedule)[1]
    assert (ending(curve, schedule), curve[-1].examples) == ("time limit", 4)


def test_orthogonalising_keeps_the_singular_vectors_and_levels_the_values():
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(200, 16)), full_matrices=False)
    matrix = (left * np.geomspace(1, 0.01, 16)) @ right
    core = (
        left.T @ np.asarray(orthogonalised(keras.ops.convert_to_tensor(1e-6 * matrix, "float32"))) @ right.T
    )
    np.testing.assert_allclose(core, np.diag(np.diag(core)), atol=1e-2)
    assert np.all((np.diag(core) > 0.65) & (np.diag(core) < 1.25))
