"""A model, described for people."""

import json
from textwrap import shorten

from radiocnn_modules.networks.base import Model


def describe(model: Model) -> str:
    manifest = model.manifest
    low, high = (edge * 1e3 for edge in manifest.band)
    first, last = manifest.pulse_range or (0, manifest.n_samples)
    rows = [
        ("name", model.name),
        ("description", manifest.description),
        ("identity", model.identity),
        ("architecture", manifest.architecture),
        ("input", f"{manifest.n_samples} samples × {manifest.n_channels} channel(s)"),
        ("sampling rate", f"{manifest.sampling_rate:g} GHz"),
        ("band", f"{low:g}-{high:g} MHz" if manifest.filter_input else "not stated: traces are not filtered"),
        ("normalisation", manifest.normalisation),
        ("pulse range", f"samples {first}-{last}"),
    ]
    for role, by_antenna in model.networks.items():
        for antenna_id, network in by_antenna.items():
            served = "any antenna" if antenna_id is None else f"antenna {antenna_id}"
            rows.append((role, f"{network.n_parameters:,} parameters, for {served}"))
    rows += [
        ("calibration", str(model.calibration_file or "none in the bundle")),
        ("command", manifest.command),
        ("seed", "" if manifest.seed is None else str(manifest.seed)),
    ]
    for title, entries in (("training data", manifest.training_data), ("figures", manifest.figures)):
        rows += [(title, shorten(f"{key}: {json.dumps(value)}", 92)) for key, value in entries.items()]
    return "\n".join(f"{label:<15}{text}" for label, text in rows if text)
