"""``radiocnn simulate``."""

from pathlib import Path
from typing import Literal

import click

from radiocnn_modules.cli.options import (
    FileLists,
    detector_option,
    overwrite_option,
    response_option,
    station_option,
)


@click.command(cls=FileLists)
@click.argument("kind", type=click.Choice(["showers", "background"]))
@click.option("--events", "n_events", type=click.IntRange(1, 10**8), required=True, help="How many.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**30 - 1),
    default=0,
    help="The run number is twice this, plus 1 for background.",
)
@click.option(
    "--showers",
    "coreas",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="CoREAS HDF5 files or run folders.  [default: the parametric model]",
)
@click.option("--energy", type=float, nargs=2, default=(16.5, 18.0), help="Parametric: log10(energy / eV).")
@click.option("--index", type=float, default=0.0, help="Parametric: integral index; 0 is flat in log energy.")
@click.option("--max-zenith", type=float, default=63.4, help="Parametric: in degrees.")
@click.option(
    "--max-distance", type=click.FloatRange(0), default=250.0, help="Parametric: of the core, in metres."
)
@click.option("--antenna", default="skala", help="skala, or a NuRadioReco antenna model.")
@click.option("--raw", is_flag=True, help="Write ADC counts.")
@click.option("--signal/--no-signal", default=True, help="Keep the noise-free pulses.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help=".nur or .h5.")
@detector_option
@station_option
@response_option
@overwrite_option
def simulate(
    kind: Literal["showers", "background"],
    n_events: int,
    seed: int,
    coreas: tuple[Path, ...],
    energy: tuple[float, float],
    index: float,
    max_zenith: float,
    max_distance: float,
    antenna: str,
    raw: bool,
    signal: bool,
    out: Path,
    detector: Path | None,
    station_id: int | None,
    response: Path | None,
    overwrite: bool,
) -> None:
    """Simulate air showers, or forced triggers with background alone."""
    from math import radians

    from tqdm import tqdm

    from radiocnn_modules.framework.detector import load_detector, station_layout
    from radiocnn_modules.io.coreas import read_coreas
    from radiocnn_modules.io.events import write_events
    from radiocnn_modules.io.tables import read_response
    from radiocnn_modules.simulation.antenna import antenna_by_name
    from radiocnn_modules.simulation.showers import CoreasLibrary, ShowerPopulation
    from radiocnn_modules.simulation.station import BATCH_SIZE, StationSimulator

    if coreas and kind == "background":
        raise click.UsageError("Background holds no showers. Drop --showers, or simulate showers.")
    if not 14 <= energy[0] <= energy[1] <= 21:
        raise click.UsageError("--energy takes two ascending logarithms from 14 to 21, as in 16.5 18.")
    det = load_detector(detector)
    population = ShowerPopulation(
        (10 ** energy[0], 10 ** energy[1]), index, radians(max_zenith), max_distance
    )
    simulator = StationSimulator(
        station_layout(det, station_id),
        antenna=antenna_by_name(antenna),
        response=read_response(response),
        showers=CoreasLibrary([read_coreas(path) for path in coreas]) if coreas else population,
    )
    batches = simulator.batches(kind, n_events, seed, raw, keep_signal=signal)
    progress = tqdm(batches, total=-(-n_events // BATCH_SIZE), unit=" batches", disable=None)
    write_events(out, progress, det, raw, overwrite, simulated=True)
    click.echo(f"Wrote {n_events:,} simulated events to {out}")
