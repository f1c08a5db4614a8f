"""Antenna models: the vector effective length for a batch of directions."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from radiocnn_modules.dsp.filters import unit_phasor
from radiocnn_modules.errors import InputError
from radiocnn_modules.reconstruction.directions import unit_vectors
from radiocnn_modules.reconstruction.polarisation import arm_directions, polarisation_basis

# Quoted for an SKA-low element from 70 to 350 MHz; the outer points are assumed. GHz and m².
AREA_FREQUENCIES = (0.0, 0.035, 0.05, 0.07, 0.11, 0.17, 0.25, 0.35, 0.65, 1.0)
EFFECTIVE_AREAS = (0.0, 0.0, 0.9, 1.88, 1.87, 1.32, 0.61, 0.30, 0.09, 0.0)
LOAD_OVER_VACUUM_IMPEDANCE = 50 / 376.73
LOWEST_FREQUENCY, MID_FREQUENCY = 0.07, 0.17


class Antenna(Protocol):
    def response(
        self, frequencies: np.ndarray, zenith: np.ndarray, azimuth: np.ndarray, orientations: np.ndarray
    ) -> np.ndarray:
        """(directions, antennas, channels, 2, frequencies): volts per field along e_theta and e_phi."""


@dataclass(frozen=True)
class SkalaAntenna:
    """A log-periodic antenna like the SKALA v2: low frequencies arrive last.

    Attributes
    ----------
    dispersion
        Group delay at 70 MHz on the boresight; it falls as 1 / frequency.
    beam_exponent
        The amplitude falls as cos(angle / 2) to this power at 170 MHz, and faster above.
    gain, tilt, phase
        A factor gain * (frequency / 170 MHz)**tilt * exp(i phase).
    echo, echo_delay
        Relative amplitude and delay of one reflection.
    """

    dispersion: float = 35.0
    beam_exponent: float = 3.5
    gain: float = 1.0
    tilt: float = 0.0
    phase: float = 0.0
    echo: float = 0.08
    echo_delay: float = 9.0

    def response(
        self, frequencies: np.ndarray, zenith: np.ndarray, azimuth: np.ndarray, orientations: np.ndarray
    ) -> np.ndarray:
        boresight = unit_vectors(orientations[..., 0], orientations[..., 1])
        cosine = np.einsum("nx,acx->nac", unit_vectors(zenith, azimuth), boresight).astype(np.float32)
        along_arms = np.einsum(
            "npx,acx->nacp", polarisation_basis(zenith, azimuth), arm_directions(orientations)
        )

        relative = (np.maximum(frequencies, 1e-3) / MID_FREQUENCY).astype(np.float32)
        length = np.sqrt(
            np.interp(frequencies, AREA_FREQUENCIES, EFFECTIVE_AREAS) * LOAD_OVER_VACUUM_IMPEDANCE
        )
        echo = 1 + self.echo * np.exp(-2j * np.pi * frequencies * self.echo_delay)
        on_axis = (self.gain * length * relative**self.tilt * echo).astype(np.complex64)

        log_half_cosine = np.log(np.maximum((1 + cosine[..., None]) / 2, 1e-6)) / 2
        beam = np.exp(log_half_cosine * (self.beam_exponent * relative**0.3))
        # Off the boresight, the wave meets the long and the short arms more nearly at once.
        chirp = -2 * np.pi * LOWEST_FREQUENCY * self.dispersion * (0.75 + 0.25 * cosine[..., None])
        scalar = on_axis * beam * unit_phasor(chirp * np.log(relative) + self.phase)
        return along_arms.astype(np.float32)[..., None] * scalar[..., None, :]


class NuRadioAntenna:
    """Any NuRadioReco antenna model. NuRadioReco downloads those that are not named ``analytic*``."""

    def __init__(self, name: str) -> None:
        from NuRadioReco.detector.antennapattern import AntennaPatternProvider

        self.name = name
        try:
            self._pattern = AntennaPatternProvider().load_antenna_pattern(name)
            self.response(np.linspace(0, 1, 65), np.zeros(1), np.zeros(1), np.array([[[0, 0, np.pi / 2, 0]]]))
        except Exception as error:
            raise InputError(
                f"NuRadioReco cannot load the antenna model {name!r} ({error}). Use 'skala', "
                "'analytic_LPDA', or a model that NuRadioReco has downloaded."
            ) from error

    def __repr__(self) -> str:
        return f"NuRadioAntenna({self.name!r})"

    def response(
        self, frequencies: np.ndarray, zenith: np.ndarray, azimuth: np.ndarray, orientations: np.ndarray
    ) -> np.ndarray:
        lengths = np.zeros((len(zenith), *orientations.shape[:2], 2, len(frequencies)), np.complex64)
        for index in np.ndindex(lengths.shape[:3]):
            orientation = orientations[index[1:]]
            if orientation.any():  # padding channels have none
                length = self._pattern.get_antenna_response_vectorized(
                    frequencies, zenith[index[0]], azimuth[index[0]], *orientation
                )
                lengths[index] = length["theta"], length["phi"]
        return lengths


def antenna_by_name(name: str) -> Antenna:
    return SkalaAntenna() if name.lower() == "skala" else NuRadioAntenna(name)
