"""``radiocnn evaluate``"""

from pathlib import Path
from typing import Any

import click

from radiocnn_modules.cli.options import EXISTING_FILE, FileLists, overwrite_option, reading_options


@click.command(cls=FileLists)
@click.option("--model", "model_name", default="whitened", help="Shipped name, bundle or Keras file.")
@click.option("--calibration", type=EXISTING_FILE, help="From `radiocnn calibrate`.  [default: the model's]")
@click.option(
    "--background", type=EXISTING_FILE, multiple=True, help="Forced-trigger events.  [default: simulated]"
)
@click.option(
    "--showers",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="CoREAS files or run folders for the pulses.  [default: the parametric model]",
)
@click.option(
    "--signal", type=EXISTING_FILE, multiple=True, help="Events with true pulses; none are injected."
)
@click.option("--antenna", default="skala", help="The pulses' antenna model: skala, or one of NuRadioReco's.")
@click.option(
    "--scale-to-noise", is_flag=True, help="Inject at training's range of strengths, not as simulated."
)
@click.option("--events", type=click.IntRange(50), default=2000, help="Of each kind, at most.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="Each value has its own, and none is training's."
)
@click.option(
    "--injections",
    type=click.IntRange(0),
    help="Whole showers for efficiency and aperture; 0 for none.  [default: one per background event]",
)
@click.option("--false-positive-fraction", default=3.3e-7, help="The station search's, for its aperture.")
@click.option("--reference-error", type=click.FloatRange(0, 8), default=1.5, help="In degrees, at 68 %.")
@click.option(
    "--magnetic-field",
    type=float,
    nargs=3,
    metavar="EAST NORTH UP",
    help="At the site, in µT, for the aperture.  [default: the South Pole's]",
)
@click.option("--altitude", type=click.FloatRange(0, 6000), default=2840.0, help="Of the site, in m.")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@overwrite_option
@reading_options
def evaluate(
    model_name: str,
    calibration: Path | None,
    background: tuple[Path, ...],
    showers: tuple[Path, ...],
    signal: tuple[Path, ...],
    antenna: str,
    scale_to_noise: bool,
    events: int,
    seed: int,
    out: Path,
    overwrite: bool,
    detector: Path | None,
    read_options: Any,
    injections: int | None,
    **conditions: Any,
) -> None:
    """Measure a model on test data, beside the SNR method."""
    if not background and (signal or scale_to_noise or read_options.raw):
        raise click.UsageError("--signal, --scale-to-noise and --raw need --background files.")
    if signal and (showers or scale_to_noise):
        raise click.UsageError(
            "--signal files hold their pulses already. Drop --showers and --scale-to-noise."
        )

    from radiocnn_modules.cli.event_input import EventInput, with_progress
    from radiocnn_modules.framework.detector import load_detector, station_layout
    from radiocnn_modules.io.atomic import refuse_existing
    from radiocnn_modules.io.coreas import read_coreas
    from radiocnn_modules.networks.model import load_model
    from radiocnn_modules.report.performance import summary, write_evaluation
    from radiocnn_modules.simulation.antenna import antenna_by_name
    from radiocnn_modules.simulation.showers import CoreasLibrary, ShowerPopulation
    from radiocnn_modules.training import evaluate as evaluation
    from radiocnn_modules.training.acceptance import FEWEST_SHOWERS, Injections
    from radiocnn_modules.training.injection import inject_pulses
    from radiocnn_modules.training.mixing import STRENGTHS

    refuse_existing(out, overwrite)
    model, det, pattern = load_model(model_name), load_detector(detector), antenna_by_name(antenna)
    source = CoreasLibrary([read_coreas(path) for path in showers]) if showers else ShowerPopulation()
    seed = evaluation.TEST_SEED + 2 * seed
    pulses = f"pulses of {len(showers)} CoREAS showers" if showers else "parametric pulses"
    noise = EventInput(background, det, read_options, events) if background else None
    if injections is None:
        # Scaled pulses are for a background whose level says nothing about real showers.
        injections = 0 if scale_to_noise else max(noise.n_used if noise else events, FEWEST_SHOWERS)
    plan = Injections.at_site(injections, pattern, seed, **conditions) if injections else None
    if noise:
        if signal:
            files = EventInput(signal, det, read_options, events)
            with_pulses, pulses = files.batches("Pulses"), files.origin
        else:
            strengths = STRENGTHS if scale_to_noise else None
            with_pulses = inject_pulses(
                noise.batches("Pulses"), seed, source, pattern, model.manifest.band, strengths
            )
            pulses = f"injected {pulses}{', scaled to the noise' if scale_to_noise else ''}, seed {seed}"
        numbers = evaluation.evaluate(
            model,
            lambda: noise.batches("Background"),
            with_pulses,
            calibration,
            simulated_background=noise.simulated,
            origin=f"{noise.origin}; {pulses}",
            injections=plan,
        )
    else:
        layout = station_layout(det, read_options.station_id)
        simulator = evaluation.simulator_for(model, layout, antenna=pattern, showers=source)
        numbers = evaluation.evaluate_on_simulation(
            model,
            simulator,
            events,
            seed,
            calibration,
            lambda batches: with_progress(batches, events, "Simulated"),
            plan,
        )
        numbers["data"]["origin"] += f"; {pulses}"
    write_evaluation(out, numbers, overwrite)
    click.echo(f"{summary(numbers)}\nWrote {out}")
