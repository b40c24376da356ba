"""The default command, with its plots and report: the first run, reruns, and the folder's size.

    python tests/benchmarks/whole_run.py [--release FOLDER] [--repeat 2]

Runs configs/atlas.yaml on the demo's files, as a whole process, and gives the best wall time and
CPU time of each case. A first run has an empty cache and no output folder. With --release, a folder
that holds the package of an earlier release, that is timed as well. It cannot change one figure's
option, so its unchanged rerun stands for that too.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from hepfit.demo import write_demo

REPOSITORY = Path(__file__).resolve().parents[2]
RUN = ["-m", "hepfit", "run", "configs/atlas.yaml", "-o", "out"]
FIRST, UNCHANGED, ONE_OPTION = "first run", "unchanged rerun", "one figure's option changed"


def cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(package, folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(package), "XDG_CACHE_HOME": str(folder / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
    command = [sys.executable, *arguments]
    wall, cpu = time.perf_counter(), cpu_of_children()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - wall, cpu_of_children() - cpu


def measured(package, folder, repeat, has_options):
    """The best (wall, CPU) of each case, and the folder's megabytes."""
    # Byte code and matplotlib's list of fonts are made once, and are no part of a run.
    timed(package, folder, "-m", "compileall", "-q", str(package / "hepfit"))
    timed(package, folder, "-c", "import mplhep, uproot")
    times = {FIRST: [], UNCHANGED: []} | ({ONE_OPTION: []} if has_options else {})
    for _ in range(repeat):
        for name in ("out", "cache"):
            shutil.rmtree(folder / name, ignore_errors=True)
        times[FIRST].append(timed(package, folder, *RUN))
        size = sum(path.stat().st_size for path in (folder / "out").rglob("*") if path.is_file())
        times[UNCHANGED].append(timed(package, folder, *RUN))
        if has_options:
            change = "plots.classifiers_btag_rejection.size=[7, 8]"
            times[ONE_OPTION].append(timed(package, folder, *RUN, "--set", change))
    return {
        case: tuple(map(min, zip(*runs, strict=True))) for case, runs in times.items()
    }, size / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_demo(folder / "hepfit-demo")
        shutil.copytree(REPOSITORY / "configs", folder / "configs")
        ours, size = measured(REPOSITORY, folder, options.repeat, has_options=True)
        if options.release:
            shutil.rmtree(folder / "out")
            theirs, their_size = measured(options.release.resolve(), folder, options.repeat, False)
    for case, (wall, cpu) in ours.items():
        line = f"{case}: {wall:.2f} s, CPU {cpu:.2f} s"
        if options.release:
            old_wall, old_cpu = theirs.get(case, theirs[UNCHANGED])
            line += f"; the release {old_wall:.1f} s, CPU {old_cpu:.1f} s"
            line += f"; {old_wall / wall:.1f} times as fast, by CPU {old_cpu / cpu:.1f}"
        print(line)
    print(
        f"folder: {size:.1f} MB" + (f"; the release {their_size:.1f} MB" if options.release else "")
    )


if __name__ == "__main__":
    main()
