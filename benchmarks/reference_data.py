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
        paths = [
            *(packaged / name for name in PACKAGED_SHOWERS),
            unpack_run(reference_folder(), Path(folder)),
        ]
        return [read_coreas(path) for path in paths]


def unpack_run(reference: Path, into: Path) -> Path:
    """GRAND's CoREAS run folder."""
    with tarfile.open(reference / "coreas_SIM006100.tar.xz") as archive:
        # Debian 12's Python has no filters yet.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(into)
    return into / "SIM006100"
