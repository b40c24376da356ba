"""How ``hepfit demo`` ends: what was made, what to open, and what to try next."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from hepfit.analysis.run_result import Run
from hepfit.core.tables import Measurement, format_cell
from hepfit.output.folder import REPORT


def out_of(config: Path) -> Path:
    return config.parent / "results" / config.stem


def summary_of(runs: Mapping[Path, Run]) -> str:
    """``runs`` are by their config, and the first is the mass peak."""
    peak = next(iter(runs))
    lines = ["", f"Made toy ntuples in {peak.parent}, and ran {len(runs)} configs on them."]
    for config, run in runs.items():
        plots = {path.stem for path in out_of(config).glob("plots/*")}
        lines += ["", f"{config.name}: {len(plots)} plots", *(f"  {one}" for one in _findings(run))]
    lines += ["", "The model of z_gauss is wrong on purpose, to show what a bad fit looks like."]
    lines += ["", "Open in a browser, for all plots and tables:"]
    lines += [f"  {out_of(config) / REPORT}" for config in runs]
    lines += ["", "Try next:"]
    out, other = out_of(peak), out_of(peak).with_name("finer")
    for purpose, *arguments in [
        ("Fit in finer bins", "run", peak, "-o", other, "--set", "histograms.mass.bins=120"),
        ("See what that changed", "compare", out, other, "-o", peak.parent / "comparison.html"),
        ("Redraw in an experiment's style", "report", out, "--style", "CMS"),
        ("Start a config for a file of your own", "init", "FILE", "-o", "analysis.yaml"),
    ]:
        lines += [f"  # {purpose}", f"  {shlex.join([*_command(), *map(str, arguments)])}"]
    return "\n".join(lines)


def _findings(run: Run) -> Iterator[str]:
    for name, fit in run.fits.items():
        yield f"{name}: {fit.verdict}"
    for classifier in run.classifiers.values():
        for name, score in classifier.scores.items():
            areas = (
                f"{format_cell(Measurement(curve.auc, curve.auc_error))} against {background}"
                for background, curve in score.roc.items()
            )
            yield f"{name}: AUC {', '.join(areas)}"


def _command() -> list[str]:
    """As it can be typed again: the demo is often run before its environment is activated."""
    if Path(sys.argv[0]).name == "__main__.py":
        return [sys.executable, "-m", "hepfit"]
    found = shutil.which("hepfit")
    return [
        "hepfit"
        if found and os.path.realpath(found) == os.path.realpath(sys.argv[0])
        else sys.argv[0]
    ]
