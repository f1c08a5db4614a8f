"""The benchmarks' output, as it stands in the manual."""

from collections.abc import Iterable


def print_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    header = list(header)
    print("", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), sep="\n")


def with_error(rate: dict) -> str:
    """A rate from `radiocnn_modules.training.uncertainties`, with half its 68 % interval."""
    if rate["value"] is None:
        return "-"
    return f"{100 * rate['value']:.2f} ± {50 * (rate['high'] - rate['low']):.2f} %"
