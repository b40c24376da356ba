"""The corrections that make the toy simulation agree with the toy data, in CMS's formats."""

import gzip
import json
from pathlib import Path
from typing import Any

import boost_histogram as bh
import numpy as np
import uproot

from hepfit.demo import truth

BLOCKS = 100  # in each run
GOOD_BLOCKS = {1001: [[1, 100]], 1002: [[1, 40], [61, 100]], 1003: [[11, 95]]}
_ERRORS = {"b": 0.02, "c": 0.06, "light": 0.15}


def write_correction_files(folder: Path) -> None:
    """Write certified_lumis.json, puWeights.json, btagging.json.gz and jet_energy.root."""
    (folder / "certified_lumis.json").write_text(json.dumps(GOOD_BLOCKS))
    (folder / "puWeights.json").write_text(_correction_set(_pileup()))
    thresholds = _category("working_point", truth.WORKING_POINTS)
    tagging = _correction_set(
        _correction("deepJet_wp_values", {"working_point": "string"}, thresholds),
        _scale_factors("deepJet_comb", ["b", "c"]),
        _scale_factors("deepJet_light", ["light"]),
    )
    (folder / "btagging.json.gz").write_bytes(gzip.compress(tagging.encode(), mtime=0))
    axes = bh.axis.Variable([0, 1.3, 2.5, 5]), bh.axis.Variable([15, 50, 100, 1000])
    uncertainty = bh.Histogram(*axes)
    uncertainty[...] = np.outer([1, 1.3, 2], [0.03, 0.02, 0.01])
    with uproot.recreate(folder / "jet_energy.root") as file:
        file["uncertainty"] = uncertainty


def _correction_set(*corrections: dict[str, Any]) -> str:
    return json.dumps({"schema_version": 2, "corrections": corrections})


def _correction(name: str, inputs: dict[str, str], data: Any) -> dict[str, Any]:
    listed = [{"name": key, "type": kind} for key, kind in inputs.items()]
    output = {"name": "weight", "type": "real"}
    return {"name": name, "version": 1, "inputs": listed, "output": output, "data": data}


def _category(name: str, content: dict[Any, Any]) -> dict[str, Any]:
    items = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": name, "content": items}


def _binning(name: str, edges: Any, content: Any) -> dict[str, Any]:
    bins = {"edges": list(map(float, edges)), "content": list(content)}
    return {"nodetype": "binning", "input": name, "flow": "error"} | bins


def _pileup() -> dict[str, Any]:
    profiles = {"nominal": 1.0, "up": 1.046, "down": 0.954}
    weights = {
        key: _binning(
            "NumTrueInteractions",
            range(101),
            truth.data_pileup_profile(scale) / truth.pileup_profile(),
        )
        for key, scale in profiles.items()
    }
    inputs = {"NumTrueInteractions": "real", "weights": "string"}
    return _correction("pileup", inputs, _category("weights", weights))


def _scale_factors(name: str, flavours: list[str]) -> dict[str, Any]:
    def at(point: str, shift: int) -> dict[str, Any]:
        values = {f: truth.SCALE_FACTORS[f][point] + shift * _ERRORS[f] for f in flavours}
        bins = {truth.FLAVOURS[f]: _binning("abseta", [0, 2.5], [values[f]]) for f in flavours}
        return _category("flavor", bins)

    systematics = {
        key: _category("working_point", {point: at(point, shift) for point in truth.WORKING_POINTS})
        for key, shift in {"central": 0, "up": 1, "down": -1}.items()
    }
    inputs = {"systematic": "string", "working_point": "string", "flavor": "int"}
    inputs |= {"abseta": "real", "pt": "real"}
    return _correction(name, inputs, _category("systematic", systematics))
