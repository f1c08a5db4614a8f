"""Onto a model's time grid, and back onto each trace's own."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from radiocnn_modules.containers.waveforms import Waveforms
from radiocnn_modules.dsp.filters import box_response, delay_response, frequencies_of
from radiocnn_modules.errors import InputError

# On the common grid. A shorter trace holds no pulse with background around it.
MIN_SAMPLES = 64
# Start times closer than this many samples count as equal.
ALIGNED = 1e-4


@dataclass(frozen=True, eq=False)
class Grid:
    """One time grid for all channels of each of some antennas. It starts with the antenna's first channel.

    Traces are taken as periodic, as every Fourier filter takes them. The grid keeps their duration, so
    both have the same frequency bins and the way back is exact within the band. A channel that starts
    at another time is rotated into place.

    Attributes
    ----------
    n_samples, sampling_rate
        Of the grid. The rate is the nearest to the one asked for that gives a whole number of samples.
    own_samples
        Of the traces.
    passband : (frequencies,) bool, or None for no filter
    offsets : (rows, channels), or None if all are zero
        How much later than the grid each channel starts.
    """

    n_samples: int
    sampling_rate: float
    own_samples: int
    passband: np.ndarray | None
    offsets: np.ndarray | None

    @classmethod
    def of(
        cls,
        waveforms: Waveforms,
        rows: tuple[np.ndarray, np.ndarray],
        sampling_rate: float,
        band: tuple[float, float],
        filtered: bool = True,
    ) -> Grid:
        """The grid for ``waveforms.traces[rows]``, where `rows` holds event and antenna indices."""
        duration = waveforms.n_samples / waveforms.sampling_rate
        n_samples = round(duration * sampling_rate)
        if waveforms.sampling_rate < 2 * band[1] * (1 - 1e-6):
            raise InputError(
                f"Traces sampled at {waveforms.sampling_rate:g} GHz cannot hold the model's band, which ends "
                f"at {band[1] * 1e3:g} MHz. Check the sampling rate, or train a model for a lower band."
            )
        if n_samples < MIN_SAMPLES:
            raise InputError(
                f"The traces last {duration:g} ns, and the model needs {MIN_SAMPLES / sampling_rate:g} ns. "
                "Use longer traces, and check that the sampling rate has its unit."
            )
        starts = waveforms.start_times[rows]
        offsets = np.where(waveforms.layout.has_channel[rows[1]], starts - starts[:, :1], 0)
        largest = np.abs(offsets).max(initial=0)
        if largest > duration / 2:
            raise InputError(
                f"The channels of one antenna start {largest:g} ns apart, and so share less than half of "
                f"their {duration:g} ns. Check their start times, and take the cable delays out."
            )
        offsets[np.abs(offsets) * sampling_rate < ALIGNED] = 0
        rate = n_samples / duration
        passband = box_response(frequencies_of(n_samples, rate), band) if filtered else None
        return cls(n_samples, rate, waveforms.n_samples, passband, offsets if offsets.any() else None)

    @property
    def frequencies(self) -> np.ndarray:
        return frequencies_of(self.n_samples, self.sampling_rate)

    @property
    def _is_own(self) -> bool:
        return self.n_samples == self.own_samples and self.offsets is None

    def spectra(self, traces: np.ndarray) -> np.ndarray:
        """The real FFT that `traces` (rows, channels, own samples) have on the grid, filtered."""
        spectra = _resized(fft.rfft(traces), self.own_samples, self.n_samples)
        if self.passband is not None:
            spectra *= self.passband
        if self.offsets is not None:
            spectra *= delay_response(self.frequencies, self.offsets)
        return spectra

    def forward(self, traces: np.ndarray) -> np.ndarray:
        """`traces` on the grid, filtered."""
        if self._is_own and self.passband is None:
            return traces
        return fft.irfft(self.spectra(traces), self.n_samples, overwrite_x=True)

    def backward(self, traces: np.ndarray) -> np.ndarray:
        """`traces` (rows, channels, samples of the grid) at each channel's own sample times."""
        if self._is_own:
            return traces
        spectra = fft.rfft(traces)
        if self.offsets is not None:
            spectra *= delay_response(self.frequencies, -self.offsets)
        return fft.irfft(_resized(spectra, self.n_samples, self.own_samples), self.own_samples)


def _resized(spectra: np.ndarray, n_from: int, n_to: int) -> np.ndarray:
    """The spectra of the same signals in `n_to` samples, up to but without the lower Nyquist frequency."""
    if n_from == n_to:
        return spectra
    shared = (min(n_from, n_to) + 1) // 2
    resized = np.zeros((*spectra.shape[:-1], n_to // 2 + 1), spectra.dtype)
    resized[..., :shared] = spectra[..., :shared] * (n_to / n_from)
    return resized
