"""``radiocnn demo``."""

from itertools import count
from pathlib import Path

import click


@click.command()
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="radiocnn-demo", help="A folder."
)
@click.option(
    "--events",
    "n_showers",
    type=click.IntRange(10, 10_000),
    default=1000,
    help="Showers to simulate, with three times as many background events.",
)
@click.option("--seed", type=click.IntRange(0, 10**8), default=0, help="Another gives other events.")
@click.option(
    "--overwrite", is_flag=True, help="Replace the first run's files, instead of numbering new ones."
)
def demo(out: Path, n_showers: int, seed: int, overwrite: bool) -> None:
    """Compare the methods on simulated events, and draw one shower."""
    from tqdm import tqdm

    from radiocnn_modules.io.atomic import atomic_output
    from radiocnn_modules.search.demo import BACKGROUND_PER_SHOWER, run_demo

    out.mkdir(parents=True, exist_ok=True)
    total = n_showers * (1 + BACKGROUND_PER_SHOWER)
    with tqdm(desc="Simulating and searching", total=total, unit=" events", mininterval=0.5) as bar:
        comparison, figure = run_demo(n_showers, seed, bar.update)
    click.echo(f"\n{comparison}\n")

    suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
    names = ((out / f"comparison{suffix}.txt", out / f"event{suffix}.png") for suffix in suffixes)
    text_file, picture = next(pair for pair in names if overwrite or not any(map(Path.exists, pair)))
    with atomic_output(text_file, overwrite) as path:
        path.write_text(f"{comparison}\n", encoding="utf-8")
    with atomic_output(picture, overwrite) as path:
        figure.savefig(path, dpi=120)
    click.echo(f"Wrote {text_file} and {picture}")
