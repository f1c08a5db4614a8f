"""``radiocnn search``"""

import gc
import math
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from radiocnn_modules.cli.options import EXISTING_FILE, FileLists, overwrite_option, reading_options

# Click itself ends with 1 and 2.
EXIT_DAMAGED = 3
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_ALLOWED_WITH_MERGE = {
    *("merged", "out", "report", "nur", "max_listed", "evaluation", "workers", "scheduler", "overwrite")
}


@click.command(cls=FileLists)
@click.argument("files", nargs=-1, type=EXISTING_FILE)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="station, cnn or snr; repeat it to compare methods.  [default: station]",
)
@click.option("--background", type=EXISTING_FILE, multiple=True, help="Forced triggers: any number of files.")
@click.option("--model", "models", multiple=True, help="Shipped name, bundle or Keras file, for each method.")
@click.option(
    "--calibration", "calibrations", multiple=True, metavar="FILE", help="From calibrate, for each model."
)
@click.option("--false-positive-fraction", type=float, help="Of the station method.  [default: 3.3e-7]")
@click.option("--blind", is_flag=True, help="Search the whole sky, and make the direction cut afterwards.")
@click.option("--min-antennas", type=int, help="Of cnn and snr.  [default: all of three; see the manual]")
@click.option("--max-opening-angle", type=float, default=7.0, help="The direction cut, in degrees.")
@click.option("--reference", type=EXISTING_FILE, help="Table of the particle detector's directions.")
@click.option("--match-by", type=click.Choice(["id", "time"]), help="[default: id, if the table has ids]")
@click.option("--match-window", type=float, default=1e-3, help="In seconds, for matching by time.")
@click.option("--runs", type=EXISTING_FILE, help="Table of each run's live time.")
@click.option(
    "--magnetic-field", type=float, nargs=3, help="East, north and up.  [default: the South Pole's]"
)
@click.option("--sample-every", type=int, help="Events per sampled one, for health and cross-checks.")
@click.option("--report/--no-report", default=True, help="Write report.html.")
@click.option("--max-listed", type=click.IntRange(0), default=2000, help="Candidates in the report.")
@click.option("--evaluation", type=FOLDER, help="From evaluate: efficiency and aperture for the report.")
@click.option("--nur", is_flag=True, help="Write the candidates as .nur, with raw and denoised traces.")
@click.option("--merge", "merged", type=FOLDER, multiple=True, help="Join the outputs of separate searches.")
@click.option("--workers", type=click.IntRange(1, 1024), help="Processes.  [default: the available cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--batch-size", type=click.IntRange(1), default=256, help="Events that a worker holds at once.")
@overwrite_option
@reading_options
def search(
    files: tuple[Path, ...],
    out: Path,
    background: tuple[Path, ...],
    merged: tuple[Path, ...],
    batch_size: int,
    **options: Any,
) -> None:
    """Find the air showers in triggered events, and say how many of the candidates are false.

    Repeat the command to resume an interrupted search. The exit status is 3 where corrupt files or events
    were left out.
    """
    ctx = click.get_current_context()
    given = {name for name in ctx.params if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    if merged and (files or given - _ALLOWED_WITH_MERGE - {"files"}):
        raise click.UsageError("--merge takes files and settings from the searches. Leave them out.")
    if not merged and not files:
        raise click.UsageError("Give the files of triggered events, before --background.")

    # The imports leave no garbage, and looking for it would take a fifth of the start-up.
    gc.disable()
    from radiocnn_modules.report.search_text import summary_text
    from radiocnn_modules.search import run

    gc.freeze()
    gc.enable()

    outputs = run.Outputs(**{field.name: options.pop(field.name) for field in fields(run.Outputs)})
    common = {name: options.pop(name) for name in ("workers", "scheduler", "overwrite")}
    common["outputs"] = outputs
    if merged:
        catalogue = run.merge(merged, out, **common)
    else:
        options["methods"] = tuple(name for names in options["methods"] for name in names.split(","))
        options["max_opening_angle"] = math.radians(options["max_opening_angle"])
        settings = run.Settings(**{name: value for name, value in options.items() if value not in (None, ())})
        catalogue = run.search(files, out, settings, background=background, batch_size=batch_size, **common)
    summary = catalogue.meta["summary"]
    click.echo(f"{summary_text(summary)}\nWrote {out}")
    for damage in summary["damaged"]:
        click.echo(f"Left out: {damage['message']}", err=True)
    if summary["damaged"]:
        ctx.exit(EXIT_DAMAGED)
