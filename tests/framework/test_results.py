import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.modules.io.eventReader import eventReader
from NuRadioReco.modules.io.eventWriter import eventWriter

from radiocnn_modules import get_results
from radiocnn_modules.cnnDenoiser import cnnDenoiser
from radiocnn_modules.containers.results import FitReason
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.results import read_record
from tests.stations import METHODS, begun, chain, column, degrees_off, make_event, run, selectors

STORED = Path(__file__).parents[1] / "stored" / "results.nur"

# One interpreter serves two tests, since it takes seconds to start.
ELSEWHERE = """
import json, logging, pkgutil, sys, warnings
from importlib import import_module
import numpy as np
from NuRadioReco.modules.io import eventReader, eventWriter
import NuRadioReco.modules.channelBandPassFilter

sys.modules["radiocnn_modules"] = None
reader, writer = eventReader.eventReader(), eventWriter.eventWriter()
reader.begin(sys.argv[1])
writer.begin(sys.argv[2])
for evt in reader.run():
    writer.run(evt)
writer.end()
del sys.modules["radiocnn_modules"]

names = [name for name in sys.modules if name.split(".")[0] in ("NuRadioReco", "numpy")]

def state():
    found = {
        "numpy": repr([np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist()]),
        "logging": repr([(log.level, log.handlers) for log in map(logging.getLogger, ("", "NuRadioReco"))]),
    }
    for name in names:
        for key, value in list(vars(sys.modules[name]).items()):
            if not isinstance(value, type(sys)) and not key.startswith("__"):
                found[f"{name}.{key}"] = id(value)
                if isinstance(value, type) and name.startswith("NuRadioReco"):
                    found |= {f"{name}.{key}.{k}": id(v) for k, v in vars(value).items() if k[:2] != "__"}
    return found

before = state()
import radiocnn_modules
for module in pkgutil.iter_modules(radiocnn_modules.__path__):
    import_module(f"radiocnn_modules.{module.name}")
after = state()
changed = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
print(json.dumps({"changed": changed, "watched": len(before), "tensorflow": "tensorflow" in sys.modules}))
"""


def write(path, events):
    writer = eventWriter()
    writer.begin(str(path))
    for evt in events:
        writer.run(evt)
    writer.end()
    return path


def read(path):
    reader = eventReader()
    reader.begin(str(path))
    events = list(reader.run())
    reader.end()
    return events


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """Analysed events; those rewritten where radiocnn cannot be imported; what importing it then changed."""
    folder, events = tmp_path_factory.mktemp("results"), []
    for modules in [*map(chain, METHODS), [begun(cnnDenoiser, keep_input=True)]]:
        for broken in (False, True):
            evt, station, det = make_event()
            if broken:
                station.get_channel(1).set_trace(np.full(1000, np.nan), 1.0)
            run(modules, evt, station, det)
            events.append(evt)
    files = write(folder / "first.nur", events), folder / "second.nur"
    done = subprocess.run([sys.executable, "-c", ELSEWHERE, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return events, read(files[1]), json.loads(done.stdout)


def test_results_survive_a_rewrite_without_radiocnn(elsewhere):
    for written, reread in zip(*elsewhere[:2], strict=True):
        before, after = written.get_station(), reread.get_station()
        np.testing.assert_equal(vars(get_results(after)), vars(get_results(before)))
        assert after.get_parameters() == before.get_parameters()
        assert not after.has_triggered()


def test_importing_changes_nothing_in_nuradioreco_or_numpy(elsewhere):
    report = elsewhere[2]
    assert report["watched"] > 1000
    assert (report["changed"], report["tensorflow"]) == ([], False)


@pytest.mark.parametrize("method", METHODS)
def test_a_chain_may_go_on_from_a_file_after_any_module(method, tmp_path):
    evt, _, det = make_event()
    for index, module in enumerate(chain(method)):
        module.run(evt, evt.get_station(), det)
        (evt,) = read(write(tmp_path / f"{index}.nur", [evt]))
    unbroken = make_event()
    run(chain(method), *unbroken)
    assert get_results(evt.get_station()) == get_results(unbroken[1])


def test_the_stored_file_opens():
    found, broken = (evt.get_station() for evt in read(STORED))
    results = get_results(found)
    assert (results.method, results.model, results.fit_reason) == ("cnn", "paper", FitReason.OK)
    assert results.zenith == found[stnp.zenith]
    assert degrees_off(found) < 7
    assert min(column(found, "score")) > 0.9
    assert column(found, "pulse_time") == pytest.approx([467.5, 500.9, 531.6], abs=4)
    assert column(broken, "fault") == [Fault.NONE, Fault.NONE, Fault.MISSING]
    assert not get_results(broken).selected


def test_a_station_without_results_says_so():
    with pytest.raises(InputError, match="no radiocnn results"):
        get_results(make_event()[1])


def test_results_of_a_later_version_are_refused():
    arguments = make_event()
    run(selectors("snr"), *arguments)
    read_record(arguments[1])["format_version"] += 1
    with pytest.raises(InputError, match="Upgrade radiocnn"):
        get_results(arguments[1])
