import os
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from NuRadioReco.modules.io.eventReader import eventReader

from radiocnn_modules.containers.events import Reference, concatenate
from radiocnn_modules.containers.waveforms import Fault
from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import station_layout
from radiocnn_modules.io import array_files, events, text_table
from radiocnn_modules.io.events import (
    DamagedFileError,
    EventFile,
    ReadOptions,
    fingerprints,
    read_events,
    write_events,
)
from radiocnn_modules.io.tables import read_runs
from radiocnn_modules.simulation.station import StationSimulator
from tests.stations import prototype

STORED = Path(__file__).parents[1] / "stored" / "events.h5"
BARE = {"sampling_rate": 1.0, "axes": "event,channel,sample", "unit": "V"}
TRACES = np.random.default_rng(0).normal(0, 2e-5, (5, 6, 64)).astype(np.float32)


@pytest.fixture(scope="module")
def simulator():
    return StationSimulator(station_layout(prototype()), n_samples=200, max_shift=10)


@pytest.fixture(scope="module")
def showers(simulator):
    return simulator.events("showers", 20, seed=3)


def read(path, **options):
    return concatenate(list(read_events(path, prototype(), ReadOptions(**options), batch_size=7)))


@pytest.mark.parametrize("suffix", [".h5", ".nur"])
def test_all_that_is_written_comes_back(showers, tmp_path, suffix):
    path = tmp_path / f"events{suffix}"
    write_events(path, [showers[:8], showers[8:]], prototype())
    back = read(path)
    np.testing.assert_array_equal(back.waveforms.traces, showers.waveforms.traces)
    np.testing.assert_array_equal(back.waveforms.start_times, showers.waveforms.start_times)
    np.testing.assert_array_equal([back.run, back.event], [showers.run, showers.event])
    np.testing.assert_allclose(back.time, showers.time, rtol=0, atol=1e-6)
    for part in ("reference", "truth"):
        for field in fields(getattr(showers, part)):
            np.testing.assert_allclose(*(getattr(getattr(b, part), field.name) for b in (back, showers)))
    with EventFile(path, prototype(), ReadOptions(), truth=False) as file:
        (taken,) = file.take(np.array([1, 2, 17]))
        assert file.simulated and taken.truth is None and taken.event.tolist() == [1, 2, 17]
    np.testing.assert_array_equal(fingerprints(taken.waveforms), fingerprints(showers.waveforms)[[1, 2, 17]])
    with pytest.raises(InputError, match="--overwrite"):
        write_events(path, [showers], prototype())


def test_nuradioreco_reads_our_nur_files(showers, tmp_path):
    write_events(tmp_path / "events.nur", [showers], prototype())
    reader = eventReader()
    reader.begin(str(tmp_path / "events.nur"))
    traces = [evt.get_station().get_channel(3).get_trace() for evt in reader.run()]
    reader.end()
    np.testing.assert_array_equal(traces, showers.waveforms.traces[:, 1, 1])


@pytest.mark.parametrize("suffix", [".h5", ".nur"])
def test_raw_files_go_through_the_preprocessor(simulator, showers, tmp_path, suffix):
    path = tmp_path / f"raw{suffix}"
    write_events(path, simulator.batches("showers", 20, seed=3, raw=True), prototype(), raw=True)
    np.testing.assert_allclose(read(path, raw=True).waveforms.traces, showers.waveforms.traces, atol=1e-9)
    with pytest.raises(InputError, match="--raw"):
        read(path)


def test_counts_in_a_users_own_hdf5_file_as_in_the_manual(simulator, showers, tmp_path):
    counts = simulator.events("showers", 20, seed=3, raw=True).waveforms.traces.astype(np.int16)
    with h5py.File(tmp_path / "own.h5", "w") as file:
        file["traces"], file["time_unix"] = counts, showers.time
        file.attrs.update(axes="event,antenna,channel,sample", unit="counts", sampling_rate_ghz=1.0)
    batch = read(tmp_path / "own.h5", raw=True)
    np.testing.assert_allclose(batch.waveforms.traces, showers.waveforms.traces, atol=1e-9)
    np.testing.assert_array_equal(batch.time, showers.time)


def test_the_stored_file_opens():
    batch = read(STORED)
    assert batch.waveforms.traces.shape == (2, 3, 2, 64) and batch.event.tolist() == [0, 1]
    np.testing.assert_array_equal(
        batch.waveforms.traces.reshape(2, 6, 64)[..., 0], np.float32([np.arange(6) * 1e-6] * 2)
    )
    np.testing.assert_allclose(np.degrees(batch.reference.zenith), [30, 45])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
def test_any_order_of_axes_and_any_unit(tmp_path, order):
    np.save(tmp_path / "traces.npy", 1e6 * TRACES.astype(">f8").transpose(order))
    axes = ",".join(np.array(["events", "channels", "samples"])[list(order)])
    batch = read(tmp_path / "traces.npy", sampling_rate=0.8, axes=axes, unit="uV")
    np.testing.assert_allclose(batch.waveforms.traces.reshape(5, 6, 64), TRACES, rtol=1e-6)
    assert batch.waveforms.sampling_rate == 0.8 and batch.event.tolist() == [0, 1, 2, 3, 4]


def test_an_npz_file_may_say_everything_itself(tmp_path):
    own = {
        "axes": "event,channel,sample",
        "unit": "mV",
        "sampling_rate_mhz": 1000,
        "channel_ids": [3, 2, 1, 0, 4],
    }
    np.savez(
        tmp_path / "own.npz",
        traces=1e3 * TRACES[:, :5],
        zenith_deg=np.full(5, 90),
        event=np.arange(5) + 7,
        **own,
    )
    batch = read(tmp_path / "own.npz")
    np.testing.assert_allclose(batch.waveforms.traces[:, 0], TRACES[:, [3, 2]], rtol=1e-6)
    assert batch.waveforms.faults[0].tolist() == [Fault.NONE, Fault.NONE, Fault.MISSING]
    assert (batch.reference.zenith[0], batch.event[0]) == (np.pi / 2, 7)


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({}, {"axes": None}, "does not state its order of axes"),
        ({}, {"unit": None}, "does not state its unit"),
        ({}, {"sampling_rate": None}, "does not state its sampling rate"),
        ({}, {"sampling_rate": 1e9}, "outside"),
        ({}, {"axes": "event,sample,channel"}, "order of the axes"),
        ({"unit": "mV"}, {}, "the options say 'V'"),
        ({"format_version": 2}, {}, "Upgrade"),
        ({"zenith": np.zeros(5)}, {}, "no known unit"),
        ({"event": np.arange(4)}, {}, "shape"),
        ({"traces": TRACES[:, :4]}, {}, "do not fit station"),
        ({"traces": TRACES * 1j}, {}, "not real numbers"),
        ({"traces": TRACES * 1e6}, {}, "ADC counts"),
        ({"traces": TRACES * np.nan}, {}, "NaN"),
        ({"traces": TRACES[:0]}, {}, "no events"),
        ({"traces": np.array([print])}, {}, "damaged"),
    ],
)
def test_nothing_is_guessed(tmp_path, arrays, options, message):
    np.savez(tmp_path / "bad.npz", **{"traces": TRACES} | arrays)
    with pytest.raises(InputError, match=rf"bad\.npz.*{message}"):
        read_events(tmp_path / "bad.npz", prototype(), ReadOptions(**BARE | options))


def test_mixed_sampling_rates_are_refused(showers, tmp_path):
    slower = replace(showers, waveforms=replace(showers.waveforms, sampling_rate=0.8))
    with pytest.raises(InputError, match="must share sampling rate"):
        write_events(tmp_path / "mixed.h5", [showers, slower], prototype())
    assert not list(tmp_path.iterdir())
    for name, batches in {
        "a.h5": [showers],
        "b.h5": [slower],
        "mixed.nur": [showers[:2], slower[2:4]],
    }.items():
        write_events(tmp_path / name, batches, prototype())
    for names in (["a.h5", "b.h5"], ["mixed.nur"]):
        with pytest.raises(InputError, match="sampling rate"):
            read([tmp_path / name for name in names])


@pytest.mark.parametrize("suffix", [".h5", ".nur", ".npy", ".npz"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_file_that_is_cut_off_is_damaged(showers, tmp_path, suffix, share):
    path = tmp_path / f"short{suffix}"
    if suffix in (".h5", ".nur"):
        write_events(path, [showers[:3]], prototype())
    else:
        {".npy": np.save, ".npz": lambda path, traces: np.savez(path, traces=traces)}[suffix](path, TRACES)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(DamagedFileError, match="short"):
        read(path, **BARE)


def test_one_damaged_nur_event_leaves_the_others_readable(showers, tmp_path):
    path = tmp_path / "events.nur"
    write_events(path, [replace(showers[:3], truth=None, reference=Reference.unknown(3))], prototype())
    data = bytearray(path.read_bytes())
    first_event = 24 + int.from_bytes(data[18:24], "little") + 6
    data[first_event : first_event + 2] = b"\xff\xff"
    path.write_bytes(data)
    with EventFile(path, prototype(), ReadOptions()) as file:
        assert file.read(1, 3)[0].event.tolist() == [1, 2]
        with pytest.raises(DamagedFileError):
            file.read(0, 1)


def test_a_file_larger_than_memory_is_read_in_bounded_batches(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("traces", (10**6, 6, 10**5), "f4", chunks=(1, 1, 10**5))
    with EventFile(tmp_path / "huge.h5", prototype(), ReadOptions(**BARE)) as file:
        assert 0 < file.batch_size(256) * file.samples_per_event <= events.MAX_BATCH_SAMPLES


def test_files_that_are_read_whole_have_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(array_files, "MAX_NPZ_BYTES", 10**6)
    np.savez_compressed(tmp_path / "large.npz", traces=np.zeros((1000, 6, 64)))
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        read(tmp_path / "large.npz", **BARE)
    (tmp_path / "runs.csv").touch()
    os.truncate(tmp_path / "runs.csv", text_table.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_runs(tmp_path / "runs.csv")
