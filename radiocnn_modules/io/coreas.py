"""CoREAS showers, from HDF5 files and run folders.

CORSIKA's x points to magnetic north and its y to the west; lengths are in cm, times in s and fields in
statvolt/cm. Its azimuth is that of the momentum, counter-clockwise from magnetic north.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.errors import InputError

VOLT_PER_METRE = 2.99792458e4  # in one statvolt/cm
MICROTESLA = 1e-6 * 1e9  # NuRadioReco's tesla is V·ns/m²

# Each observer's position (3,) and its table of time and field (samples, 4), as CoREAS writes them.
Observers = dict[str, tuple[np.ndarray, np.ndarray]]


def read_coreas(path: str | Path, declination: float = 0.0) -> CoreasShower:
    """Read one shower.

    Parameters
    ----------
    path
        An HDF5 file from CoREAS's converter, or a run folder with the ``.inp``, ``.reas`` and ``.list``
        files and the ``SIM*_coreas`` folder. Where one folder holds many runs, give the ``.reas`` file.
    declination
        Of the magnetic field, east of north. With zero, y is magnetic north. The prototype station has -30°.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    read = _read_folder if path.is_dir() or path.suffix == ".reas" else _read_hdf5
    try:
        return _shower(path.stem, *read(path), declination)
    except KeyError as error:
        raise InputError(f"{path} is not a complete CoREAS shower: it lacks {error}.") from error
    except (OSError, ValueError, IndexError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} cannot be read as a CoREAS shower: {error}") from error


def _read_hdf5(path: Path) -> tuple[Mapping[str, Any], Observers]:
    with h5py.File(path) as file:
        observers = {
            name: (data.attrs["position"], data[()]) for name, data in file["CoREAS/observers"].items()
        }
        return {**file["inputs"].attrs, **file["CoREAS"].attrs}, observers


def _read_folder(path: Path) -> tuple[Mapping[str, Any], Observers]:
    if path.is_dir():
        runs = [run for run in path.glob("*.reas") if run.with_name(f"{run.stem}_coreas").is_dir()]
        if len(runs) != 1:
            raise ValueError(
                f"it holds {len(runs)} pairs of NAME.reas and NAME_coreas/, not one. Give a .reas file."
            )
        path = runs[0]
    settings: dict[str, Any] = {words[0]: words[1:] for words in _words(path) if words[1:]}
    steering = path.with_name(settings.get("CorsikaParameterFile", [f"{path.stem}.inp"])[0].split("/")[-1])
    if not steering.exists():
        steering = path.with_suffix(".inp")
    settings |= {words[0].upper(): words[1:] for words in _words(steering)}
    observers = {}
    for words in _words(path.with_suffix(".list")):
        if words[0] != "AntennaPosition" or len(words) < 5:
            raise ValueError(
                f"'{' '.join(words)[:60]}' in the .list file is not 'AntennaPosition = x y z name'."
            )
        text = (path.with_name(f"{path.stem}_coreas") / f"raw_{words[4]}.dat").read_text()
        if not text.endswith("\n") or not text.strip():
            raise ValueError(f"raw_{words[4]}.dat is empty or cut off.")
        observers[words[4]] = (
            np.array(words[1:4], float),
            np.loadtxt(text.splitlines(), ndmin=2, comments=None),
        )
    return settings, observers


def _words(path: Path) -> Iterable[list[str]]:
    lines = path.read_text(errors="replace").splitlines()
    return filter(None, (re.split("[;#]", line)[0].replace("=", " ").split() for line in lines))


def _shower(name: str, settings: Mapping[str, Any], observers: Observers, declination: float) -> CoreasShower:
    def numbers(key: str, count: int = 1) -> np.ndarray:
        values = np.atleast_1d(settings[key])[:count].astype(float)
        if len(values) < count or not np.isfinite(values).all():
            raise ValueError(f"{key} needs {count} finite numbers.")
        return values

    def drawn(steering_key: str, result_key: str, factor: float = 1.0) -> float:
        """CORSIKA draws from a range, and CoREAS writes the outcome to the .reas file when the run ends."""
        low, high = numbers(steering_key, 2)
        return float(low * factor if low == high else numbers(result_key)[0])

    if not observers:
        raise ValueError("it has no observers.")
    step = numbers("TimeResolution")[0]
    for observer, (position, table) in observers.items():
        if table.ndim != 2 or table.shape[1] != 4 or len(table) < 2 or np.shape(position) != (3,):
            raise ValueError(f"observer {observer} needs a position, and rows of time, Ex, Ey and Ez.")
        if not (np.isfinite(table).all() and np.isfinite(position).all() and np.abs(table).max() < 1e6):
            raise ValueError(f"observer {observer} holds numbers that are not finite.")
        if step <= 0 or not np.allclose(np.diff(table[:, 0]), step, rtol=0.05, atol=0):
            raise ValueError(
                f"observer {observer} is not sampled every {step:g} s. "
                "Simulate with ResolutionReductionScale = 0."
            )
    sin, cos = np.sin(declination), np.cos(declination)
    to_east_north_up = np.array([[sin, -cos, 0], [cos, sin, 0], [0, 0, 1]])
    positions, tables = zip(*observers.values(), strict=True)
    fields = np.zeros((len(tables), 3, max(map(len, tables))))
    for field, table in zip(fields, tables, strict=True):
        field[:, : len(table)] = to_east_north_up @ table[:, 1:].T * VOLT_PER_METRE
    core = np.concatenate([numbers(f"CoreCoordinate{axis}") for axis in ("North", "West", "Vertical")])
    north, down = numbers("MAGNET", 2)
    return CoreasShower(
        name=name,
        energy=drawn("ERANGE", "PrimaryParticleEnergy", 1e9),
        zenith=np.radians(drawn("THETAP", "ShowerZenithAngle")),
        azimuth=(np.radians(270 + drawn("PHIP", "ShowerAzimuthAngle")) - declination) % (2 * np.pi),
        core=to_east_north_up @ core / 100,
        magnetic_field=to_east_north_up @ [north, 0, -down] * MICROTESLA,
        positions=np.array(positions) @ to_east_north_up.T / 100,
        fields=fields,
        start_times=np.array([table[0, 0] for table in tables]) * 1e9,
        sampling_rate=float(1e-9 / step),
    )
