"""The commands that have no peer, from start to end, on a small and a large input."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed_search import seconds_of

COMMANDS = (
    "--help",
    "demo",
    "simulate showers --events 1000 --out showers.h5",
    "simulate background --events 1000 --out small.h5",
    "simulate background --events 20000 --seed 1 --out large.h5",
    "calibrate small.h5 --model whitened --out small-calibration.h5",
    "calibrate large.h5 --model whitened --out large-calibration.h5",
    "calibrate small.h5 --model paper --out paper-calibration.h5",
    "evaluate --model whitened --events 500 --out small-evaluation",
    "evaluate --model whitened --events 4000 --out large-evaluation",
)
IMPORTS = ("import radiocnn_modules", "import radiocnn_modules.cnnClassifier")


def rows() -> list[tuple[str, float, None]]:
    program = str(Path(sys.executable).with_name("radiocnn"))
    commands = {line: [sys.executable, "-c", line] for line in IMPORTS}
    commands |= {f"radiocnn {line}": [program, *line.split()] for line in COMMANDS}
    with TemporaryDirectory() as folder:
        return [
            (
                f"`{name}`",
                seconds_of(subprocess.run, command, cwd=folder, check=True, capture_output=True),
                None,
            )
            for name, command in commands.items()
        ]
