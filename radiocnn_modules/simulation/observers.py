"""A CoREAS shower as a station would record it, with an antenna on each observer."""

from dataclasses import dataclass, replace

import numpy as np
from NuRadioReco.framework.event import Event
from NuRadioReco.utilities import units

from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.framework.detector import Detector, detector_at, station_layout
from radiocnn_modules.framework.events import to_event
from radiocnn_modules.simulation.antenna import Antenna, SkalaAntenna
from radiocnn_modules.simulation.showers import Showers, observer_spectrum
from radiocnn_modules.simulation.station import StationSimulator

# A shower takes longer to cross all observers than a trace lasts. Each is read out on this coarse clock.
READOUT_STEP = 200 * units.ns


def observed_event(
    shower: CoreasShower, seed: int = 0, antenna: Antenna | None = None
) -> tuple[Event, Detector]:
    """An event of antenna voltages with simulated background, and the detector that goes with it.

    The antennas' positions and the pulses' times are CoREAS's own, up to one common delay.
    """
    det = detector_at(shower.positions)
    peaks = shower.start_times + np.linalg.norm(shower.fields, axis=1).argmax(axis=-1) / shower.sampling_rate
    readout = READOUT_STEP * np.round(peaks / READOUT_STEP)
    simulator = StationSimulator(
        station_layout(det),
        antenna or SkalaAntenna(),
        showers=_Observers(shower, peaks - readout),
        max_shift=0,
    )
    batch = simulator.batch("showers", 1, seed, index=0, keep_signal=False)
    waveforms = replace(batch.waveforms, start_times=batch.waveforms.start_times + readout[:, None])
    return to_event(replace(batch, waveforms=waveforms), 0), det


@dataclass(frozen=True, eq=False)
class _Observers:
    """The `ShowerSource` of one shower, for antennas that stand on its observers."""

    shower: CoreasShower
    arrival: np.ndarray

    def draw(
        self, n: int, positions: np.ndarray, n_samples: int, sampling_rate: float, rng: np.random.Generator
    ) -> Showers:
        shower = self.shower
        fields = [observer_spectrum(shower, i, n_samples, sampling_rate) for i in range(len(positions))]
        columns = shower.energy, shower.zenith, shower.azimuth, shower.core, fields, self.arrival
        return Showers(*(np.repeat([column], n, axis=0) for column in columns))
