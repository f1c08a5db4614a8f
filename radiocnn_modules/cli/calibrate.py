"""``radiocnn calibrate``"""

from pathlib import Path
from typing import Any

import click

from radiocnn_modules.cli.options import (
    EXISTING_FILE,
    FileLists,
    Frequency,
    magnetic_field_option,
    overwrite_option,
    reading_options,
)


@click.command(cls=FileLists)
@click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--model", default="whitened", help="Shipped name, bundle or Keras file; none for the SNR method alone."
)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="An HDF5 file.")
@click.option(
    "--pass-rate",
    type=click.FloatRange(0, 0.5, min_open=True),
    default=0.05,
    help="Fraction of background that passes, per antenna (networks) and per channel (SNR).",
)
@click.option("--period-days", type=click.FloatRange(0), default=7.0, help="0 for a single period.")
@click.option("--pool", is_flag=True, help="One threshold for all antennas, for small samples.")
@click.option("--snr-band", type=Frequency(), nargs=2, help="The SNR method's.  [default: 100MHz 230MHz]")
@click.option("--max-events", type=click.IntRange(1), default=100_000, help="Used for the thresholds.")
@click.option("--antenna", default="skala", help="For the injected pulses: skala, or one of NuRadioReco's.")
@click.option(
    "--timing-showers",
    type=EXISTING_FILE,
    multiple=True,
    help="Triggered events with a reference direction, to fit each antenna's time offset.",
)
@magnetic_field_option
@overwrite_option
@reading_options
def calibrate(
    files: tuple[Path, ...],
    model: str,
    out: Path,
    period_days: float,
    antenna: str,
    timing_showers: tuple[Path, ...],
    overwrite: bool,
    detector: Path | None,
    read_options: Any,
    **settings: Any,
) -> None:
    """Set spectra and thresholds from forced-trigger events."""
    from radiocnn_modules.cli.event_input import EventInput, refuse_input_as_output
    from radiocnn_modules.framework.detector import load_detector
    from radiocnn_modules.io.atomic import refuse_existing
    from radiocnn_modules.io.calibration import write_calibration
    from radiocnn_modules.networks.model import load_model
    from radiocnn_modules.report.calibration_summary import summary
    from radiocnn_modules.simulation.antenna import antenna_by_name
    from radiocnn_modules.training.calibrate import calibrate as run

    refuse_input_as_output(out, files + timing_showers)
    refuse_existing(out, overwrite)
    networks = None if model.lower() == "none" else load_model(model)
    det = load_detector(detector)
    events = EventInput(files, det, read_options)
    showers = EventInput(timing_showers, det, read_options).batches("Timing") if timing_showers else None
    stages = iter(["Spectra", "Thresholds"])
    calibration = run(
        lambda: events.batches(next(stages)),
        networks,
        period=period_days or None,
        antenna=antenna_by_name(antenna),
        timing_showers=showers,
        source=events.origin,
        **{name: value for name, value in settings.items() if value is not None},
    )
    write_calibration(out, calibration, overwrite)
    click.echo(f"{summary(calibration)}\nWrote {out}")
