"""Every speed figure of the manual: ``python -m benchmarks.speed [PART ...]``, on an idle machine."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

import click

from benchmarks.markdown import print_table

PARTS = ("search", "modules", "denoiser", "training", "commands")


def rows_of(part: str) -> list[tuple[str, float, float | None]]:
    return import_module(f"benchmarks.speed_{part}").rows()


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1e3 * seconds:.3g} ms"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    rows = []
    for part in parts or PARTS:
        # A fresh process each, so that no part inherits another's thread pools.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            rows += fresh.submit(rows_of, part).result()
    compared = [
        [name, duration(ours), duration(other), f"{other / ours:,.{0 if other > 100 * ours else 2}f}×"]
        for name, ours, other in rows
        if other is not None
    ]
    print_table(["Work", "Ours", "Baseline", "Ratio"], compared)
    print_table(["Command", "Time"], [[name, duration(ours)] for name, ours, other in rows if other is None])


if __name__ == "__main__":
    main()
