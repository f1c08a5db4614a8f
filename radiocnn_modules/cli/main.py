"""The ``radiocnn`` command."""

from importlib import import_module
from typing import Any

import click

from radiocnn_modules.errors import InputError

COMMANDS = ("demo", "simulate", "calibrate", "train", "evaluate", "search", "models")


class Commands(click.Group):
    """Finds each command in the module of its name, and prints bad input without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"radiocnn_modules.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on these
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="radiocnn")
def main() -> None:
    """Find and clean the radio pulses of cosmic-ray air showers."""
