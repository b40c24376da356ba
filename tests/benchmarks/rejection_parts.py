"""The processes that rejection_curves.py starts, each in the folder of the files.

Each imports only what it needs, since imports are timed too. A peer prints one rejection.
"""

import glob
import sys

import numpy as np

TAGGERS = {"Jet_A": 3.2, "Jet_B": 2.8, "Jet_C": 2.2}  # how far each sets b from light jets
BRANCHES = ["Jet_pt", "Jet_eta", "Jet_flavour", *TAGGERS, "weight"]
B, C, LIGHT = 5, 4, 0
FILES = sorted(glob.glob("*.root"))
CLUSTER_EVENTS = 50_000


def events(rng, count, extra_branches):
    import awkward as ak

    counts = rng.poisson(20 / 3, count)
    jets = counts.sum()
    flavour = rng.choice(np.uint8([B, C, LIGHT]), jets, p=[0.3, 0.1, 0.6])
    likeness = np.select([flavour == B, flavour == C], [0.5, -0.1], -0.5)
    fields = {"pt": 15 + rng.exponential(45, jets), "eta": rng.normal(0, 1.6, jets)}
    for name, separation in TAGGERS.items():
        logit = 2 * rng.normal(separation * likeness)
        fields[name.removeprefix("Jet_")] = 1 / (1 + np.exp(-logit))
    fields = {name: values.astype("f4") for name, values in fields.items()} | {"flavour": flavour}
    flat = ["weight", *(f"other{number}" for number in range(extra_branches))]
    return {"Jet": ak.unflatten(ak.zip(fields), counts)} | {
        name: rng.uniform(0.5, 1.5, count).astype("f4") for name in flat
    }


def write(layout, scale):
    """More data means more files. Wide ones are copies, since each takes long to write."""
    import shutil

    import awkward as ak
    import uproot

    rng, scale = np.random.default_rng(1), float(scale)
    files, size, extra = round(4 * max(scale, 1)), round(750_000 * min(scale, 1)), 0
    if layout == "wide":
        files, size, extra = max(2, round(200 * scale)), 2_000, 1_492
    for number in range(files):
        if layout == "wide" and number:
            shutil.copy("0000.root", f"{number:04}.root")
            continue
        with uproot.recreate(f"{number:04}.root", compression=uproot.ZSTD(5)) as file:
            for start in range(0, size, CLUSTER_EVENTS):
                chunk = events(rng, min(CLUSTER_EVENTS, size - start), extra)
                if layout == "rntuple":
                    jets = chunk.pop("Jet")
                    chunk |= {f"Jet_{name}": ak.to_packed(jets[name]) for name in jets.fields}
                if not start:
                    make = file.mkrntuple if layout == "rntuple" else file.mktree
                    tree = make("Events", {name: ak.type(a).content for name, a in chunk.items()})
                tree.extend(chunk)


def chunks(path):
    import uproot

    return uproot.iterate({path: "Events"}, filter_name=BRANCHES, step_size=100_000)


def over_files(function, workers):
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(int(workers)) as pool:
        return list(pool.map(function, FILES))


def read(workers):
    import uproot  # noqa: F401

    over_files(lambda path: sum(map(len, chunks(path))), workers)


def selected_jets(workers):
    import awkward as ak
    import uproot  # noqa: F401

    def of_file(path):
        parts = []
        for chunk in chunks(path):
            jets = {name: ak.to_numpy(ak.flatten(chunk[name])) for name in BRANCHES[:-1]}
            jets["weight"] = np.repeat(chunk.weight.to_numpy(), ak.num(chunk.Jet_pt).to_numpy())
            keep = (jets.pop("Jet_pt") > 30) & (abs(jets.pop("Jet_eta")) < 2.5)
            parts.append({name: values[keep] for name, values in jets.items()})
        return parts

    parts = [part for parts in over_files(of_file, workers) for part in parts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def puma(workers):
    from ftag.utils import calculate_rejection

    jets, efficiencies = selected_jets(workers), np.linspace(0.5, 1, 101)
    weight, signal = jets["weight"].astype("f8"), jets["Jet_flavour"] == B
    rejections = {}
    for flavour in (C, LIGHT):
        other = jets["Jet_flavour"] == flavour
        for name in TAGGERS:
            rejections[name, flavour] = calculate_rejection(
                jets[name][signal],
                jets[name][other],
                efficiencies,
                sig_weights=weight[signal],
                bkg_weights=weight[other],
            )
    print(rejections["Jet_A", LIGHT][40])


def sklearn(workers):
    from sklearn.metrics import roc_curve

    jets, curves = selected_jets(workers), {}
    for flavour in (C, LIGHT):
        pair = (jets["Jet_flavour"] == B) | (jets["Jet_flavour"] == flavour)
        signal, weight = jets["Jet_flavour"][pair] == B, jets["weight"][pair]
        for name in TAGGERS:
            mistag, efficiency, _ = roc_curve(signal, jets[name][pair], sample_weight=weight)
            curves[name, flavour] = np.interp(0.7, efficiency, mistag)
    print(1 / curves["Jet_A", LIGHT])


def rdataframe(workers):
    import ROOT

    ROOT.EnableImplicitMT(int(workers))
    frame = ROOT.RDataFrame("Events", FILES).Define("good", "Jet_pt > 30 && abs(Jet_eta) < 2.5")
    booked = {}
    for flavour in (B, C, LIGHT):
        chosen = frame.Define("chosen", f"good && Jet_flavour == {flavour}")
        for name in TAGGERS:
            scores = chosen.Define("score", f"{name}[chosen]")
            booked[name, flavour] = scores.Histo1D(("", "", 10_000, 0, 1), "score", "weight")
    passing = {}
    for key, histogram in booked.items():
        sums = np.cumsum(np.frombuffer(histogram.GetArray(), count=10_002)[::-1])
        passing[key] = sums / sums[-1]
    print(1 / np.interp(0.7, passing["Jet_A", B], passing["Jet_A", LIGHT]))


def costs():
    """What one file's job and one merge of a tree cost a worker, packing included."""
    import pickle
    import time

    from hepfit.data.engine import passes
    from hepfit.data.engine.cluster import MAX_BATCHES
    from hepfit.data.engine.jobs import Job, merge_files
    from hepfit.runs.runner import execute

    jobs, packed = [], []

    class Timed(Job):
        def __call__(self):
            start = time.perf_counter()
            outcome = super().__call__()
            packed.append(pickle.dumps(outcome))
            jobs.append(time.perf_counter() - start)
            return outcome

    passes.Job = Timed
    run = execute("curves.yaml", None, workers=1, cache=False)
    start = time.perf_counter()
    pickle.dumps(merge_files(map(pickle.loads, (packed * 4)[:4])))
    merge, job = time.perf_counter() - start, float(np.median(jobs))
    jets = run.provenance.files[0].entries * 20 / 3
    files = 1e10 / jets
    print(f"\na job of {jets:,.0f} jets: {job:.3f} s, giving {len(packed[0]) / 1e6:.1f} MB")
    print(f"a merge of four results: {merge:.3f} s")
    on_workers = (files * job + files / 3 * merge) / 200
    print(
        f"10^10 jets in {files:,.0f} such files on 200 workers: {on_workers:.0f} s, and the client "
        f"fetches {MAX_BATCHES * len(packed[0]) / 1e6:,.0f} MB and merges for "
        f"{MAX_BATCHES * merge / 4:.0f} s; storage and network are left out"
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
