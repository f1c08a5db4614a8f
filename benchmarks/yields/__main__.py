"""``python -m benchmarks.yields FOLDER --paper MODEL``. Several such processes share the work."""

from pathlib import Path
from typing import Any

import click

from benchmarks.yields import tables
from benchmarks.yields.position import found_by_position
from benchmarks.yields.scenarios import BENCHMARK, scenarios
from benchmarks.yields.workbench import Workbench
from radiocnn_modules.networks.model import load_model

PARTS = (*scenarios(), "position")
POSITION_SHARE = 0.15


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--paper", required=True, help="The paper model, fine-tuned on the benchmark's background.")
@click.option("--whitened", default="whitened")
@click.option("--calibration", type=click.Path(exists=True, path_type=Path), help="In place of the bundle's.")
@click.option("--events", "n_background", default=1_000_000)
@click.option("--showers", "n_showers", default=32_000)
@click.option("--thinning", default=8, help="Of the paper chain's quiet background; 1 denoises every event.")
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--skip", multiple=True, help="A contender of scenarios.py to leave for later.")
def main(
    folder: Path, paper: str, whitened: str, parts: tuple[str], skip: tuple[str], **settings: Any
) -> None:
    """Compute what FOLDER lacks, and print the tables of all that is complete."""
    bench = Workbench(folder, load_model(paper), load_model(whitened), **settings)
    for name in filter(scenarios().__contains__, parts):
        for done in bench.run(name, skip):
            click.echo(done, err=True)
    click.echo(", ".join(f"{name} {seconds:.0f} s" for name, seconds in bench.seconds.items()), err=True)
    print(f"Models {bench.whitened.identity} and {bench.paper.identity}; {settings}")
    tables.benchmark_tables(bench)
    tables.scenario_table(bench)
    tables.false_alarm_table(bench)
    if "position" in parts:
        n_showers, simulator = round(POSITION_SHARE * bench.n_showers), scenarios()[BENCHMARK].simulator
        values = bench.calibrated(BENCHMARK, "ablated")
        path = folder / "position" / f"{n_showers}-{bench.tag('station')}.npz"
        found = bench.stored(path, lambda: found_by_position(simulator, bench.whitened, values, n_showers))
        tables.position_table(found["found"])


if __name__ == "__main__":
    main()
