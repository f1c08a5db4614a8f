"""``radiocnn train``"""

import shlex
import sys
from importlib.util import find_spec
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
@click.option("--background", required=True, multiple=True, type=EXISTING_FILE, help="Forced-trigger events.")
@click.option(
    "--showers",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="CoREAS HDF5 files or run folders.  [default: the parametric model]",
)
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The new bundle."
)
@click.option("--architecture", help="paper or whitened.  [default: that of --from, else paper]")
@click.option("--from", "start_from", help="Fine-tune this shipped model or bundle.  [default: from scratch]")
@click.option("--per-antenna", is_flag=True, help="One set of networks for each antenna.")
@click.option("--seed", type=int, default=0)
@click.option("--epochs", type=int, default=50, help="The most for each network.")
@click.option(
    "--epochs-for", type=(str, int), multiple=True, help="Another limit for one, as in: denoiser 3."
)
@click.option("--patience", type=int, default=10, help="Epochs without improvement that end a fit.")
@click.option("--minutes", type=float, help="Limit on the fitting of all networks together.")
@click.option("--validation-fraction", type=float, default=0.2, help="Held out; it also calibrates.")
@click.option(
    "--pulses", type=int, help="For each antenna.  [default: one per background event, 2000 or more]"
)
@click.option("--physical-amplitudes", is_flag=True, help="Do not scale the pulses to the background.")
@click.option("--antenna", default="skala", help="Or the name of a NuRadioReco antenna model.")
@click.option("--band", type=Frequency(), nargs=2, help="The networks'.  [default: 70MHz 350MHz]")
@click.option("--network-rate", type=Frequency(), help="The networks' sampling rate.  [default: 1GHz]")
@click.option("--samples", "n_samples", type=int, help="The networks' input length.  [default: 1000]")
@click.option("--channels", "n_channels", type=int, help="Per antenna.  [default: the detector's]")
@click.option("--pool", is_flag=True, help="One threshold for all antennas, for small samples.")
@click.option(
    "--pass-rate", type=click.FloatRange(0, 0.5, min_open=True), default=0.05, help="Of background."
)
@magnetic_field_option
@overwrite_option
@reading_options
def train(
    background: tuple[Path, ...],
    showers: tuple[Path, ...],
    out: Path,
    epochs_for: tuple[tuple[str, int], ...],
    network_rate: float | None,
    overwrite: bool,
    detector: Path | None,
    read_options: Any,
    **choices: Any,
) -> None:
    """Train and calibrate a model on your own background. Run it again to resume."""
    from radiocnn_modules.cli.event_input import EventInput
    from radiocnn_modules.framework.detector import load_detector
    from radiocnn_modules.io.atomic import refuse_existing
    from radiocnn_modules.report.calibration_summary import summary
    from radiocnn_modules.training.calibrate import calibration_for
    from radiocnn_modules.training.settings import Settings

    if find_spec("keras") is None:
        raise click.ClickException(
            "Training needs Keras and TensorFlow: install radiocnn with the extra [train]."
        )
    settings = Settings(epochs_for=dict(epochs_for), sampling_rate=network_rate, **choices)
    refuse_existing(out, overwrite)
    events = EventInput(background, load_detector(detector), read_options)

    from radiocnn_modules.training.train import train as run

    model = run(
        lambda: events.batches("Reading background"),
        out,
        settings,
        showers,
        overwrite=overwrite,
        origin=events.origin,
        command=shlex.join(["radiocnn", *sys.argv[1:]]),
    )
    curves: Any = model.manifest.figures["learning_curves"]
    for name, curve in curves.items():
        losses, best = curve["validation_loss"], curve["best_epoch"]
        click.echo(
            f"{name}: validation loss {losses[0]:.4g} -> {losses[best]:.4g} at epoch {best} of "
            f"{len(losses) - 1}, ended by the {curve['ended_by']}"
        )
    click.echo(f"{summary(calibration_for(model))}\nWrote {out}")
