"""The rules of docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import radiocnn_modules

PACKAGE = Path(radiocnn_modules.__file__).parent
# From the bottom up. A package imports only from its own layer and from those before it.
LAYERS = (
    ("errors", "threads"),
    ("containers",),
    ("dsp",),
    ("reconstruction",),
    ("simulation", "io", "networks", "framework", "detector_descriptions"),
    ("search", "training", "report"),
)


def layer_of(name):
    return next((index for index, names in enumerate(LAYERS) if name in names), len(LAYERS))


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.rglob("*.py")
        for name in imports_of(path)
        if name.startswith("radiocnn_modules.")
        and layer_of(name.split(".")[1]) > layer_of(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert not upward


def test_help_loads_no_heavy_library():
    script = """
import sys
from radiocnn_modules.cli.main import COMMANDS, main
for command in COMMANDS:
    main([command, "--help"], standalone_mode=False)
assert not {"NuRadioReco", "scipy", "keras", "onnxruntime", "matplotlib", "astropy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
