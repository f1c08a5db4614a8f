import re
import subprocess
import sys

from click.testing import CliRunner

from radiocnn_modules.cli.main import main
from radiocnn_modules.search.chains import METHODS

WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from radiocnn_modules.cli.main import main
main(["demo", "--events", "60"])
"""


def test_the_demo_compares_every_method_anywhere_and_without_tensorflow(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TENSORFLOW], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "240/240" in done.stderr
    assert "SIMULATED" in done.stdout
    assert "not set to the same false-positive rate" in done.stdout
    for method in METHODS.values():
        row = re.search(rf"^{method.label} +\S+ +(\d+) \(\d+ %\) +(\S+) deg +\d+ +(\d+)$", done.stdout, re.M)
        found, error, false_positives = map(float, row.groups())
        assert (found > 10, error < 3, false_positives) == (True, True, 0)
    assert (tmp_path / "radiocnn-demo/comparison.txt").read_text() in done.stdout
    assert (tmp_path / "radiocnn-demo/event.png").read_bytes().startswith(b"\x89PNG")


def test_another_run_overwrites_only_when_asked(tmp_path):
    (tmp_path / "event.png").write_text("mine")
    command = ["demo", "--events", "10", "--out", str(tmp_path)]
    assert "event-2.png" in CliRunner().invoke(main, command).output
    assert (tmp_path / "event.png").read_text() == "mine"
    assert CliRunner().invoke(main, [*command, "--overwrite"]).exit_code == 0
    assert (tmp_path / "event.png").read_bytes().startswith(b"\x89PNG")
