"""radiocnn's modules among NuRadioReco's own: from ADC counts to a file of cleaned showers.

radiocnn simulate showers --events 20 --raw --out raw.nur
python with_stock_modules.py raw.nur cleaned.nur
"""

import sys
from pathlib import Path

from NuRadioReco.framework.parameters import channelParameters as chp
from NuRadioReco.modules.channelResampler import channelResampler
from NuRadioReco.modules.channelSignalReconstructor import channelSignalReconstructor
from NuRadioReco.modules.io.eventReader import eventReader
from NuRadioReco.modules.io.eventWriter import eventWriter
from NuRadioReco.utilities import units

from radiocnn_modules import get_results, load_detector
from radiocnn_modules.channelPreprocessor import channelPreprocessor
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.planeWaveDirectionFitter import planeWaveDirectionFitter
from radiocnn_modules.qualityCut import qualityCut

source, target = sys.argv[1:]
if Path(target).with_suffix(".nur").exists():
    sys.exit(f"{target} exists, and eventWriter would replace it. Choose another name.")

det = load_detector()
reader, writer = eventReader(), eventWriter()
preprocessor, classifier, denoiser = channelPreprocessor(), cnnClassifier(), cnnDenoiser()
cut, fitter = qualityCut(), planeWaveDirectionFitter()
resampler, reconstructor = channelResampler(), channelSignalReconstructor()
modules = [preprocessor, classifier, denoiser, cut, fitter, resampler, reconstructor]
reader.begin(source)
writer.begin(target)
for module in modules:
    module.begin()

for evt in reader.run():
    station = evt.get_station()
    preprocessor.run(evt, station, det)
    classifier.run(evt, station, det)
    denoiser.run(evt, station, det)
    if cut.run(evt, station, det) and fitter.run(evt, station, det):
        # From here on, NuRadioReco's modules see the pulses without their background.
        resampler.run(evt, station, det, sampling_rate=4 * units.GHz)
        reconstructor.run(evt, station, det, snr_only=True)
        writer.run(evt)
        score = get_results(station).antennas[1].score
        peak = station.get_channel(0)[chp.maximum_amplitude_envelope] / units.mV
        print(f"event {evt.get_id()}: antenna 1 scores {score:.2f}, and channel 0 peaks at {peak:.3f} mV")

for module in [reader, writer, *modules]:
    module.end()
