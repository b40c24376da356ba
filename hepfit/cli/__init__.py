"""The command line."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hepfit.errors import HepfitError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _describe() -> None:
    """How good is this fit, and how good is this classifier?"""


@app.command()
def run(
    config: Path,
    out: Annotated[Path, typer.Option("--out", "-o")] = Path("results"),
    overrides: Annotated[list[str] | None, typer.Option("--set")] = None,
    only: list[str] | None = None,
    no_plots: Annotated[bool, typer.Option("--no-plots")] = False,
    workers: int | None = None,
    max_entries: int | None = None,
) -> None:
    """Run a config and write its results."""
    from hepfit.pipeline import runner

    results = runner.run(
        config,
        out,
        set=overrides or (),
        only=only or (),
        plots=not no_plots,
        workers=workers,
        max_entries=max_entries,
    )
    print(results)
    raise typer.Exit(3 if results.failures else 0)


def main() -> None:
    try:
        app(prog_name="hepfit")
    except HepfitError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
