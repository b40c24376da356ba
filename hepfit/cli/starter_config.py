"""``hepfit init``: a commented config for a file, which runs as it stands."""

import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import numpy as np

from hepfit.cli.starter_taggers import Preview, classifier_lines
from hepfit.core.errors import HepfitError
from hepfit.data.file_contents import StoredItem, contents_of
from hepfit.data.file_lists import find_files
from hepfit.data.readers import Reader, ReadOptions, choose_tree
from hepfit.data.readers.opening import FileReader
from hepfit.data.readers.remote import is_url
from hepfit.data.stored_objects import stored_efficiency, stored_histogram, stored_points
from hepfit.expr import quoted

_HISTOGRAMS = 4
_PREFERRED = re.compile(r"(?i)m|mass|pt|eta|(Analysis)?(jet|muon)s?(Aux|AuxDyn)?[._:]+(pt|eta)")
_BOOKKEEPING = re.compile(r"##.*|POOL.*|MetaData.*|DataHeader.*|EventTag")  # in ATLAS's xAOD files
_COUNTERS = re.compile(r"(?i)(.*[._])?(run|event|evt|lumi|entry|bunch)\w*|_.*")
_MUONS = ("Muon_pt", "Muon_eta", "Muon_phi", "Muon_mass", "Muon_charge")

_INTRODUCTION = """\
# Check this config with `hepfit check FILE`, and run it with `hepfit run FILE`.
# Paths are relative to this file. The ranges come from the first entries: adjust them.

# style: {experiment: CMS, label: Open Data, com: 13}    # or ATLAS, LHCb, ALICE, DUNE
"""


def starter_config(path: str, folder: Path, tree: str | None = None) -> str:
    """The text of a config that will be saved in ``folder``. ``path`` may stand for many files."""
    first = find_files(path)[0]
    items, written = contents_of(first), _scalar(_relative(path, folder))
    histograms = list(islice(_stored_histograms(first, written, items), _HISTOGRAMS))
    samples: list[str] = []
    classifiers: list[str] = []
    if trees := [item.name for item in items if item.is_tree]:
        tree = _main_tree(first, trees, tree)
        with closing(FileReader(first, ReadOptions(tree))) as reader:
            preview = Preview(reader)
            samples = _sample_lines(written, tree, trees, reader)
            classifiers = classifier_lines(preview)
            histograms = [*_dimuon_mass(reader), *_filled_histograms(preview), *histograms]
    if not histograms:
        return "\n".join([_INTRODUCTION, *_stored_fit_lines(first, written, items), ""])
    keys = _keys([name for name, _ in histograms])
    entries = [f"  {key}:{text}" for key, (_, text) in zip(keys, histograms, strict=True)]
    blocks = [samples, ["histograms:", *entries], _fit_lines(keys[0]), classifiers]
    return "\n".join([_INTRODUCTION, *("\n".join(lines) + "\n" for lines in blocks if lines)])


def _scalar(text: str) -> str:
    """The text as YAML that means nothing but that text."""
    is_word = text.lower() in ("true", "false", "null")
    if re.fullmatch(r"(\.{0,2}/)*[A-Za-z_][\w./-]*", text) and not is_word:
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)


def _keys(names: list[str]) -> list[str]:
    """Distinct names for entries, which also name their plots."""
    keys: list[str] = []
    for name in names:
        key = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[-60:] or "column"
        while key.lower() in map(str.lower, keys):
            key += "_2"
        keys.append(key)
    return [_scalar(key) for key in keys]


def _relative(path: str, folder: Path) -> str:
    if is_url(path) or os.path.isabs(path) or (path[0] in "~$" and not os.path.exists(path)):
        return path
    # Through real folders, since .. behind a link leads elsewhere.
    parent, name = os.path.split(path)
    return os.path.relpath(os.path.join(os.path.realpath(parent), name), folder.resolve())


def _main_tree(path: str, trees: list[str | None], wanted: str | None) -> str | None:
    if not (names := [name for name in trees if name]):
        return None
    if wanted is not None:
        return wanted if wanted in names else choose_tree(path, names, wanted)

    def entries(name: str) -> int:
        with closing(FileReader(path, ReadOptions(name))) as reader:
            return reader.entries

    usual = [name for name in ("Events", "CollectionTree", "EventData", "jets") if name in names]
    of_events = [name for name in names if not _BOOKKEEPING.fullmatch(name)]
    return usual[0] if usual else max(of_events or names, key=entries)


def _sample_lines(
    file: str, tree: str | None, trees: list[str | None], reader: Reader
) -> list[str]:
    lines = ["samples:", "  main:", f"    files: {file}    # or a glob in quotes, or a list"]
    if tree is not None:
        others = [name for name in trees if name and name != tree and name.isprintable()]
        also = f"    # the file also has {', '.join(others[:5])}" if others else ""
        lines.append(f"    tree: {_scalar(tree)}{also}")
    if reader.has("genWeight"):
        lines.append("    weight: genWeight")
    else:
        weights = [name for name in reader.branches() if re.fullmatch(r"(?i)\w*weight", name)]
        lines.append(f"    # weight: {weights[0] if weights else 'EXPRESSION'}")
    return [*lines, "    # cut: EXPRESSION    # as in ROOT or NumPy: pt > 20 && abs(eta) < 2.5"]


def _dimuon_mass(reader: Reader) -> list[tuple[str, str]]:
    if not all(map(reader.has, _MUONS)):
        return []
    lines = [
        "sample: main",
        "value: invariant_mass(Muon_pt, Muon_eta, Muon_phi, Muon_mass)",
        "cut: count(Muon_pt) == 2 && sum(Muon_charge) == 0",
        "bins: 30",
        "range: [60, 120]",
        r"label: '$m_{\mu\mu}$'",
    ]
    return [("dimuon_mass", "".join(f"\n    {line}" for line in lines))]


def _filled_histograms(preview: Preview) -> list[tuple[str, str]]:
    """The first columns of numbers: kinematics before others, constants and counters last."""
    names = [name for name in preview.names if name.isprintable() and "`" not in name]
    names.sort(key=lambda name: (not _PREFERRED.fullmatch(name), bool(_COUNTERS.fullmatch(name))))
    varying: list[tuple[str, str]] = []
    constant: list[tuple[str, str]] = []
    for name in names:
        if (column := preview.column(name)) is None:
            continue
        values = column.values[np.isfinite(column.values)].astype(np.float64)
        bins, low, high = _binning(values)
        value = _scalar(quoted(name))
        text = f" {{sample: main, value: {value}, bins: {bins}, range: [{low}, {high}]}}"
        # A particle's mass is constant but for rounding.
        varies = len(values) and not np.allclose(values, values[0], rtol=1e-4, atol=0)
        (varying if varies else constant).append((name, text))
        if len(varying) == _HISTOGRAMS:
            break
    return varying or constant[:1]


def _binning(values: np.ndarray) -> tuple[int, str, str]:
    """Round limits around all but the outermost values; a bin for each of a few whole numbers."""
    values = values if len(values) else np.zeros(1)
    low, high = np.quantile(values, [0.005, 0.995], method="nearest").tolist()
    if high - low <= 50 and abs(high) < 1e9 and np.array_equal(values, np.round(values)):
        low, high = math.floor(low), math.ceil(high)
        return high - low + 1, repr(low - 0.5), repr(high + 0.5)
    span = max(high - low, 1e-6 * abs(high)) or 1.0
    step = min(
        (factor * 10.0 ** math.floor(math.log10(span / 50)) for factor in (1, 2, 5, 10)),
        key=lambda step: abs(math.log(span / step / 40)),
    )
    first, last = math.floor(low / step), math.floor(high / step) + 1
    return last - first, f"{first * step:.12g}", f"{last * step:.12g}"


def _stored_histograms(path: str, file: str, items: list[StoredItem]) -> Iterator[tuple[str, str]]:
    for name, kind, _ in items:
        if name and name.isprintable() and kind.startswith("TH1"):
            with suppress(HepfitError):
                stored_histogram(path, name)
                yield name, f" {{file: {file}, object: {_scalar(name)}}}"


def _stored_fit_lines(path: str, file: str, items: list[StoredItem]) -> list[str]:
    """For a file with nothing to histogram."""
    for name, kind, _ in items:
        if name and name.isprintable():
            key = "efficiency" if kind == "TEfficiency" else "points"
            with suppress(HepfitError):
                (stored_points if key == "points" else stored_efficiency)(path, name)
                source = f"    {key}: {{file: {file}, object: {_scalar(name)}}}"
                model = f"    model: {'a + b*x' if key == 'points' else 'a'}"
                return ["fits:", "  first:", source, f"{model}    # a formula, or a shape"]
    raise HepfitError(f"{path} holds no column of numbers, histogram or graph to start from")


def _fit_lines(histogram: str) -> list[str]:
    return [
        "# fits:",
        "#   peak:",
        f"#     histogram: {histogram}    # or points: {{sample: main, x: X, y: Y, yerr: DY}}",
        "#     model: {sig: gauss, bkg: exponential}    # shapes to add, or a formula: a + b*x",
    ]
