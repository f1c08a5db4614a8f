import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.bundle import Manifest, write_bundle
from radiocnn_modules.networks.model import load_model
from tests.networks.plain_networks import crest_detector, pulse, scaler, waveforms_of

STORED = Path(__file__).parents[1] / "stored" / "bundle"
PULSE = waveforms_of(np.tile(pulse(np.arange(1000) - 500.0) + 0.02 * np.cos(np.arange(1000)), (1, 1, 2, 1)))


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(STORED, tmp_path / "bundle")


def edit(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_stored_bundle_opens_and_keeps_its_identity():
    """Calibrations hold the identity, so it must not change from one release to the next."""
    model = load_model(STORED)
    assert model.identity == "204df6e3ee7013cf"
    assert model.calibration_file is None
    assert model.classify(PULSE) > 0.5
    np.testing.assert_allclose(model.denoise(PULSE).traces, PULSE.traces / 2, atol=0.01)


def test_applying_a_model_imports_no_keras():
    code = (
        "import sys; from radiocnn_modules.networks.model import load_model; "
        f"model = load_model({str(STORED)!r}); model.runner(model.network('denoiser')); "
        "sys.exit('keras' in sys.modules or 'tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_equal_networks_are_stored_once(tmp_path):
    write_bundle(tmp_path, Manifest(name="x"), {"denoiser": {1: scaler(), 2: scaler(), 3: scaler(0.1)}})
    assert len(list(tmp_path.glob("*.npz"))) == 2
    assert list(load_model(tmp_path).networks["denoiser"]) == [1, 2, 3]


def test_a_bundle_is_replaced_only_on_request_and_then_reloaded(bundle):
    before = load_model(bundle)
    assert load_model(str(bundle)) is before
    networks = {"classifier": {None: crest_detector()}, "denoiser": {None: scaler(0.1)}}
    with pytest.raises(InputError, match="--overwrite"):
        write_bundle(bundle, before.manifest, networks)
    write_bundle(bundle, before.manifest, networks, overwrite=True)
    assert load_model(bundle).identity != before.identity
    assert len(list(bundle.glob("*.npz"))) == 2


def test_identity_follows_the_preprocessing_but_not_the_provenance(bundle):
    identity = load_model(bundle).identity
    edit(bundle, name="renamed", figures={"loss": 1})
    assert load_model(bundle).identity == identity
    edit(bundle, band=[0.1, 0.3])
    assert load_model(bundle).identity != identity


def test_a_calibration_added_later_is_seen(bundle):
    model = load_model(bundle)
    (bundle / "calibration.h5").touch()
    assert model.calibration_file == bundle / "calibration.h5"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2, "new_field": 1}, "format 2.*Upgrade"),
        ({"architecture": "transformer"}, "transformer.*Upgrade"),
        ({"band": [70, 350]}, "GHz"),
        ({"sampling_rate": float("nan")}, "sampling_rate"),
        ({"n_samples": 1024}, "takes 1000 samples"),
        ({"pulse_range": [500, 501]}, "pulse_range"),
        ({"normalisation": "rms"}, "peak"),
        ({"architecture": "whitened", "normalisation": "whitened"}, "no whitened network"),
        ({"networks": []}, "needs a classifier"),
        (
            {"networks": [{"role": "denoiser", "antenna_id": 1, "file": "../x.npz", "sha256": "0" * 64}]},
            "file",
        ),
    ],
)
def test_a_wrong_manifest_is_explained(bundle, changes, cause):
    edit(bundle, **changes)
    with pytest.raises(InputError, match=cause):
        load_model(bundle)


def test_damaged_and_missing_files_are_named(bundle):
    weights = next(bundle.glob("denoiser*"))
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(InputError, match=f"{weights.name}.*checksum"):
        load_model(bundle)
    weights.unlink()
    with pytest.raises(InputError, match=weights.name):
        load_model(bundle)
    with pytest.raises(InputError, match="not a model bundle"):
        load_model(bundle.parent)
    with pytest.raises(InputError, match="no model 'papre'"):
        load_model("papre")


def mutations(text, rng):
    fields = json.loads(text)
    for name in fields:
        yield json.dumps({key: value for key, value in fields.items() if key != name}).encode()
        for value in (None, -1, 0, 1e400, 10**30, "", "x", [], [1], [[]], {}, True):
            yield json.dumps(fields | {name: value}).encode()
    yield from (b"", b"[]", b"null", b"[" * 100_000)
    for position in rng.integers(len(text), size=150):
        yield text[:position]
        yield text[:position] + rng.bytes(1) + text[position + 1 :]


def test_a_fuzzed_manifest_runs_or_is_refused_clearly(bundle):
    path, refused = bundle / "manifest.json", 0
    for text in mutations(path.read_bytes(), np.random.default_rng(0)):
        path.write_bytes(text)
        try:
            assert np.isfinite(load_model(bundle).classify(PULSE)).all()
        except InputError:
            refused += 1
    assert refused > 400
