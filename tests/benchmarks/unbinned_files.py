"""An unbinned fit of 10⁸ events from files, beside only reading them. Whole processes are timed.

python tests/benchmarks/unbinned_files.py FOLDER [--shape double_crystal_ball] [--weighted]
"""

import argparse
import json
import shutil
import sys
from multiprocessing import get_context
from pathlib import Path

from rejection_curves import measure
from unbinned_fit import HIGH, LOW, make_events, parts

PER_FILE, PER_BASKET = 10_000_000, 100_000
READ = """
import glob, sys, uproot
from concurrent.futures import ThreadPoolExecutor
def read(file):
    for _ in uproot.iterate({file: "Events"}, sys.argv[3:], step_size=10**6, library="np"):
        pass
list(ThreadPoolExecutor(int(sys.argv[1])).map(read, glob.glob(sys.argv[2])))
"""


def write(file, shape, seed):
    import numpy as np
    import uproot

    with uproot.recreate(file, compression=uproot.ZLIB(1)) as output:
        tree = output.mktree("Events", {"mass": "f4", "weight": "f4"})
        mass = make_events(shape, PER_FILE, seed).astype("f4")
        weight = np.random.default_rng([seed, 1]).normal(1, 0.3, PER_FILE).astype("f4")
        for start in range(0, PER_FILE, PER_BASKET):
            rows = slice(start, start + PER_BASKET)
            tree.extend({"mass": mass[rows], "weight": weight[rows]})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files are written, 75 MB each")
    parser.add_argument("--files", type=int, default=10)
    parser.add_argument("--shape", default="double_crystal_ball")
    parser.add_argument("--weighted", action="store_true")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    folder = options.folder.resolve() / f"{options.shape}_{options.files}"
    folder.mkdir(parents=True, exist_ok=True)
    # In a process of its own, since a child inherits our peak of memory.
    with get_context("spawn").Pool(1) as pool:
        for seed in range(options.files):
            if not (file := folder / f"{seed}.root").exists():
                pool.apply(write, (file, options.shape, seed))
    config = {
        "samples": {"s": {"files": "*.root"} | ({"weight": "weight"} if options.weighted else {})},
        "histograms": {"h": {"sample": "s", "value": "mass", "bins": 80, "range": [LOW, HIGH]}},
        "fits": {"f": {"histogram": "h", "method": "unbinned", "model": parts(options.shape)[0]}},
    }
    (folder / "fit.yaml").write_text(json.dumps(config))
    commands = {
        "only reading": ["-c", READ, options.workers, "*.root", "mass"],
        "hepfit run --no-plots --no-cache": [
            *("-m", "hepfit", "run", "fit.yaml", "-o", "out", "--no-plots", "--no-cache"),
            *("--workers", options.workers),
        ],
    }
    commands["only reading"] += ["weight"] * options.weighted
    runs = {title: [] for title in commands}
    # In turns, so that a slow spell of the machine hits both.
    for title, command in [*commands.items()] * options.repeats:
        shutil.rmtree(folder / "out", ignore_errors=True)
        runs[title].append(measure([sys.executable, *command], folder, folder / "cache", None))
    for title, own in runs.items():
        seconds, cpu, megabytes, output = min(own)
        print(f"{title}: {seconds:.2f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB", flush=True)
    print(output)


if __name__ == "__main__":
    main()
