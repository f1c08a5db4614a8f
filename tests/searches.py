"""Small simulated seasons, and searches of them."""

from dataclasses import replace
from functools import cache

import numpy as np
from astropy.table import Table

from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.io.events import write_events
from radiocnn_modules.search.run import Outputs, Settings, search
from radiocnn_modules.simulation.station import StationSimulator
from tests.stations import prototype

N_EVENTS = 120


@cache
def simulated(kind, n_events=N_EVENTS, seed=11):
    return replace(StationSimulator(station_layout(prototype())).events(kind, n_events, seed), truth=None)


def written(path, *batches):
    write_events(path, batches, prototype(), simulated=True)
    return path


def split_into_files(folder, count, events=None):
    events = simulated("showers") if events is None else events
    parts = np.array_split(np.arange(len(events)), count)
    return [written(folder / f"part{index}.h5", events[rows]) for index, rows in enumerate(parts)]


def quick_search(files, out, *, background=(), workers=1, run=None, outputs=None, **settings):
    """With the cheapest method and no report, unless told otherwise."""
    settings = Settings(**{"methods": "snr", **settings})
    outputs = outputs or Outputs(report=False)
    return search(files, out, settings, background=background, outputs=outputs, workers=workers, **run or {})


def stored_catalogue(out):
    return Table.read(out / "candidates.ecsv")


def assert_same_candidates(found, expected, rtol=1e-5, ignore=("file", "row")):
    """The rounding of a single-precision FFT depends on a trace's place in its batch."""
    assert len(found) == len(expected) > 0
    for name in set(expected.colnames) - set(ignore):
        if expected[name].dtype.kind == "f":
            np.testing.assert_allclose(found[name], expected[name], rtol=rtol, err_msg=name)
        else:
            assert found[name].tolist() == expected[name].tolist(), name
