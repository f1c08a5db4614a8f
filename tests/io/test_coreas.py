import shutil
from importlib.resources import files

import h5py
import numpy as np
import pytest
from NuRadioReco.framework.parameters import showerParameters as shp
from NuRadioReco.modules.io.coreas import coreas as stock
from NuRadioReco.utilities import units
from radiotools import coordinatesystems, helper

from benchmarks.reference_data import unpack_run
from radiocnn_modules.errors import InputError
from radiocnn_modules.io.coreas import read_coreas

EXAMPLES = files("NuRadioReco") / "examples" / "example_data"
HDF5_FILES = ["example_event.h5", "greenland_starshape_32obs.hdf5", "example_data.hdf5"]


@pytest.fixture(scope="module")
def real_folder(reference_data, tmp_path_factory):
    return unpack_run(reference_data, tmp_path_factory.mktemp("coreas"))


@pytest.fixture
def small_folder(tmp_path):
    folder = tmp_path / "run"
    (folder / "SIM000001_coreas").mkdir(parents=True)
    (folder / "SIM000001.reas").write_text(
        "# parameters\nCoreCoordinateNorth = 100 ; in cm\nCoreCoordinateWest = 200\n"
        "CoreCoordinateVertical = 284000\nTimeResolution = 2e-10 ; in s\nShowerZenithAngle = 33\n"
        "Comment =\nCorsikaParameterFile = RUN000001.inp\n"
    )
    (folder / "RUN000001.inp").write_text("ERANGE 1e8 1e8\nTHETAP 0 60\nPHIP 90 90\nMAGNET 16.75 -51.96\n")
    (folder / "SIM000001.list").write_text(
        "AntennaPosition = 1000 2000 284000 a\nAntennaPosition = 0 0 284000 b gamma 1 1e35\n"
    )
    for name, length in (("a", 4), ("b", 3)):
        rows = [[1e-8 + 2e-10 * i, 1e-9, 2e-9, 3e-9] for i in range(length)]
        np.savetxt(folder / "SIM000001_coreas" / f"raw_{name}.dat", rows, fmt="%.4e")
    return folder


@pytest.mark.parametrize("declination", [0, -30 * units.deg])
@pytest.mark.parametrize("name", HDF5_FILES)
def test_hdf5_files_agree_with_nuradioreco(name, declination):
    ours, theirs = (
        read_coreas(EXAMPLES / name, declination),
        stock.read_CORSIKA7(EXAMPLES / name, declination),
    )
    shower = theirs.get_first_sim_shower()
    assert ours.energy == pytest.approx(shower[shp.energy])
    assert (ours.zenith, ours.azimuth) == pytest.approx((shower[shp.zenith], shower[shp.azimuth]))
    assert ours.magnetic_field == pytest.approx(shower[shp.magnetic_field_vector], abs=1e-6)
    assert ours.core == pytest.approx(shower[shp.core])
    frame = coordinatesystems.cstrafo(ours.zenith, ours.azimuth, ours.magnetic_field)
    fields = theirs.get_station(0).get_sim_station().get_electric_fields()
    assert len(fields) == len(ours.fields)
    # Turning the whole scene leaves the on-sky components alone. NuRadioReco 3.1's change with the
    # declination, and gain a component along the axis, so its unturned ones are the truth.
    unturned = stock.read_CORSIKA7(EXAMPLES / name, 0).get_station(0).get_sim_station().get_electric_fields()
    for index, field in enumerate(fields):
        assert ours.positions[index] == pytest.approx(field.get_position())
        assert ours.start_times[index] == pytest.approx(field.get_trace_start_time())
        assert ours.sampling_rate == pytest.approx(field.get_sampling_rate())
        on_sky = frame.transform_from_ground_to_onsky(ours.fields[index])
        np.testing.assert_allclose(on_sky, unturned[index].get_trace(), atol=1e-6 * np.abs(on_sky).max())


def check_physics(shower):
    axis = helper.spherical_to_cartesian(shower.zenith, shower.azimuth)
    offsets = shower.positions - shower.core
    near = np.linalg.norm(np.cross(offsets, axis), axis=-1) < 160
    peak = np.square(shower.fields).sum(axis=1).argmax(axis=-1)
    delay = shower.start_times + peak / shower.sampling_rate + offsets @ axis / 0.2998
    assert near.sum() >= 8 and np.abs(delay[near]).max() < 15 < np.ptp(offsets[near] @ axis)
    # Over a star, the radial charge-excess field cancels. What is left points against v × B.
    field = shower.fields[np.arange(len(peak)), :, peak][near].mean(axis=0)
    assert helper.get_angle(field, -np.cross(-axis, shower.magnetic_field)) < 10 * units.deg


@pytest.mark.parametrize("name", HDF5_FILES)
def test_pulses_follow_the_plane_wave_and_the_lorentz_force(name):
    check_physics(read_coreas(EXAMPLES / name, 0.7))


def test_a_real_run_folder(real_folder):
    shower = read_coreas(real_folder)
    assert (shower.energy, np.degrees(shower.zenith), len(shower.positions)) == pytest.approx((1e17, 55, 160))
    # CoREAS wrote the angle between momentum and field into the run's second .reas file.
    towards = -helper.spherical_to_cartesian(shower.zenith, shower.azimuth)
    assert np.degrees(helper.get_angle(towards, shower.magnetic_field)) == pytest.approx(44.6134, abs=1e-3)
    check_physics(shower)


def test_units_axes_padding_and_a_drawn_zenith(small_folder):
    shower = read_coreas(small_folder / "SIM000001.reas")
    assert np.degrees([shower.zenith, shower.azimuth]) == pytest.approx([33, 0])  # moving west: from the east
    assert shower.core == pytest.approx([-2, 1, 2840])
    assert shower.positions[0] == pytest.approx([-20, 10, 2840])
    assert shower.fields[1, :, 0] / (units.micro * units.V) == pytest.approx([-59.96, 29.98, 89.94], rel=1e-3)
    assert not shower.fields[1, :, 3].any()
    assert (*shower.start_times, shower.sampling_rate) == pytest.approx((10, 10, 5))


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("SIM000001_coreas/raw_a.dat", "0 1 2 3\n2e-10 1 2 3", "cut off"),
        ("SIM000001_coreas/raw_a.dat", "0 1 2 3\n4e-10 1 2 3\n", "ResolutionReductionScale"),
        ("SIM000001_coreas/raw_a.dat", "0 1 2 3\n2e-10 nan 2 3\n", "not finite"),
        ("SIM000001.list", "AntennaPosition = 0 0 0 c\n", "raw_c.dat"),
        ("RUN000001.inp", "ERANGE 1e8 1e8\n", "MAGNET"),
    ],
)
def test_a_broken_folder_names_the_cause(small_folder, file, text, message):
    (small_folder / file).write_text(text)
    with pytest.raises(InputError, match=message):
        read_coreas(small_folder)


def test_other_hdf5_files_are_refused(tmp_path):
    h5py.File(tmp_path / "other.h5", "w").close()
    shutil.copy(EXAMPLES / HDF5_FILES[2], tmp_path / "cut.h5")
    with (tmp_path / "cut.h5").open("r+b") as file:
        file.truncate(50_000)
    for name in ("other.h5", "cut.h5"):
        with pytest.raises(InputError, match=name):
            read_coreas(tmp_path / name)


def test_a_fuzzed_folder_gives_finite_numbers_or_a_clear_error(small_folder, mutations):
    refused = 0
    for path in sorted(path for path in small_folder.rglob("*") if path.is_file()):
        original = path.read_bytes()
        for mutated in mutations(original, 120):
            path.write_bytes(mutated)
            try:
                shower = read_coreas(small_folder)
            except InputError:
                refused += 1
            else:
                assert all(np.isfinite(value).all() for value in list(vars(shower).values())[1:])
        path.write_bytes(original)
    assert 100 < refused < 600
