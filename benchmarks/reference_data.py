"""Public data that is not part of this project: real CoREAS showers, measured spectra, a trained network."""

import os
import tarfile
import tempfile
from functools import cache
from importlib.resources import files
from pathlib import Path

from radiocnn_modules.containers.coreas import CoreasShower
from radiocnn_modules.io.coreas import read_coreas

PACKAGED_SHOWERS = ("example_event.h5", "greenland_starshape_32obs.hdf5", "example_data.hdf5")


def reference_folder() -> Path:
    if not os.environ.get("RADIOCNN_REFERENCE_DATA"):
        raise SystemExit("Set RADIOCNN_REFERENCE_DATA to the folder described in docs/contributing.md.")
    return Path(os.environ["RADIOCNN_REFERENCE_DATA"])


@cache
def real_showers() -> list[CoreasShower]:
    """The three showers that come with NuRadioMC, and one of GRAND's."""
    packaged = Path(str(files("NuRadioReco") / "examples" / "example_data"))
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(reference_folder() / "coreas_SIM006100.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        paths = [*(packaged / name for name in PACKAGED_SHOWERS), Path(folder) / "SIM006100"]
        return [read_coreas(path) for path in paths]
