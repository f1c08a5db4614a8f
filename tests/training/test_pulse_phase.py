import numpy as np
import pytest

from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.networks.model import load_model
from radiocnn_modules.simulation.antenna import SkalaAntenna
from radiocnn_modules.training.calibrate import calibration_for
from radiocnn_modules.training.pulse_phase import expected_phase
from tests.stations import prototype


def test_an_antennas_phase_turns_the_expected_one_by_as_much():
    model, layout = load_model("whitened"), station_layout(prototype())
    values = calibration_for(model).periods[0].for_layout(layout)
    usual, turned = (
        expected_phase(layout, values.spectra, model.manifest, SkalaAntenna(phase=phase)) for phase in (0, 1)
    )
    assert turned == pytest.approx(usual * np.exp(1j), abs=0.01)
    assert usual == pytest.approx(complex(*values.false_alarms.phase), abs=0.2)
