"""A real CoREAS shower from file to direction, with an antenna on each observer.

Give it an HDF5 file or a run folder. By default it takes a shower that comes with NuRadioMC.
"""

import sys
from importlib.resources import files

from NuRadioReco.utilities import units

from radiocnn_modules import get_results
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.io.coreas import read_coreas
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut
from radiocnn_modules.reconstruction.directions import opening_angle
from radiocnn_modules.simulation.observers import observed_event

path = sys.argv[1] if len(sys.argv) > 1 else files("NuRadioReco") / "examples/example_data/example_event.h5"
shower = read_coreas(path)
evt, det = observed_event(shower)  # through the simulated antennas and electronics, with background
station = evt.get_station()

for module in [cnnClassifier(), cnnDenoiser(), qualityCut(), planeWaveDirectionFitter()]:
    module.begin()
    if module.run(evt, station, det) is False:
        sys.exit(f"The shower did not pass {type(module).__name__}.")

results = get_results(station)
n_used = sum(antenna.in_fit for antenna in results.antennas.values())
for name, source in [("CoREAS", shower), (f"{n_used} of {len(results.antennas)} antennas", results)]:
    print(f"{name}: zenith {source.zenith / units.deg:.2f} deg, azimuth {source.azimuth / units.deg:.2f} deg")
angle = opening_angle(results.zenith, results.azimuth, shower.zenith, shower.azimuth)
print(f"angle between them: {angle / units.deg:.2f} deg")
