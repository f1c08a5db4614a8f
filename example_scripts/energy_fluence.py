"""The energy fluence of a real CoREAS shower: denoised traces go on to the stock voltageToEfieldConverter.

Give it an HDF5 file or a run folder. By default it takes a shower that comes with NuRadioMC.
"""

import sys
from importlib.resources import files

import numpy as np
from NuRadioReco.modules.voltageToEfieldConverter import voltageToEfieldConverter
from NuRadioReco.utilities import units
from NuRadioReco.utilities.trace_utilities import get_electric_field_energy_fluence

from radiocnn_modules import get_results
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.dsp.filters import box_filter
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.io.coreas import read_coreas
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut
from radiocnn_modules.simulation.antenna import antenna_by_name
from radiocnn_modules.simulation.observers import observed_event

path = sys.argv[1] if len(sys.argv) > 1 else files("NuRadioReco") / "examples/example_data/example_event.h5"
shower = read_coreas(path)
# The converter undoes the antenna that the detector description names, so simulate that one.
evt, det = observed_event(shower, antenna=antenna_by_name("analytic_LPDA"))
station = evt.get_station()

for module in [cnnClassifier(), cnnDenoiser(), qualityCut(), planeWaveDirectionFitter()]:
    module.begin()
    if module.run(evt, station, det) is False:
        sys.exit(f"The shower did not pass {type(module).__name__}.")

converter, ratios = voltageToEfieldConverter(), []
antennas = zip(
    get_results(station).antennas.items(), station_layout(det).channel_ids, shower.fields, strict=True
)
print("antenna  strength  fluence  CoREAS (eV/m², 70-350 MHz)")
for (antenna_id, antenna), channel_ids, true_field in antennas:
    # A weak pulse's trace is a cautious average, and holds less than its energy.
    if not antenna.passed or antenna.pulse_energy_limit is not None:
        continue
    converter.run(evt, station, det, use_channels=channel_ids.tolist())
    field = station.get_electric_fields()[-1]
    fluence = get_electric_field_energy_fluence(field.get_trace(), field.get_times()).sum()

    in_band = box_filter(np.pad(true_field, [(0, 0), (0, 4 * true_field.shape[1])]), shower.sampling_rate)
    true = get_electric_field_energy_fluence(
        in_band, np.arange(in_band.shape[1]) / shower.sampling_rate
    ).sum()
    ratios.append(fluence / true)
    unit = units.eV / units.m**2
    print(f"{antenna_id:7d}  {antenna.pulse_strength:8.0f}  {fluence / unit:7.1f}  {true / unit:6.1f}")

low, median, high = np.quantile(ratios, [0.16, 0.5, 0.84])
print(
    f"fluence over CoREAS's in {len(ratios)} antennas: median {median:.3f}, 68 % in {low:.3f} to {high:.3f}"
)
