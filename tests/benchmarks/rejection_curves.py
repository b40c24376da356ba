"""Rejection curves for three taggers against two backgrounds: hepfit beside its peers.

    python tests/benchmarks/rejection_curves.py FOLDER [--scale 10] [--layout rntuple|wide]

Makes its files in FOLDER once (3M events, 20M jets at scale 1), then gives each program's wall time
and peak memory as a whole process: the best of several runs, after one to warm up. The peers need
atlas-ftag-tools and scikit-learn; RDataFrame needs --root-python, a Python that has PyROOT.
With --release, a folder that holds the package of an earlier release, that is timed as well.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

PARTS = Path(__file__).with_name("rejection_parts.py")
OURS = ("hepfit", "cold", "cached", "studies", "variations", "many", "suite")
PROGRAMS = ("read", *OURS, "puma", "sklearn", "rdataframe")
TITLES = {
    "read": "only reading, uproot.iterate",
    "hepfit": "hepfit run --no-plots --no-cache",
    "cold": "hepfit run --no-plots, filling the cache",
    "cached": "hepfit run --no-plots, from the cache",
    "studies": "hepfit run --no-plots --no-cache, a reference, CMS's points in bins, a map",
    "variations": "hepfit run --no-plots --no-cache, 20 weight variations",
    "many": "hepfit run --no-plots --no-cache, 12 taggers and 50 weight variations",
    "suite": "hepfit run --no-plots --no-cache, every tagging study",
    "puma": "uproot + puma's calculate_rejection",
    "sklearn": "uproot + scikit-learn's roc_curve",
    "rdataframe": "RDataFrame, 10,000 bins",
}
CONFIG = """\
samples:
  mc: {files: "*.root", tree: Events, weight: weight}
classifiers:
  btag:
    sample: mc
    cut: Jet_pt > 30 && abs(Jet_eta) < 2.5
    classes: {b: Jet_flavour == 5, c: Jet_flavour == 4, light: Jet_flavour == 0}
    signal: b
    scores: {A: Jet_A, B: Jet_B, C: Jet_C}
    working_points: {eff70: {efficiency: 0.70}}
"""
# The files have no class probabilities; three scores in their place cost the same.
SUITE = """\
include: curves.yaml
classifiers:
  btag:
    scores: {D: {probabilities: {b: Jet_A, c: 1 - Jet_B, light: 1 - Jet_C}, fractions: {c: 0.2}}}
    reference: A
    working_points: {eff60: {efficiency: 0.6}, eff77: {efficiency: 0.77}, eff85: {efficiency: 0.85}}
    against:
      pt: &pt {value: Jet_pt, bins: [30, 40, 50, 70, 100, 150, 250, 500]}
      eta: &eta {value: abs(Jet_eta), bins: 5, range: [0, 2.5]}
    efficiency_maps: {map: {variables: {pt: *pt, eta: *eta}}}
    sculpting: {pt: *pt}
    fraction_scans: {c: {working_point: eff70}}
    pseudo_continuous: true
    probability_distributions: true
"""
STUDIES = """\
include: curves.yaml
classifiers:
  btag:
    reference: A
    working_points:
      L: {mistag: 0.1, of: light}
      M: {mistag: 0.01, of: light}
      T: {mistag: 0.001, of: light}
      XT: {mistag: 0.0005, of: light}
      XXT: {mistag: 0.0001, of: light}
    against:
      pt: &pt {value: Jet_pt, bins: [30, 40, 50, 70, 100, 150, 250, 500]}
      eta: &eta {value: abs(Jet_eta), bins: 5, range: [0, 2.5]}
    efficiency_maps: {map: {variables: {pt: *pt, eta: *eta}}}
"""


def varied(sources, more_taggers=0):
    """A config with two weight variations for each source."""
    variations = {
        f"source{number}_{side}": {"weight": f"weight * (1 {sign} {number / 100} * (weight - 0.9))"}
        for number in range(1, sources + 1)
        for side, sign in {"up": "+", "down": "-"}.items()
    }
    scores = {
        f"mix{n}": f"Jet_A * {n / 10} + Jet_B * {1 - n / 10:g}" for n in range(1, more_taggers + 1)
    }
    entry = {"variations": variations, "scores": scores}
    return json.dumps({"include": "curves.yaml", "classifiers": {"btag": entry}})


CONFIGS = {"suite": SUITE, "studies": STUDIES, "variations": varied(10), "many": varied(25, 9)}


def measure(command, folder, cache, release):
    """Seconds, those of the CPU, peak megabytes and output.

    A child inherits our peak, so we stay small.
    """
    environment = os.environ | {"HEPFIT_CACHE": str(cache)}
    environment |= {"PYTHONPATH": str(release.resolve())} if release else {}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        pipes = {"stdout": subprocess.PIPE, "stderr": log, "text": True}
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, **pipes)
    with process.stdout:
        output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed:\n{(folder / 'log').read_text()}")
    unit = 1 if sys.platform == "darwin" else 1024
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - start, cpu, usage.ru_maxrss * unit / 1e6, output


def run(program, release, options, folder, cache):
    """The time, the CPU's time, the peak memory, and tagger A's light-jet rejection at 70%."""
    out = "out_release" if release else "out"
    if program in OURS:
        config = f"{program}.yaml" if program in CONFIGS else "curves.yaml"
        command = [sys.executable, "-m", "hepfit", "run", config, "-o", out, "--no-plots"]
        command += ["--workers", options.workers]
        command += ["--no-cache"] * (program not in ("cold", "cached"))
        command += [f"--set={change}" for change in options.set]
    else:
        python = options.root_python if program == "rdataframe" else sys.executable
        command = [python, PARTS, program, options.workers]
    shutil.rmtree(folder / out, ignore_errors=True)  # or its files would be taken over
    if program == "cold":
        shutil.rmtree(cache, ignore_errors=True)
    seconds, cpu, megabytes, output = measure(command, folder, cache, release)
    if program in OURS:
        score = json.loads((folder / out / "results.json").read_text())["classifiers"]["btag"]
        output = score["scores"]["A"]["working_points"]["eff70"]["classes"]["light"]["rejection"]
    return seconds, cpu, megabytes, f"{float(output):.2f}" if str(output).strip() else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="times the usual amount of data")
    parser.add_argument(
        "--layout",
        choices=["ttree", "rntuple", "wide"],
        default="ttree",
        help="wide: 200 files of 2,000 events and 1,500 branches",
    )
    parser.add_argument("--only", nargs="*", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--root-python")
    parser.add_argument("--release", type=Path)
    parser.add_argument("--set", action="append", default=[], help="passed on to hepfit run")
    parser.add_argument(
        "--costs", action="store_true", help="time a job and a merge, for a cluster"
    )
    options = parser.parse_args()

    folder = (options.folder / f"{options.layout}-{options.scale:g}").resolve()
    if not (folder / "curves.yaml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write = [sys.executable, PARTS, "write", options.layout, str(options.scale)]
        subprocess.run(write, cwd=folder, check=True)
        (folder / "curves.yaml").write_text(CONFIG)
    for name, text in CONFIGS.items():
        (folder / f"{name}.yaml").write_text(text)

    runs = {}
    for program in PROGRAMS:
        if program in options.only and (program != "rdataframe" or options.root_python):
            runs[program, None] = []
            # The release runs out of memory on many variations.
            if options.release and program in OURS and program != "many":
                runs[program, options.release] = []
    with TemporaryDirectory() as caches:
        # In turns, so that a slow spell of the machine hits all. The first round warms up.
        for number, key in [*enumerate(runs)] * (options.repeats + 1):
            runs[key].append(run(*key, options, folder, Path(caches, str(number))))

    print("| program | wall, s | CPU, s | over reading | peak memory, MB | light rejection |")
    print("|---|---|---|---|---|---|")
    reading = own = None
    for (program, release), found in runs.items():
        seconds, cpu, megabytes, rejection = min(found[1:] or found)
        reading = seconds if program == "read" else reading
        ratio = f"{seconds / reading:.2f}" if reading else ""
        if release:
            slower = f"{seconds / own[0]:.1f} times as long, CPU {cpu / own[1]:.1f}"
            title = f"the same, in the release: {slower}"
        else:
            title, own = TITLES[program], (seconds, cpu)
        cells = [title, f"{seconds:.2f}", f"{cpu:.2f}", ratio, f"{megabytes:.0f}", rejection]
        print(f"| {' | '.join(cells)} |", flush=True)
    if options.costs:
        subprocess.run([sys.executable, PARTS, "costs"], cwd=folder, check=True)


if __name__ == "__main__":
    main()
