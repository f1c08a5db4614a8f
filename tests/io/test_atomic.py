import pytest

from radiocnn_modules.errors import InputError
from radiocnn_modules.io.atomic import atomic_output


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_output(target, overwrite=True) as written:
        written.write_text("half")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_nothing_is_overwritten_unasked(tmp_path):
    with atomic_output(tmp_path / "new" / "out.txt") as written:
        written.write_text("first")
    with pytest.raises(InputError, match="--overwrite"), atomic_output(tmp_path / "new" / "out.txt"):
        pass
    assert (tmp_path / "new" / "out.txt").read_text() == "first"


def test_overwriting_a_folder_keeps_what_is_not_ours(tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights" / "stale").touch()
    (tmp_path / "thesis.tex").touch()
    with atomic_output(tmp_path, overwrite=True) as written:
        (written / "weights").mkdir(parents=True)
        (written / "weights" / "fresh").touch()
    left = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*"))
    assert left == ["thesis.tex", "weights", "weights/fresh"]


def test_a_file_never_replaces_a_folder(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="is a folder"), atomic_output(tmp_path, overwrite=True) as written:
        written.touch()
    assert (tmp_path / "thesis.tex").exists()
