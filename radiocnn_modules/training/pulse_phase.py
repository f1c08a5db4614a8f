"""The phase that an antenna gives to a shower's pulse."""

import numpy as np

from radiocnn_modules.containers.layout import StationLayout
from radiocnn_modules.containers.spectra import Spectra
from radiocnn_modules.dsp.envelope import at_envelope_peak
from radiocnn_modules.dsp.filters import delay_response, frequencies_of
from radiocnn_modules.dsp.whitening import whitening_filter
from radiocnn_modules.networks.manifest import Manifest
from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.reconstruction.polarisation import arm_directions, geomagnetic_polarisation
from radiocnn_modules.simulation.antenna import Antenna, SkalaAntenna
from radiocnn_modules.simulation.pulses import voltage_spectra
from radiocnn_modules.training.coverage import ONE_ENERGY

SEED, N_PULSES = 4_100_000, 600
# No model of an antenna deserves more trust than this concentration, about 30°.
SUREST = 4.0


def expected_phase(
    layout: StationLayout, spectra: Spectra, manifest: Manifest, antenna: Antenna | None = None
) -> complex:
    """`Priors.phase`: at the whitened envelope's peak, over the pulses that are likely to be seen."""
    n_samples, rate = manifest.n_samples, manifest.sampling_rate
    frequencies, n_showers = frequencies_of(n_samples, rate), -(-N_PULSES // layout.shape[0])
    showers = ONE_ENERGY.draw(n_showers, layout.positions, n_samples, rate, np.random.default_rng(SEED))
    pulses = voltage_spectra(showers, antenna or SkalaAntenna(), layout.orientations, frequencies)
    pulses *= whitening_filter(spectra, n_samples, rate, manifest.band)
    _, peaks = at_envelope_peak(
        pulses * delay_response(frequencies, np.array(n_samples / rate / 2)), n_samples
    )
    field = geomagnetic_polarisation(
        unit_vectors(showers.zenith, showers.azimuth), ONE_ENERGY.site.magnetic_field
    )
    along = np.einsum("acx,nx,nac->na", arm_directions(layout.orientations), field, peaks)
    # Under a spectrum of index -2, a pulse is seen as often as it is bright.
    mean = np.average(np.exp(1j * np.angle(along)), weights=np.vecdot(peaks, peaks).real.astype(float))
    # Banerjee's approximation of the concentration.
    return complex(mean * min((2 - abs(mean) ** 2) / max(1 - abs(mean) ** 2, 1e-9), SUREST / abs(mean)))
