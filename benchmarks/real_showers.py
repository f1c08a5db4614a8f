"""Four real CoREAS showers from file to direction, with an antenna on each observer and simulated background.

Run as ``python -m benchmarks.real_showers``.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from benchmarks.reference_data import real_showers
from radiocnn_modules import get_results
from radiocnn_modules.channelBandpassFilter import channelBandpassFilter
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.dsp.snr import snr
from radiocnn_modules.framework.module import Module
from radiocnn_modules.framework.waveforms import read_waveforms
from radiocnn_modules.networks.model import shipped_models
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.reconstruction.plane_wave import fit_plane_wave
from radiocnn_modules.simulation.observers import observed_event
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector

# Of the measured trace (Eq. 1). Background alone has about 14.
CLEAR_SNR = 40
# In metres: no triangle is thinner than the prototype station.
MIN_WIDTH = 19


def chain(method: str) -> list[Module]:
    if method == "snr":
        selectors = [(snrReferenceSelector(), {"min_antennas": 3})]
    else:
        networks = [(module(), {"model": method}) for module in (cnnClassifier, cnnDenoiser)]
        selectors = [*networks, (qualityCut(), {"min_antennas": 3})]
    steps = [(channelBandpassFilter(), {}), *selectors, (planeWaveDirectionFitter(), {})]
    for module, settings in steps:
        module.begin(**settings)
    return [module for module, _ in steps]


def triangles_among(positions: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """(triangles, antennas): each clear antenna with the two nearest that make a proper triangle."""
    found = set()
    for first in np.flatnonzero(clear):
        nearest = [i for i in np.linalg.norm(positions - positions[first], axis=1).argsort()[1:] if clear[i]]
        for pair in sorted(combinations(nearest[:20], 2), key=lambda pair: nearest.index(pair[1])):
            corners = positions[[first, *pair]]
            sides = corners - np.roll(corners, 1, axis=0)
            if np.linalg.norm(np.cross(*sides[:2])) > MIN_WIDTH * np.linalg.norm(sides, axis=1).max():
                found.add(frozenset([first, *pair]))
                break
    return np.array([i in triangle for triangle in found for i in range(len(clear))], bool).reshape(
        -1, len(clear)
    )


def angles(shower: CoreasShower, method: str, seed: int = 0) -> tuple[float, np.ndarray]:
    """Degrees from the truth, or NaN: of the fit to all antennas, and of triangles with clear pulses."""
    evt, det = observed_event(shower, seed)
    station = evt.get_station()
    clear = snr(read_waveforms(station, det).traces[0]).max(axis=-1) > CLEAR_SNR
    for module in chain(method):
        module.run(evt, station, det)
    results = get_results(station)
    antennas = results.antennas.values()
    use = triangles_among(shower.positions, clear & [antenna.passed for antenna in antennas])
    times = np.array([antenna.pulse_time for antenna in antennas], float)
    fit = fit_plane_wave(np.broadcast_to(times, use.shape), use, shower.positions)
    zenith, azimuth = np.array([[results.zenith, *fit.zenith], [results.azimuth, *fit.azimuth]], float)
    off = np.rad2deg(opening_angle(zenith, azimuth, shower.zenith, shower.azimuth))
    return off[0], off[1:]


def brightened(shower: CoreasShower) -> CoreasShower:
    """With the field of a shower of five times the energy, and the same positions and times."""
    return replace(shower, name=f"{shower.name} × 5", fields=5 * shower.fields)


def main() -> None:
    print("| Shower | Zenith | Observers | Method | All antennas | Triangles | Median | Within 3° |")
    print("| --- | ---: | ---: | --- | ---: | ---: | ---: | ---: |")
    # The last is so weak that few of its pulses are clear.
    for shower in (*real_showers(), brightened(real_showers()[-1])):
        for method in ("snr", *shipped_models()):
            whole, triangles = angles(shower, method)
            spread = f"{np.nanmedian(triangles):.2f}° | {(triangles < 3).sum()}" if len(triangles) else " | "
            print(
                f"| {shower.name} | {np.rad2deg(shower.zenith):.0f}° | {len(shower.positions)} | {method} | "
                f"{whole:.2f}° | {len(triangles)} | {spread} |"
            )


if __name__ == "__main__":
    main()
