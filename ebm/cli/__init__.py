"""The `ebm` command: a thin layer over the library."""

import sys

import typer

from ebm.cli.scan import scan

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(scan)


@app.callback()
def _describe() -> None:
    """Energy-based models for physicists."""


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as mistake:
        sys.exit(f"Error: {mistake}")
