from dataclasses import replace

import numpy as np
import pytest

from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import load_detector, station_layout
from radiocnn_modules.simulation.station import StationSimulator
from radiocnn_modules.training.splitting import ShowerStream, split_events, split_showers


def test_an_event_and_its_copies_fall_on_one_side():
    events = StationSimulator(station_layout(load_detector()), n_samples=64).events(
        "background", 1000, seed=1
    )
    copies = replace(events, event=events.event + 1000)[::-1]

    def side(seed, held_out):
        batches = split_events([events[:300], events[300:], copies], 0.2, seed, held_out)
        return {number % 1000 for batch in batches for number in batch.event}

    assert side(0, True) | side(0, False) == set(range(1000))
    assert not side(0, True) & side(0, False)
    assert 160 < len(side(0, True)) < 240
    assert len(side(0, True) & side(1, True)) < 70


def test_a_shower_falls_on_one_side_however_it_is_spelled():
    training, held_out = split_showers([*(f"{n}.h5" for n in range(10)), "./3.h5"], 0.2, seed=0)
    assert (len(training), len(held_out), len({*training, *held_out})) == (8, 2, 10)
    with pytest.raises(InputError, match="at least two"):
        split_showers(["a.h5", "./a.h5"], 0.2, seed=0)


def test_a_stream_moves_through_the_whole_library():
    fields = np.zeros((1, 3, 64))
    fields[0, 1, 10:20] = 1
    place = np.zeros(3), np.array([0, 1.0, 1]), np.zeros((1, 3))
    showers = [CoreasShower("", energy, 0.3, 0, *place, fields, np.zeros(1), 1.0) for energy in range(100)]
    stream, rng = ShowerStream(showers, n_draws=1000), np.random.default_rng(0)
    energies = [stream.draw(100, np.zeros((1, 3)), 64, 1.0, rng).energy for _ in range(10)]
    assert max(np.ptp(drawn) for drawn in energies) < 32
    assert len(np.unique(energies)) > 95
