"""The station search's efficiency against the pulse's position in the trace."""

from dataclasses import replace

import numpy as np

from benchmarks.yields.counting import Records
from radiocnn_modules.containers.calibration import StationCalibration
from radiocnn_modules.networks.whitened import WhitenedModel
from radiocnn_modules.reconstruction.station_search import search_station
from radiocnn_modules.search.chains import PAPER_FALSE_POSITIVE_FRACTION
from radiocnn_modules.simulation.showers import ShowerPopulation
from radiocnn_modules.simulation.station import StationSimulator

SEED = 5070
# When the shower reaches the station's centre, in samples. The outermost two on each side are edges.
POSITIONS = np.array([25, 75, 150, 250, 375, 500, 625, 750, 850, 925, 975])
INNER = slice(2, -2)
# Near the threshold, where the position matters most.
POPULATION = ShowerPopulation((10**16.3, 1e19), -2, max_distance=200)


def found_by_position(
    simulator: StationSimulator, model: WhitenedModel, calibration: StationCalibration, n_showers: int
) -> Records:
    """(showers, positions): each shower's pulses are moved through one background event, guided search."""
    simulator, found = replace(simulator, showers=POPULATION, max_shift=0), []
    n_samples = simulator.n_samples
    for batch in simulator.batches("showers", n_showers, SEED):
        noise = batch.waveforms.traces - batch.truth.signal
        padded, columns = np.pad(batch.truth.signal, [(0, 0)] * 3 + [(n_samples // 2,) * 2]), []
        for position in POSITIONS:
            waveforms = batch.waveforms.with_traces(
                noise + padded[..., n_samples - position :][..., :n_samples]
            )
            evidence = model.evidence(waveforms, calibration.spectra)
            result, _ = search_station(evidence, waveforms.layout, calibration.false_alarms, batch.reference)
            columns.append(result.false_alarm_probability <= PAPER_FALSE_POSITIVE_FRACTION)
        found.append(np.transpose(columns))
    return {"found": np.concatenate(found)}
