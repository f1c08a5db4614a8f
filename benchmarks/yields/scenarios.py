"""The benchmark, and the stations and showers on which its result is tried."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from NuRadioReco.utilities import units

from benchmarks.adaptation_simulated import TOWN
from radiocnn_modules.framework.detector import detector_at, load_detector, station_layout
from radiocnn_modules.reconstruction.sky import GOLDEN_ANGLE
from radiocnn_modules.simulation.antenna import NuRadioAntenna
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.shower_sample import ShowerSample

BENCHMARK = "benchmark"
SAMPLE = ShowerSample(ShowerPopulation((1e16 * units.eV, 1e19 * units.eV), -0.8, max_distance=800 * units.m))
CLOCK_OFFSETS = np.array([2.0, -2.0, 0.0]) * units.ns


@dataclass(frozen=True)
class Scenario:
    """Its showers have the seed `seed`, as has its background; its calibrations have `seed` + 1.

    Attributes
    ----------
    background, showers
        The number of events, as a share of the benchmark's.
    own
        The contenders that are calibrated, and get their thresholds, on this scenario's background.
    borrowed
        Those that keep the benchmark's calibration and thresholds.
    """

    title: str
    seed: int
    simulator: StationSimulator
    background: float
    showers: float
    own: tuple[str, ...] = ()
    borrowed: tuple[str, ...] = ()
    coreas: bool = False


@cache
def scenarios() -> dict[str, Scenario]:
    nominal = StationSimulator(station_layout(load_detector()), showers=SAMPLE)
    positions, all_four = nominal.layout.positions, ("snr", "paper", "filter", "station")
    spiral = 40 * units.m * np.sqrt(np.arange(1, 8) / 7) * np.exp(1j * GOLDEN_ANGLE * np.arange(7))
    further = positions.mean(axis=0) + np.column_stack([spiral.real, spiral.imag, np.zeros(7)])
    two, ten = (
        replace(nominal, layout=station_layout(detector_at(places)))
        for places in (positions[[0, 2]], np.vstack([positions, further]))
    )
    lpda = replace(nominal, antenna=NuRadioAntenna("analytic_LPDA"))
    town, late = replace(nominal, background=TOWN), replace(nominal, time_offsets=CLOCK_OFFSETS)
    return {
        BENCHMARK: Scenario("The benchmark", 5000, nominal, 1, 1, own=("snr", "paper", "filter", "ablated")),
        "coreas": Scenario("Real CoREAS pulses", 5010, nominal, 0, 0.15, borrowed=all_four, coreas=True),
        "antenna": Scenario("Another antenna", 5020, lpda, 0, 0.2, borrowed=all_four),
        "town": Scenario("Another background", 5030, town, 0.1, 0.25, own=all_four),
        "clocks": Scenario("Clock offsets", 5040, late, 0.1, 0.25, ("station", "timed"), ("paper",)),
        "two": Scenario("Two antennas", 5050, two, 0.1, 0.25, own=("station",)),
        "ten": Scenario("Ten antennas", 5060, ten, 0.02, 0.1, own=("station",)),
    }
