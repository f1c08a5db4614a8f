"""An evaluation as a folder of files, and as a few lines of text."""

import json
from pathlib import Path
from typing import Any

from radiocnn_modules.io.atomic import atomic_output
from radiocnn_modules.report.acceptance import acceptance_lines
from radiocnn_modules.report.performance_figures import FIGURES, METHOD_NAMES

NUMBERS_FILE = "evaluation.json"


def write_evaluation(folder: str | Path, numbers: dict[str, Any], overwrite: bool = False) -> None:
    """Write what `evaluate` returned as ``evaluation.json``, and a picture of each of its parts."""
    with atomic_output(folder, overwrite) as temporary:
        temporary.mkdir()
        (temporary / NUMBERS_FILE).write_text(json.dumps(numbers, allow_nan=False) + "\n", encoding="utf-8")
        for part, draw in FIGURES.items():
            if numbers[part] is not None:
                figure = draw(numbers[part])
                figure.suptitle(caption(numbers), parse_math=False)
                figure.savefig(temporary / f"{part}.png", dpi=130)
    # A picture left from another model would pass for this one's.
    for part in FIGURES:
        if numbers[part] is None:
            Path(folder, f"{part}.png").unlink(missing_ok=True)


def caption(numbers: dict[str, Any]) -> str:
    data = numbers["data"]
    return f"Model {numbers['model']['name']}: {data['pulses']} pulses on {data['background']} background"


def summary(numbers: dict[str, Any]) -> str:
    """The main figures, each with its 68 % interval."""
    data, roc, classifier = numbers["data"], numbers["roc"], numbers["classifier"]
    rows = {
        f"Background with a score of {classifier['threshold']} or more": classifier["background"]["rate"],
        **{
            f"Background passing the calibrated {name}": numbers["cuts"][cut]["background"]["all"]
            for cut, name in (("line", "line, per antenna"), ("snr", "SNR cut, per channel"))
            if cut in numbers["cuts"]
        },
        **{
            f"Pulses found at {100 * roc['nominal_pass_rate']:g} % per antenna: {METHOD_NAMES[method]}": found
            for method, found in roc["at_nominal"].items()
        },
    }
    width = max(map(len, rows))
    lines = [
        f"{caption(numbers)} ({data['signal_events']} and {data['background_events']} events)",
        *(f"  {label:<{width}}  {percent(figure)}" for label, figure in rows.items()),
    ]
    if numbers["acceptance"]:
        lines += acceptance_lines(numbers["acceptance"])
    if data["left_out_as_calibrated_on"]:
        lines.append(f"{data['left_out_as_calibrated_on']} events that set the thresholds were left out.")
    return "\n".join(filter(None, [*lines, numbers["calibration"]["mismatch"]]))


def percent(figure: dict[str, Any]) -> str:
    return f"{100 * figure['value']:.1f} % ({100 * figure['low']:.1f} to {100 * figure['high']:.1f})"
