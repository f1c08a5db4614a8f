"""Options that several commands share."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

detector_option = click.option(
    "--detector", type=EXISTING_FILE, help="Detector description (JSON).  [default: the prototype station]"
)
magnetic_field_option = click.option(
    "--magnetic-field",
    type=float,
    nargs=3,
    metavar="EAST NORTH UP",
    help="At the site, in any unit, for the station search.  [default: the South Pole's]",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an existing output.")
response_option = click.option(
    "--response", type=EXISTING_FILE, help="Table of the electronics response for --raw.  [default: shipped]"
)
station_option = click.option("--station", "station_id", type=int, help="Where the detector has several.")


class Frequency(click.ParamType):
    """A number with its unit, converted to GHz."""

    name = "frequency"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) ?(g|m|k|)hz", str(value).strip().lower())
        if match is None:
            self.fail(f"'{value}' needs a number and a unit, as in 1GHz or 70MHz.", param, ctx)
        return float(match[1]) / {"g": 1, "m": 1e3, "k": 1e6, "": 1e9}[match[2]]


class FileLists(click.Command):
    """A command whose repeatable options take every file that follows them: ``--background a.h5 b.h5``."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {
            name
            for param in self.params
            if param.multiple and isinstance(param.type, click.Path)
            for name in param.opts
        }
        spelled_out: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in lists and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


_READING = {
    "raw": click.option("--raw", is_flag=True, help="The files hold ADC counts: run the preprocessor first."),
    "response": response_option,
    "band": click.option(
        "--raw-band", "raw_band", type=Frequency(), nargs=2, default=("70MHz", "350MHz"), help="For --raw."
    ),
    "adc_bits": click.option("--adc-bits", type=click.IntRange(1, 24), default=14, help="For --raw."),
    "adc_range": click.option(
        "--adc-range",
        type=click.FloatRange(0, min_open=True),
        default=1.0,
        help="Volts, peak to peak; for --raw.",
    ),
    "sampling_rate": click.option("--sampling-rate", type=Frequency(), help="Of arrays, as in 1GHz."),
    "axes": click.option("--axes", help="Of arrays, as in event,sample,channel."),
    "unit": click.option("--unit", type=click.Choice(["V", "mV", "uV", "counts"]), help="Of arrays."),
    "station_id": station_option,
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add ``--detector`` and the options for event files, passed on as `detector` and `read_options`."""

    @wraps(command)
    def with_read_options(**arguments: Any) -> Any:
        from radiocnn_modules.io.read_options import ReadOptions

        fields = {name: arguments.pop("raw_band" if name == "band" else name) for name in _READING}
        return command(read_options=ReadOptions(**fields), **arguments)

    decorated: Callable[..., Any] = with_read_options
    for option in reversed([detector_option, *_READING.values()]):
        decorated = option(decorated)
    return decorated
