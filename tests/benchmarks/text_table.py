"""A histogram from a text table: hepfit beside numpy.loadtxt.

    python tests/benchmarks/text_table.py FOLDER [--megabytes 20] [--layout NAME ...]

Makes its files in FOLDER once. Each measurement is a new process, which imports what it needs and
then reads the table. The time is that of the reading, and the memory is what the reading adds to
the peak; the whole process's figures follow. numpy.loadtxt always reads the plain table.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

LAYOUTS = ("plain", "spaces", "semicolons", "text", "gaps")
BINS = {"bins": 50, "range": (0, 200)}


def write(path, layout, megabytes):
    """The same numbers in every layout. ``text`` adds quoted words; ``gaps`` blanks some cells."""
    import numpy as np

    random, size = np.random.default_rng(1), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        header = "event,mass,pt,eta,charge\n"
        while size < megabytes * 1e6:
            columns = zip(*random.normal((91, 40, 0), (3, 9, 1), (1000, 3)).T, strict=True)
            rows = [
                f"{size + n},{m:.5f},{p:.4f},{e:.5f},1\n" for n, (m, p, e) in enumerate(columns)
            ]
            text, header = header + "".join(rows), ""
            size += len(text)
            if layout == "spaces":
                text = text.replace(",", " ").replace("event", "# event").replace("eta", "η")
            elif layout == "semicolons":
                text = text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
            elif layout == "text":
                text = text.replace(",1\n", ',"up"\n')
            elif layout == "gaps":
                text = text.replace("0,1\n", "0,\n")
            file.write(text)


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def measure(program, path, clock):
    import numpy as np

    if program == "hepfit":
        import hepfit as hf

        hf.Sample({"mass": np.ones(1)}).histogram("mass", **BINS)  # loads the modules
    before, start = peak(), clock()
    if program == "hepfit":
        counts = hf.Sample(path).histogram("mass", **BINS).values()
    else:
        counts = np.histogram(np.loadtxt(path, delimiter=",", skiprows=1)[:, 1], **BINS)[0]
    found = {"seconds": clock() - start, "added": peak() - before, "peak": peak()}
    print(json.dumps(found | {"cpu": time.process_time(), "counts": counts.tolist()}))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=float, default=20)
    parser.add_argument("--layout", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        task, path = options.child
        if task in LAYOUTS:
            return write(Path(path), task, options.megabytes)
        return measure(task, path, time.process_time if options.cpu else time.perf_counter)

    def child(*arguments):  # it inherits our peak memory, so we stay small
        command = [sys.executable, *sys.argv, "--child", *map(str, arguments)]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout

    options.folder.mkdir(parents=True, exist_ok=True)
    reference = None
    for program, layout in [("loadtxt", "plain"), *(("hepfit", one) for one in options.layout)]:
        if not (path := options.folder / f"{layout}_{options.megabytes:g}.csv").exists():
            child(layout, path)
        runs = [json.loads(child(program, path)) for _ in range(options.repeat)]
        best = min(runs, key=lambda run: run["seconds"])
        reference = reference or best
        if best["counts"] != reference["counts"]:
            sys.exit(f"{program} reads other numbers from {path}")
        print(
            f"{program:8}{layout:11}{best['seconds']:6.2f} s = "
            f"{best['seconds'] / reference['seconds']:.1f} × loadtxt, "
            f"{best['added'] / 1e6:4.0f} MB = {best['added'] / path.stat().st_size:.1f} × file; "
            f"the process: {best['cpu']:.2f} s of CPU, {best['peak'] / 1e6:.0f} MB"
        )
    return None


if __name__ == "__main__":
    main()
