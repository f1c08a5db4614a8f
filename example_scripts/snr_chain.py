"""Find air showers in a file of antenna voltages, and print their directions.

Give it a .nur file, such as the one from `radiocnn simulate showers --events 20 --out showers.nur`.
"""

import sys

from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.modules.io.eventReader import eventReader
from NuRadioReco.utilities import units

from radiocnn_modules import load_detector
from radiocnn_modules.channelBandpassFilter import channelBandpassFilter
from radiocnn_modules.directionCut import directionCut
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.snrReferenceSelector import snrReferenceSelector

modules = [
    channelBandpassFilter(),
    snrReferenceSelector(),
    planeWaveDirectionFitter(),
    directionCut(),
]

det = load_detector()
reader = eventReader()
reader.begin(sys.argv[1])
for module in modules:
    module.begin()

for evt in reader.run():
    for station in evt.get_stations():
        # Filters and networks return None. The first cut that returns False ends the chain.
        if all(module.run(evt, station, det) is not False for module in modules):
            zenith, azimuth = station[stnp.zenith] / units.deg, station[stnp.azimuth] / units.deg
            print(f"event {evt.get_id()}: zenith {zenith:.1f} deg, azimuth {azimuth:.1f} deg")

for module in [reader, *modules]:
    module.end()
