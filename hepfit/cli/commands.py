"""The commands and their options."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from hepfit._version import __version__
from hepfit.cli.messages import FAILED, ProgressLines, say, warn
from hepfit.errors import HepfitError
from hepfit.progress import progress_bars

if TYPE_CHECKING:
    from hepfit.pipeline.blocks import Run

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 done; 2 bad config or input, nothing overwritten; "
    "3 results written, but a fit is invalid or a requirement failed.",
)

ConfigFile = Annotated[Path, Argument(metavar="CONFIG", help="A YAML file.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="The output folder of a run.")]
InputFile = Annotated[str, Argument(metavar="FILE", help="A ROOT, HDF5, Parquet or text file.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY.PATH=VALUE", help="Change a key of the config; may be repeated."),
]
Workers = Annotated[
    int | None, Option(metavar="N", min=1, help="The cores to use; by default all.")
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hepfit {__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """How good is this fit, and how good is this classifier?"""


@app.command()
def run(
    config: ConfigFile,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Where to write.")] = Path(
        "results"
    ),
    overrides: Overrides = None,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Run just this result or block, and what it needs; may be repeated. "
            "The folder's other results stay.",
        ),
    ] = None,
    no_plots: Annotated[bool, Option("--no-plots", help="Draw nothing.")] = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Read all events afresh.")] = False,
    workers: Workers = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
    max_entries: Annotated[
        int | None, Option(metavar="N", min=1, help="Read only the first N events of each sample.")
    ] = None,
) -> None:
    """Run a config and write its results."""
    from hepfit.pipeline.runner import execute

    with progress_bars(otherwise=ProgressLines()) as progress:
        results = execute(
            config,
            out,
            overrides=overrides or (),
            only=only or (),
            plots=not no_plots,
            progress=progress,
            cache=not no_cache,
            workers=workers,
            scheduler=scheduler,
            max_entries=max_entries,
        )
    _print_results(results)
    say(f"wrote {out}; open {out / 'report.html'}")
    _exit_on(results.failures)


@app.command()
def check(config: ConfigFile, overrides: Overrides = None) -> None:
    """Name all of a config's mistakes, without reading an event."""
    from hepfit.pipeline import runner

    names = runner.check(config, set=overrides or ())
    print(f"{config} is ready to run: {', '.join(names)}")


@app.command()
def inspect(
    file: InputFile,
    name_filter: Annotated[
        str | None, Argument(metavar="[FILTER]", help="Part of a name, or a pattern: 'Jet_btag*'.")
    ] = None,
) -> None:
    """List a file's trees, branches and histograms."""
    from hepfit.pipeline.inspection import inspect_file

    print(*inspect_file(file, name_filter), sep="\n\n")


@app.command()
def init(
    file: InputFile,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="CONFIG", help="Write this file, not stdout.")
    ] = None,
    tree: Annotated[
        str | None, Option(metavar="NAME", help="The tree, where the file has several.")
    ] = None,
) -> None:
    """Print a commented config for a file, ready to run."""
    from hepfit.pipeline.starter import starter_config

    if out is None:
        print(starter_config(file, Path(), tree), end="")
        say("save this with -o analysis.yaml, then: hepfit run analysis.yaml")
    elif out.exists():
        raise HepfitError(f"{out} exists: remove it, or choose another name")
    else:
        out.write_text(starter_config(file, out.parent, tree), encoding="utf-8")
        say(f"wrote {out}; next: hepfit run {out}")


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write.")] = Path(
        "hepfit-demo"
    ),
) -> None:
    """Write toy ntuples and configs, and run them."""
    from hepfit.demo import write_demo
    from hepfit.pipeline.runner import execute

    runs = {}
    for config in write_demo(folder):
        out = folder / "results" / config.stem
        with progress_bars(otherwise=ProgressLines()) as progress:
            runs[out] = execute(config, out, progress=progress)
        _print_results(runs[out])
    for out in runs:
        print(f"plots in {out / 'plots'}; all of it in {out / 'report.html'}")
    _exit_on([failure for results in runs.values() for failure in results.failures])


@app.command()
def report(
    folder: Folder,
    style: Annotated[
        str | None, Option(metavar="EXPERIMENT", help="Short for --set style.experiment=...")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY.PATH=VALUE", help="Change a key of style, or exports."),
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Write here, and leave DIR alone.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Redraw a run's plots, report and exports, without its input files."""
    from hepfit.pipeline import store
    from hepfit.pipeline.folder import OutputFolder

    changes = [*([f"style.experiment={style}"] if style else []), *(overrides or ())]
    results = store.restyled(store.load(folder), changes)
    output = OutputFolder(out or (folder.parent if folder.is_file() else folder))
    with progress_bars(otherwise=ProgressLines()) as progress:
        store.write(results, output, True, workers, progress)
    say(f"wrote {output.path / store.REPORT}")


@app.command()
def compare(
    first: Folder,
    second: Annotated[Path, Argument(metavar="OTHER_DIR", help="That of a second run.")],
) -> None:
    """Set two runs side by side: what moved, and by how many σ."""
    from hepfit.pipeline.comparison import compare_runs

    print(compare_runs(first, second))


@app.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from hepfit.config.json_schema import json_schema

    print(json.dumps(json_schema(), indent=2))


def _print_results(results: "Run") -> None:
    print(*results.tables(), sep="\n\n", end="\n\n")
    for text in results.warnings:
        warn(text)
    samples = (("samples", name, summary) for name, summary in results.samples.items())
    for block, name, result in (*samples, *results.entries()):
        for text in result.all_warnings():
            warn(f"{block}.{name}: {text}")


def _exit_on(failures: list[str]) -> None:
    for failure in failures:
        say(f"failed: {failure}")
    if failures:
        raise typer.Exit(FAILED)
