"""``radiocnn models``."""

from pathlib import Path

import click

from radiocnn_modules.cli.options import EXISTING_FILE, Frequency, overwrite_option


@click.group(invoke_without_command=True)
@click.pass_context
def models(context: click.Context) -> None:
    """List the shipped models, show a manifest, or import Keras files."""
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@models.command("list")
def list_models() -> None:
    """List the shipped models."""
    from radiocnn_modules.networks.bundle import read_manifest
    from radiocnn_modules.networks.model import SHIPPED, shipped_models

    for name in shipped_models():
        click.echo(f"{name:<10}{read_manifest(SHIPPED / name).description}")


@models.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print the whole manifest as JSON.")
def show(model: str, as_json: bool) -> None:
    """Check and describe MODEL: a shipped name, a bundle folder or a Keras file."""
    from radiocnn_modules.networks.description import describe
    from radiocnn_modules.networks.model import load_model

    loaded = load_model(model)
    click.echo(loaded.manifest.model_dump_json(indent=2) if as_json else describe(loaded))


def _with_antennas(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> list[tuple[int | None, Path]]:
    files: list[tuple[int | None, Path]] = []
    for value in values:
        antenna, _, path = value.partition("=")
        named = antenna.isdecimal() and bool(path)
        file = EXISTING_FILE.convert(path if named else value, parameter, context)
        files.append((int(antenna) if named else None, Path(str(file))))
    return files


@models.command("import")
@click.argument("files", nargs=-1, required=True, callback=_with_antennas)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The bundle folder to write.")
@click.option("--sampling-rate", type=Frequency(), default="1GHz", help="Of the training traces.")
@click.option(
    "--band", type=Frequency(), nargs=2, default=("70MHz", "350MHz"), help="Of the training traces."
)
@click.option("--samples", type=click.IntRange(1), help="The training length, for networks of any length.")
@click.option(
    "--pulse-range",
    type=int,
    nargs=2,
    help="The samples between which the training pulses lay.  [default: the middle half]",
)
@overwrite_option
def import_files(
    files: list[tuple[int | None, Path]],
    out: Path,
    sampling_rate: float,
    band: tuple[float, float],
    samples: int | None,
    pulse_range: tuple[int, int] | None,
    overwrite: bool,
) -> None:
    """Join Keras FILES (.keras or .h5) into a bundle.

    Each is a classifier or a denoiser of traces divided by the antenna's largest magnitude.
    Write ID=FILE for a network that serves one antenna only.
    """
    from radiocnn_modules.networks.bundle import write_bundle
    from radiocnn_modules.networks.description import describe
    from radiocnn_modules.networks.importing import import_keras
    from radiocnn_modules.networks.model import load_model

    model = import_keras(
        files, out.resolve().name, samples, pulse_range, sampling_rate=sampling_rate, band=band
    )
    write_bundle(out, model.manifest, model.networks, overwrite)
    click.echo(describe(load_model(out)))
    click.echo(f"\nSet its thresholds next: radiocnn calibrate BACKGROUND_FILES --model {out} --out FILE")
