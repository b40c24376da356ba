"""The commands and their options."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
from click import argument, option

from hepfit._version import __version__
from hepfit.cli.messages import (
    BAD_INPUT,
    INTERRUPTED,
    ProgressLines,
    discard,
    exit_on,
    print_aside,
    print_results,
    print_warnings,
    say,
)
from hepfit.core.errors import HepfitError
from hepfit.core.progress import progress_bars
from hepfit.output.folder import REPORT, RESULTS, OutputFolder

_PATH = click.Path(path_type=Path)
OUT_OF_MEMORY = (
    "out of memory. Try fewer --workers, fewer bins, or a part of the config at a time with --only"
)
_CHANGE = "KEY.PATH=VALUE"
_set = option(
    "--set", "overrides", metavar=_CHANGE, multiple=True, help="Change a key; may be repeated."
)
_workers = option("--workers", metavar="N", type=int, help="How many cores to use; by default all.")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            raise
        except (HepfitError, OSError) as error:
            for line in str(error).splitlines():
                say(line if line.startswith(" ") else f"error: {line}")
            discard(sys.stdout)
            sys.exit(BAD_INPUT)
        except MemoryError:
            say(f"error: {OUT_OF_MEMORY}")
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            say("interrupted")
            sys.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done; 2 bad config or input, nothing overwritten; "
    "3 results written, but a fit is invalid or a requirement failed.",
)
@click.version_option(__version__, message="hepfit %(version)s")
def app() -> None:
    """How good is this fit, and how good is this classifier?"""


@app.command()
@argument("config", type=_PATH)
@option(
    "-o",
    "--out",
    metavar="DIR",
    type=_PATH,
    default="results",
    help="The output folder; by default 'results'.",
)
@_set
@option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Run just this result or block, and what it needs; may be repeated. "
    "The folder's other results stay.",
)
@option("--no-plots", is_flag=True, help="Do not draw the plots.")
@option("--no-cache", is_flag=True, help="Ignore the cache, and read all events again.")
@_workers
@option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@option("--max-entries", metavar="N", type=int, help="Read only the first N events of each sample.")
def run(config: Path, out: Path, no_plots: bool, no_cache: bool, **options: Any) -> None:
    """Run a config and write its results."""
    from hepfit.runs.runner import execute

    with progress_bars(ProgressLines()) as progress:
        results = execute(
            config,
            out,
            plots=not no_plots,
            cache=not no_cache,
            progress=progress,
            show=print_results,
            **options,
        )
    say(f"wrote {out}; open {out / REPORT}")
    exit_on(results.failures)


@app.command()
@argument("config", type=_PATH)
@_set
def check(config: Path, overrides: tuple[str, ...]) -> None:
    """Find a config's mistakes without reading the events."""
    from hepfit.runs import runner

    print(f"{config} is ready to run: {', '.join(runner.check(config, set=overrides))}")


@app.command()
@argument("file")
@argument("name_filter", metavar="[FILTER]", required=False)
def inspect(file: str, name_filter: str | None) -> None:
    """List a file's trees, branches and histograms.

    FILTER is a part of a name, or a pattern such as 'Jet_btag*'.
    """
    from hepfit.cli.inspection import inspect_file

    print(*inspect_file(file, name_filter), sep="\n\n")


@app.command()
@argument("file")
@option(
    "-o",
    "--out",
    metavar="CONFIG",
    type=_PATH,
    help="Write the config to this file instead of printing it.",
)
@option("--tree", metavar="NAME", help="The tree, where the file has several.")
def init(file: str, out: Path | None, tree: str | None) -> None:
    """Print a commented config for a file, ready to run."""
    from hepfit.cli.starter_config import starter_config

    if out is None:
        print(starter_config(file, Path(), tree), end="")
        say("save this with -o analysis.yaml, then: hepfit run analysis.yaml")
    elif out.exists():
        raise HepfitError(f"{out} exists: remove it, or choose another name")
    else:
        out.write_text(starter_config(file, out.parent, tree), encoding="utf-8")
        say(f"wrote {out}; next: hepfit run {out}")


@app.command()
@argument("folder", metavar="[DIR]", type=_PATH, default="hepfit-demo")
def demo(folder: Path) -> None:
    """Write toy ntuples and configs, and run them.

    DIR is hepfit-demo by default.
    """
    from hepfit.cli.demo_summary import out_of, summary_of
    from hepfit.demo import write_demo
    from hepfit.runs.runner import execute

    runs = {}
    for config in write_demo(folder):
        with progress_bars(ProgressLines()) as progress:
            runs[config] = execute(config, out_of(config), progress=progress, show=print_warnings)
    print_aside(summary_of(runs))
    exit_on([failure for results in runs.values() for failure in results.failures])


@app.command()
@argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@option("--style", metavar="EXPERIMENT", help="Short for --set style.experiment=EXPERIMENT.")
@_set
@option("-o", "--out", metavar="OTHER", type=_PATH, help="Write here, and leave DIR as it is.")
@_workers
def report(
    folder: Path,
    style: str | None,
    overrides: tuple[str, ...],
    out: Path | None,
    workers: int | None,
) -> None:
    """Redraw a run's plots, report and exports.

    This needs no input file. --set can change exports, and the keys of style and plots.
    """
    from hepfit.output import store
    from hepfit.output.restyling import restyled

    changes = [f"style.experiment={style}", *overrides] if style else overrides
    output = OutputFolder(out or folder)
    # No other run may write between the loading and the writing.
    lock = output.locked() if output.current(RESULTS).exists() else nullcontext()
    with lock, progress_bars(ProgressLines()) as progress:
        store.write(restyled(store.load(folder), changes), output, True, workers, progress)
    print_aside(f"wrote {output.path / REPORT}")


@app.command()
@argument("first", metavar="DIR", type=_PATH)
@argument("second", metavar="DIR", type=_PATH)
@option("-o", "--out", metavar="PAGE", type=_PATH, help="Also write this HTML page, with overlays.")
def compare(first: Path, second: Path, out: Path | None) -> None:
    """Set two runs side by side: what moved, and by how much."""
    from hepfit.output.compare import compare_runs
    from hepfit.output.report.comparison_page import page_path

    comparison = compare_runs(first, second, out)
    print(comparison)
    if out is not None:
        say(f"wrote {page_path(out.expanduser())}")
    elif comparison.changes:
        say("for a page with the two runs' plots overlaid, add: -o comparison.html")


@app.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from hepfit.analysis.registry import Config
    from hepfit.config.json_schema import json_schema

    print(json.dumps(json_schema(Config), indent=2))
