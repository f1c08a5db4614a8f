import shutil
from pathlib import Path

import pytest

from radiocnn_modules.errors import InputError
from radiocnn_modules.search.progress import Progress
from tests.searches import stored_catalogue

STORED = Path(__file__).parents[1] / "stored" / "search"


def test_the_stored_search_opens():
    progress = Progress(STORED)
    plan = progress.read_plan()
    (piece,) = plan.slices()
    part = progress.read(piece)
    assert plan.settings.methods == ("snr",) and part["events"]["event"].tolist() == [0, 1]
    assert part["snr.results"]["selected"].sum() == len(stored_catalogue(STORED)) == 1


@pytest.mark.parametrize("name", ["plan.json", "000000.npz"])
def test_damaged_progress_is_refused_by_name(tmp_path, name):
    progress = Progress(shutil.copytree(STORED, tmp_path / "out"))
    path = progress.folder / name
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=name):
        progress.read(progress.read_plan().slices()[0])
