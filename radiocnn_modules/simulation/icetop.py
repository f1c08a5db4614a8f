"""What the particle detector would reconstruct."""

import numpy as np
from NuRadioReco.utilities import units

from radiocnn_modules.containers.events import Reference, Truth
from radiocnn_modules.reconstruction.delays import SIGMA_PER_ANGULAR_ERROR
from radiocnn_modules.reconstruction.directions import angles_of, unit_vectors
from radiocnn_modules.reconstruction.polarisation import polarisation_basis

CORE_ERROR = 10 * units.m
LOG10_S125_ERROR = 0.05


def smeared_reference(truth: Truth, angular_error: float, rng: np.random.Generator) -> Reference:
    """Direction, core and S125. `angular_error` is the opening angle that holds 68 % of events."""
    n = len(truth)
    offsets = rng.normal(0, angular_error * SIGMA_PER_ANGULAR_ERROR, (n, 2))
    basis = polarisation_basis(truth.zenith, truth.azimuth)
    zenith, azimuth = angles_of(
        unit_vectors(truth.zenith, truth.azimuth) + np.einsum("np,npx->nx", offsets, basis)
    )
    core = truth.core + rng.normal(0, CORE_ERROR, (n, 3)) * [1, 1, 0]
    attenuation = 0.75 * (1 / np.cos(truth.zenith) - 1)
    log_s125 = (np.log10(truth.energy / units.PeV) - attenuation) / 0.94 + rng.normal(0, LOG10_S125_ERROR, n)
    return Reference(zenith, azimuth, np.full(n, angular_error), core, 10**log_s125)
